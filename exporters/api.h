/* The routes of the HTTP server. */
#pragma once

#include <string.h>

#include "daemon/daemon.h"
#include "exporters/http.h"

#define IMPORTS_ROUTE "/api/v1/imports"

struct api {
	struct daemon *daemon;
	struct http_server *server;
};

struct api *api_start(struct daemon *daemon, const struct listeners *listeners,
		      struct error *error);
void api_stop(struct api *api);

/* Each line is one file's. */
http_handler api_post_sweep, api_list_sweeps, api_get_sweep, api_delete_sweep, api_list_baselines,
	api_get_pin, api_change_pin;
http_handler api_get_comparison;
http_handler api_list_events;
http_handler api_get_fleet, api_get_faults, api_get_evidence, api_get_targets;
http_handler api_get_history, api_get_regressions;
http_handler api_get_series;
http_handler api_post_import;
http_handler api_list_incidents, api_get_incident, api_accept_incident;
http_handler api_get_routes;
http_handler api_post_pause, api_post_resume;
http_handler api_post_end, api_delete_end, api_post_lock, api_delete_lock;
http_handler api_post_trial, api_delete_trial;
http_handler web_get_page, web_get_file;

/*
 * Replies with @base, which it takes over, and the series of @subject in it. It may be called from
 * a query's then(), and that query is gone afterwards.
 */
void api_reply_with_series(struct http_request *request, json_object *base,
			   const struct subject *subject, uint64_t since, uint64_t until);

/* The body as a JSON object. */
int api_read_body(const struct http_request *request, json_object **body, struct error *error);

/* Fails if its objects and lists would take too much memory to parse. */
int api_check_json_size(const char *text, size_t length, struct error *error);

static inline struct daemon *api_daemon(const struct http_request *request)
{
	return ((struct api *)request->context)->daemon;
}

static inline const char *api_addressed_id(const struct http_request *request)
{
	return strrchr(request->path, '/') + 1;
}
