/* The routes of sweeps and baselines. */
#include "exporters/api.h"

#include <string.h>

#include "common/encoding.h"
#include "daemon/store/history.h"
#include "exporters/query.h"
#include "exporters/sweep_body.h"
#include "plan/plan.h"

#define DEFAULT_PAGE 50
#define LARGEST_PAGE 1000
#define MOST_MESH_VALUES 200000

/* How the client wants a sweep. */
struct reply_options {
	uint64_t wait;
	bool cells, request;
	enum format format;
};

static int read_options(const struct http_request *request, struct reply_options *options,
			struct error *error)
{
	const char *wait = http_parameter(request, "wait"),
		   *cells = http_parameter(request, "cells"),
		   *with_request = http_parameter(request, "request"),
		   *format = http_parameter(request, "format");

	*options = (struct reply_options){ .cells = true, .format = FORMAT_JSON };
	if (wait && units_parse_range(UNIT_TIME, wait, 0, 7 * DAY, &options->wait, error) < 0)
		return error_blame(error, -EINVAL, "wait");
	if (cells && units_parse_bool(cells, &options->cells, error) < 0)
		return error_blame(error, -EINVAL, "cells");
	if (with_request && units_parse_bool(with_request, &options->request, error) < 0)
		return error_blame(error, -EINVAL, "request");
	return format ? format_parse(format, FORMAT_TABLE, &options->format, error) : 0;
}

static int check_options(const struct http_request *request, struct reply_options *options,
			 struct error *error)
{
	if (read_options(request, options, error) < 0)
		return -EINVAL;
	if (!options->wait || http_can_suspend(request))
		return 0;
	return error_in(error, EBUSY, "wait", "too many requests are waiting");
}

/* Of a request that check_options() has passed. */
static struct reply_options options_of(const struct http_request *request)
{
	struct reply_options options;
	struct error none;

	read_options(request, &options, &none);
	return options;
}

/* The request is among the details, which are read only if it was asked for. */
static json_object *heading_json(const struct sweep *head)
{
	json_object *json = to_json(sweep_heading, &head->heading);

	if (head->details.request)
		json_put(json, "request", json_from_own(head->details.request));
	return json;
}

/* Only a report parses it. Each item of a list becomes a struct, however short its text. */
static int check_mesh_size(const struct sweep *head, struct error *error)
{
	const char *text = or_empty(head->details.mesh_json);
	size_t length = 0, values = 0;

	for (; text[length]; length++)
		values += text[length] == ',';
	if (values <= MOST_MESH_VALUES && !api_check_json_size(text, length, error))
		return 0;
	return error_in(error, EPERM, "format",
			"this result is too large for the daemon to report; use 'warmwire show'");
}

static void send_view(struct query *query)
{
	struct http_request *request = query->request;
	enum format format = options_of(request).format;
	struct reply reply = { .status = MHD_HTTP_OK, .type = format_media_type(format) };
	auto_text struct text location = { 0 };
	struct view *view = &query->view;
	struct error error;

	if (format != FORMAT_JSON && check_mesh_size(&view->head, &error) < 0) {
		reply_failure(request, -EPERM, &error);
		return;
	}
	if (view->sweep)
		view_note_unsaved(&api_daemon(request)->queue, view->sweep, &view->head.heading);
	if (view->sweep && !strcmp(request->method, "POST")) {
		text_addf(&location, "/api/v1/sweeps/%s", sweep_id(view->sweep));
		reply.status = sweep_state_is_final(view->head.heading.state) ? MHD_HTTP_OK
									      : MHD_HTTP_ACCEPTED;
		reply.header = MHD_HTTP_HEADER_LOCATION;
		reply.value = text_string(&location);
	}
	if (options_of(request).cells)
		reply_stream(request, reply, sweep_body(api_daemon(request), view, format));
	else
		reply_json(request, reply.status, heading_json(&view->head));
}

/* What a client is shown has been saved by then, unless the store is in trouble or overloaded. */
static void send_sweep(struct http_request *request, struct live_sweep *sweep)
{
	bool details = options_of(request).cells || options_of(request).request;
	struct view view = { 0 };
	struct query *query;

	/* First, since the query takes the place of a subject that may hold the last reference. */
	view_of(&view, sweep, details);
	query = query_create(request);
	query->view = view;
	query->details = details;
	if (sweep_is_saved(sweep, api_daemon(request)->store.generation))
		send_view(query);
	else
		query_start(query, NULL, send_view);
}

static void on_resumed(struct http_request *request)
{
	send_sweep(request, request->subject);
}

static void release_sweep(void *sweep)
{
	live_sweep_release(sweep);
}

static void send_sweep_after(struct http_request *request, struct live_sweep *sweep)
{
	uint64_t wait = options_of(request).wait;

	if (wait && !sweep_is_over(sweep))
		http_suspend(request, wait, on_resumed, live_sweep_share(sweep), release_sweep);
	else
		send_sweep(request, sweep);
}

/* Of a body that is nearly JSON, such as {"size": NaN}, the field says more than the byte. */
static void blame_syntax(struct http_request *request, struct error *error)
{
	auto_json json_object *body = NULL;
	struct error syntax = *error, cause = { 0 };

	if (!encoding_parse_json(&request->body, &body, &cause))
		live_sweep_release(live_sweep_plan(body, &api_daemon(request)->config, &cause));
	if (!*cause.field) {
		error_blame(error, -EINVAL, "body");
		return;
	}
	error_format(error, "%s; the body is %s", cause.message, syntax.message);
	text_copy(error->field, sizeof(error->field), cause.field);
}

static struct live_sweep *plan(struct http_request *request, struct error *error)
{
	auto_json json_object *body = NULL;
	int rc = api_read_body(request, &body, error);

	if (!rc)
		return live_sweep_plan(body, &api_daemon(request)->config, error);
	if (!request->body.length)
		error_format(error, "empty; send {} to measure every path as it is");
	if (rc == -E2BIG)
		error_blame(error, -EINVAL, "body");
	else
		blame_syntax(request, error);
	return NULL;
}

/* Takes over @sweep. */
static void submit(struct http_request *request, struct live_sweep *sweep)
{
	struct error error;
	int rc = queue_submit(&api_daemon(request)->queue, sweep, &error);

	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		send_sweep_after(request, sweep);
}

static int resolve_baselines(struct query *query, struct store *store, struct error *error)
{
	int rc = history_resolve_baselines(store, &query->view.sweep->plan.baselines, error);

	return rc == -ENOENT ? -EINVAL : rc;
}

static void on_resolved(struct query *query)
{
	if (query->job.rc < 0)
		query_reply(query);
	else
		submit(query->request, live_sweep_share(query->view.sweep));
}

void api_post_sweep(struct http_request *request)
{
	struct reply_options options;
	struct error error;
	int rc = check_options(request, &options, &error);
	struct live_sweep *sweep = rc < 0 ? NULL : plan(request, &error);

	if (!sweep) {
		reply_failure(request, rc < 0 ? rc : -EINVAL, &error);
	} else if (plan_names_baselines(&sweep->plan)) {
		struct query *query = query_create(request);

		query->view.sweep = sweep;
		query_start(query, resolve_baselines, on_resolved);
	} else {
		submit(request, sweep);
	}
}

static int blame_unless_store(struct error *error, int rc, const char *field)
{
	return !rc || rc == -EIO ? rc : error_blame(error, rc, field);
}

static int read_sweep(struct query *query, struct store *store, struct error *error)
{
	int rc = archive_read(store, query->id, query->details, &query->view.number,
			      &query->view.head, error);

	return blame_unless_store(error, rc, "id");
}

static void send_stored(struct query *query)
{
	if (query->job.rc < 0)
		query_reply(query);
	else
		send_view(query);
}

void api_get_sweep(struct http_request *request)
{
	struct live_sweep *sweep =
		queue_find(&api_daemon(request)->queue, api_addressed_id(request));
	struct reply_options options;
	struct error error;
	int rc = check_options(request, &options, &error);

	if (rc < 0) {
		reply_failure(request, rc, &error);
	} else if (sweep) {
		send_sweep_after(request, sweep);
	} else {
		struct query *query = query_create(request);

		query->details = options.cells || options.request;
		query_start(query, read_sweep, send_stored);
	}
}

void api_delete_sweep(struct http_request *request)
{
	struct queue *queue = &api_daemon(request)->queue;
	struct live_sweep *sweep = queue_find(queue, api_addressed_id(request));

	if (sweep) {
		queue_cancel(queue, live_sweep_share(sweep));
		live_sweep_release(sweep);
	}
	api_get_sweep(request);
}

/* One more than a page was asked for, to learn whether another follows. */
static json_object *page_of(const struct query *query, const char *store_error)
{
	const char *name = http_parameter(query->request, "name");
	json_object *page = json_new_object(),
		    *list = json_put(page, query->pinned ? "baselines" : "sweeps",
				     json_new_array());
	auto_text struct text next = { 0 };

	for (size_t i = 0; i < MIN(query->headings.count, query->limit); i++)
		json_append(list, to_json(sweep_heading, &query->headings.item[i]));
	if (query->headings.count > query->limit) {
		text_addf(&next, "%s?limit=%ju&before=%s%s", query->request->path,
			  (uintmax_t)query->limit,
			  or_empty(query->headings.item[query->limit - 1].id),
			  name ? "&name=" : "");
		text_add_url_escaped(&next, or_empty(name));
	}
	json_put_string(page, "next", next.data);
	json_put_string(page, "store_error", store_error);
	return page;
}

static struct selection selection_of(const struct query *query)
{
	return (struct selection){ pairs_get(&query->parameters, "before"),
				   pairs_get(&query->parameters, "name"), query->pinned,
				   query->limit + 1 };
}

/* At the job's turn, so that each sweep is found either in memory or in the store. */
static void prepare_list(struct job *job)
{
	struct query *query = container_of(job, struct query, job);

	query->selection = selection_of(query);
	if (!query->pinned)
		view_list_memory(&api_daemon(query->request)->queue, &query->selection, false,
				 &query->headings);
}

static int read_list(struct query *query, struct store *store, struct error *error)
{
	int rc = archive_list(store, &query->selection, &query->headings, error);

	return blame_unless_store(error, rc, "before");
}

static void send_list_from_memory(struct query *query)
{
	struct selection selection = selection_of(query);

	list_release(&query->headings, sweep_heading_free);
	view_list_memory(&api_daemon(query->request)->queue, &selection, true, &query->headings);
	reply_json(query->request, MHD_HTTP_OK, page_of(query, query->job.error.message));
}

static void send_list(struct query *query)
{
	const struct daemon *daemon = api_daemon(query->request);

	if (query->job.rc == -EIO && !query->pinned && *daemon->store.trouble.message) {
		send_list_from_memory(query);
	} else if (query->job.rc < 0) {
		query_reply(query);
	} else {
		view_update_list(&daemon->queue, &query->headings);
		reply_json(query->request, MHD_HTTP_OK,
			   page_of(query, daemon->store.trouble.message));
	}
}

static void list(struct http_request *request, bool pinned, uint64_t limit)
{
	struct query *query = query_create(request);

	query->pinned = pinned;
	query->limit = limit;
	query->job.prepare = prepare_list;
	if (read_parameter(request, "limit", UNIT_COUNT, 1, LARGEST_PAGE, &query->limit))
		query_start(query, read_list, send_list);
}

void api_list_sweeps(struct http_request *request)
{
	list(request, false, DEFAULT_PAGE);
}

void api_list_baselines(struct http_request *request)
{
	list(request, true, LARGEST_PAGE);
}

static int read_pin(struct query *query, struct store *store, struct error *error)
{
	auto_json json_object *pin = json_new_object();
	struct error refusal = { 0 };
	int rc = read_sweep(query, store, error);

	if (!rc && history_check_pin(store, query->view.number, &refusal) == -EIO)
		rc = error_set(error, EIO, "%s", refusal.message);
	json_put_bool(pin, "pinned", query->view.head.heading.pinned);
	json_put_string(pin, "refusal", refusal.message);
	text_addf(&query->body, "%s\n", json_text(pin));
	return rc;
}

void api_get_pin(struct http_request *request)
{
	query_start(query_create(request), read_pin, query_reply);
}

static int change_pin(struct query *query, struct store *store, struct error *error)
{
	int rc = history_pin(store, query->id, query->pinned, error);

	return rc < 0 ? blame_unless_store(error, rc, "id") : read_sweep(query, store, error);
}

void api_change_pin(struct http_request *request)
{
	struct query *query = query_create(request);

	query->pinned = !strcmp(request->method, "PUT");
	query_start(query, change_pin, send_stored);
}
