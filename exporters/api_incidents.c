/* The routes of incidents. What is in memory is the later word, and needs no store. */
#include "exporters/api.h"

#include "common/spelling.h"
#include "daemon/store/incident_rows.h"
#include "exporters/query.h"
#include "exporters/reply.h"

#define DEFAULT_PAGE 100
#define LARGEST_PAGE 1000

#define SERIES_BEFORE (5 * MINUTE)
#define SERIES_AFTER (10 * MINUTE)

static int check_kind(const char *name, struct error *error)
{
	struct spelling spelling = { .word = name };

	for (enum incident_kind kind = 0; kind < INCIDENT_KINDS; kind++) {
		if (!name || !strcmp(name, incident_kind_names[kind]))
			return 0;
		spelling_offer(&spelling, incident_kind_names[kind]);
	}
	spelling_refuse(&spelling, "there is no such kind of incident", error);
	return error_blame(error, -EINVAL, "kind");
}

static int read_filter(struct query *query, struct error *error)
{
	struct incident_filter *filter = &query->filter;
	const char *open = pairs_get(&query->parameters, "open");

	filter->kind = pairs_get(&query->parameters, "kind");
	filter->path = pairs_get(&query->parameters, "path");
	filter->peer = pairs_get(&query->parameters, "peer");
	filter->device = pairs_get(&query->parameters, "device");
	filter->before = pairs_get(&query->parameters, "before");
	if (open && units_parse_bool(open, &filter->only_open, error) < 0)
		return error_blame(error, -EINVAL, "open");
	filter->only_ended = open && !filter->only_open;
	if (filter->since > filter->until)
		return error_in(error, EINVAL, "since", "it is later than until");
	return check_kind(filter->kind, error);
}

static int read_stored(struct query *query, struct store *store, struct error *error)
{
	return incident_rows_select(store, &query->filter, query->limit + 1, &query->incidents,
				    error);
}

/* The same request, with its ages made into times so that the pages fit together. */
static char *route_of_older(const struct query *query, const char *last)
{
	const struct incident_filter *filter = &query->filter;
	struct text next = { 0 };

	text_addf(&next, INCIDENTS_ROUTE "?before=%s", last);
	list_for_each(parameter, &query->parameters) {
		const char *name = parameter->name;

		if (!*name || !strcmp(name, "before"))
			continue;
		text_addf(&next, "&%s=", name);
		if (!strcmp(name, "since") || !strcmp(name, "until"))
			text_add_url_escaped(&next,
					     time_format(*name == 's' ? MAX(filter->since, SECOND)
								      : filter->until)
						     .text);
		else
			text_add_url_escaped(&next, parameter->value);
	}
	return next.data;
}

/* A page ends where the store's rows do, even if some of those turn out not to belong. */
static void send_page(struct query *query)
{
	const struct incidents *incidents = &api_daemon(query->request)->incidents;
	auto_struct(incident_page) page = { 0 };
	const incident_list *stored = query->job.rc < 0 ? &(incident_list){ 0 } : &query->incidents;
	const char *last = stored->count > query->limit ? stored->item[query->limit - 1].id : "";
	incident_list *list = &page.incidents;

	list_for_each(incident, stored)
		if (!incidents_find_id(incidents, incident->id))
			struct_copy(incident, list_append(list), incident);
	incidents_list(incidents, &query->filter, list);
	if (list->count > query->limit && strcmp(list->item[query->limit - 1].id, last) > 0)
		last = list->item[query->limit - 1].id;
	while (list->count && strcmp(list->item[list->count - 1].id, last) < 0)
		incident_free(&list->item[--list->count]);
	page.next = *last ? route_of_older(query, last) : NULL;
	page.store_error =
		string_copy(query->job.rc < 0 ? query->job.error.message
					      : api_daemon(query->request)->store.trouble.message);
	reply_json(query->request, MHD_HTTP_OK, to_json(incident_page, &page));
}

void api_list_incidents(struct http_request *request)
{
	struct query *query = query_create(request);
	struct error error;

	query->limit = DEFAULT_PAGE;
	query->filter.until = NEVER;
	if (!read_parameter(request, "limit", UNIT_COUNT, 1, LARGEST_PAGE, &query->limit) ||
	    !read_time_parameter(request, "since", &query->filter.since) ||
	    !read_time_parameter(request, "until", &query->filter.until))
		return;
	if (read_filter(query, &error) < 0)
		reply_failure(request, -EINVAL, &error);
	else if (query->filter.only_open)
		send_page(query);
	else
		query_start(query, read_stored, send_page);
}

static void send_incident(struct http_request *request, const struct incident *incident)
{
	auto_struct(incident) copy = { 0 };

	/* The request's query, which may have the incident, gives way to that of the series. */
	struct_copy(incident, &copy, incident);
	api_reply_with_series(request, to_json(incident, &copy), &copy.subject,
			      copy.began - MIN(copy.began, SERIES_BEFORE),
			      copy.began + SERIES_AFTER);
}

static void send_stored(struct query *query)
{
	if (query->job.rc < 0)
		query_reply(query);
	else if (query->incidents.count)
		send_incident(query->request, query->incidents.item);
	else
		reply_refusal(query->request, MHD_HTTP_NOT_FOUND, NULL,
			      "there is no incident '%.40s'", query->id);
}

void api_get_incident(struct http_request *request)
{
	const struct incident *incident =
		incidents_find_id(&api_daemon(request)->incidents, api_addressed_id(request));
	struct query *query;

	if (incident) {
		send_incident(request, incident);
		return;
	}
	query = query_create(request);
	query->filter = (struct incident_filter){ .id = query->id, .until = NEVER };
	query_start(query, read_stored, send_stored);
}

void api_accept_incident(struct http_request *request)
{
	struct incidents *incidents = &api_daemon(request)->incidents;
	const char *start = request->path + strlen(INCIDENTS_ROUTE "/");
	auto_free char *id = must(strndup(start, strcspn(start, "/")));
	struct error error = { 0 };
	int rc = incidents_accept(incidents, id, &error);

	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		reply_json(request, MHD_HTTP_OK,
			   to_json(incident, incidents_find_id(incidents, id)));
}
