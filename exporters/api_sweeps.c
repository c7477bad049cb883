#include "exporters/api_sweeps.h"

#include <string.h>

#include "common/encoding.h"
#include "daemon/store/pins.h"
#include "exporters/api.h"
#include "exporters/sweep_body.h"
#include "plan/plan.h"

#define DEFAULT_PAGE 50
#define LARGEST_PAGE 1000

/* How the client wants a sweep. */
struct reply_options {
	uint64_t wait;
	bool cells;
	enum format format;
};

static int read_options(const struct http_request *request, struct reply_options *options,
			struct error *error)
{
	const char *wait = http_parameter(request, "wait"),
		   *cells = http_parameter(request, "cells"),
		   *format = http_parameter(request, "format");

	*options = (struct reply_options){ 0, true, FORMAT_JSON };
	if (wait && units_parse_range(UNIT_TIME, wait, 0, 7 * DAY, &options->wait, error) < 0)
		return error_blame(error, -EINVAL, "wait");
	if (cells && units_parse_bool(cells, &options->cells, error) < 0)
		return error_blame(error, -EINVAL, "cells");
	return format ? format_parse(format, FORMAT_TABLE, &options->format, error) : 0;
}

static int check_options(const struct http_request *request, struct reply_options *options,
			 struct error *error)
{
	if (read_options(request, options, error) < 0)
		return -EINVAL;
	if (!options->wait || http_can_suspend(request))
		return 0;
	error_format(error, "too many requests are waiting");
	return error_blame(error, -EBUSY, "wait");
}

static void send_view(struct http_request *request, struct view *view,
		      const struct reply_options *options)
{
	struct reply reply = { .status = MHD_HTTP_OK, .type = format_media_type(options->format) };
	auto_text struct text location = { 0 };

	if (view->sweep && !strcmp(request->method, "POST")) {
		text_addf(&location, "/api/v1/sweeps/%s", view->sweep->id);
		reply.status = sweep_is_over(view->sweep) ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED;
		reply.header = MHD_HTTP_HEADER_LOCATION;
		reply.value = text_string(&location);
	}
	if (options->cells)
		reply_stream(request, reply, sweep_body(view, options->format));
	else
		reply_json(request, reply.status, json_object_get(view->head));
}

static void send_sweep(struct http_request *request, struct live_sweep *sweep)
{
	auto_view struct view view = { 0 };
	struct error checked_before;
	struct reply_options options;

	read_options(request, &options, &checked_before);
	view_of(&view, sweep, options.cells);
	send_view(request, &view, &options);
}

static void on_resumed(struct http_request *request)
{
	send_sweep(request, request->subject);
}

static void release_sweep(void *sweep)
{
	sweep_release(sweep);
}

static void send_sweep_after(struct http_request *request, struct live_sweep *sweep, uint64_t wait)
{
	if (wait && !sweep_is_over(sweep))
		http_suspend(request, wait, on_resumed, sweep_share(sweep), release_sweep);
	else
		send_sweep(request, sweep);
}

/* Of a body that is nearly JSON, such as {"size": NaN}, the field says more than the byte. */
static void blame_syntax(struct http_request *request, struct error *error)
{
	auto_json json_object *body = NULL;
	struct error syntax = *error, cause = { 0 };

	if (!encoding_parse_json(&request->body, &body, &cause))
		sweep_release(plan_sweep(body, &api_daemon(request)->config, &cause));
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
		return plan_sweep(body, &api_daemon(request)->config, error);
	if (!request->body.length)
		error_format(error, "empty; send {} to measure every path as it is");
	if (rc == -E2BIG)
		error_blame(error, -EINVAL, "body");
	else
		blame_syntax(request, error);
	return NULL;
}

void api_post_sweep(struct http_request *request)
{
	struct live_sweep *sweep = NULL;
	struct reply_options options;
	struct error error;
	int rc = check_options(request, &options, &error);

	if (!rc) {
		sweep = plan(request, &error);
		rc = sweep ? queue_submit(&api_daemon(request)->queue, sweep, &error) : -EINVAL;
	}
	if (rc)
		reply_failure(request, rc == -ENOENT ? -EINVAL : rc, &error);
	else
		send_sweep_after(request, sweep, options.wait);
}

static void refuse_id(struct http_request *request, int code, struct error *error,
		      const char *field)
{
	reply_failure(request, code == -EIO ? code : error_blame(error, code, field), error);
}

static void answer_with_sweep(struct http_request *request, const struct reply_options *options)
{
	auto_view struct view view = { 0 };
	struct error error;
	int rc = view_open(&view, &api_daemon(request)->queue, api_addressed_id(request),
			   options->cells, &error);

	if (rc < 0)
		refuse_id(request, rc, &error, "id");
	else if (view.sweep)
		send_sweep_after(request, view.sweep, options->wait);
	else
		send_view(request, &view, options);
}

void api_get_sweep(struct http_request *request)
{
	struct reply_options options;
	struct error error;
	int rc = check_options(request, &options, &error);

	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		answer_with_sweep(request, &options);
}

void api_delete_sweep(struct http_request *request)
{
	struct queue *queue = &api_daemon(request)->queue;
	struct live_sweep *sweep = queue_find(queue, api_addressed_id(request));

	if (sweep) {
		queue_cancel(queue, sweep_share(sweep));
		sweep_release(sweep);
	}
	api_get_sweep(request);
}

/* One more than a page was asked for, to learn whether another follows. */
static void end_page(const struct http_request *request, json_object *page, json_object *headings,
		     size_t limit)
{
	const char *name = http_parameter(request, "name");
	auto_text struct text next = { 0 };

	if (json_length(headings) <= limit)
		return;
	json_object_array_del_idx(headings, limit, 1);
	text_addf(&next, "%s?limit=%zu&before=%s%s", request->path, limit,
		  json_get_string(json_at(headings, limit - 1), "id"), name ? "&name=" : "");
	text_add_url_escaped(&next, name ? name : "");
	json_put_string(page, "next", next.data);
}

static void list(struct http_request *request, bool pinned, uint64_t limit)
{
	struct selection selection = { http_parameter(request, "before"),
				       http_parameter(request, "name"), pinned, 0 };
	struct daemon *daemon = api_daemon(request);
	auto_json json_object *page = json_new_object();
	json_object *headings = json_put(page, pinned ? "baselines" : "sweeps", json_new_array());
	struct error error;
	int rc;

	if (!read_parameter(request, "limit", UNIT_COUNT, 1, LARGEST_PAGE, &limit))
		return;
	selection.limit = limit + 1;
	rc = pinned ? archive_list(&daemon->store, &selection, headings, &error)
		    : view_list(&daemon->queue, selection, headings, &error);
	if (rc < 0 && (rc != -EIO || pinned)) {
		refuse_id(request, rc, &error, "before");
		return;
	}
	end_page(request, page, headings, limit);
	json_put_string(page, "store_error", daemon->store.trouble.message);
	reply_json(request, MHD_HTTP_OK, json_object_get(page));
}

void api_list_sweeps(struct http_request *request)
{
	list(request, false, DEFAULT_PAGE);
}

void api_list_baselines(struct http_request *request)
{
	list(request, true, LARGEST_PAGE);
}

void api_change_pin(struct http_request *request)
{
	struct error error;
	int rc = pins_set(&api_daemon(request)->store, api_addressed_id(request),
			  !strcmp(request->method, "PUT"), &error);

	if (rc < 0)
		refuse_id(request, rc, &error, "id");
	else
		answer_with_sweep(request, &(struct reply_options){ .cells = false });
}
