/* An HTTP request that is suspended while the store's thread works for it. */
#pragma once

#include "common/list.h"
#include "daemon/sweeps/view.h"
#include "exporters/http.h"
#include "watch/event.h"
#include "watch/incident.h"

struct query;

/* On the store's thread, where it must not touch query->request or the daemon. */
typedef int query_run_fn(struct query *query, struct store *store, struct error *error);

/* On the loop. It must reply, or start the query again. job.rc and job.error have the outcome. */
typedef void query_fn(struct query *query);

/* It goes with its request. */
struct query {
	struct job job;
	struct http_request *request;
	query_run_fn *run;
	query_fn *then;
	bool pending;

	/* For @run: copies from the request, and whatever the route needs besides. */
	struct pairs parameters;
	char *id;
	uint64_t limit, path_size;
	bool pinned, details;
	struct event_filter event_filter;
	struct selection selection;
	void *extra;
	void (*free_extra)(void *extra);
	struct incident_filter filter;

	struct view view;
	event_list events;
	struct sweep_headings headings;
	standing_list regressions;
	incident_list incidents;
	struct text body;
};

struct query *query_create(struct http_request *request);

/* A NULL @run only waits for the jobs that are queued before it. */
void query_start(struct query *query, query_run_fn *run, query_fn *then);

/* Replies with the failure, or with the body, which is JSON. */
void query_reply(struct query *query);
