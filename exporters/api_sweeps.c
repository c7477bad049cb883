#include "exporters/api_sweeps.h"

#include <string.h>

#include "common/encoding.h"
#include "daemon/sweeps/plan.h"
#include "exporters/api.h"
#include "exporters/sweep_json.h"

#define DEFAULT_PAGE 50
#define LARGEST_PAGE 1000
#define UTF8_BOM "\xef\xbb\xbf"

/* Leaves *@value alone if the parameter is absent. Returns false if it has replied. */
static bool read_parameter(struct http_request *request, const char *name, enum unit unit,
			   uint64_t min, uint64_t max, uint64_t *value)
{
	const char *text = http_parameter(request, name);
	struct error error;

	if (!text || !units_parse_range(unit, text, min, max, value, &error))
		return true;
	reply_refusal(request, MHD_HTTP_BAD_REQUEST, name, "%s", error.message);
	return false;
}

static bool read_wait(struct http_request *request, uint64_t *wait)
{
	if (!read_parameter(request, "wait", UNIT_TIME, 0, 7 * DAY, wait))
		return false;
	if (!*wait || http_can_suspend(request))
		return true;
	reply_refusal(request, MHD_HTTP_TOO_MANY_REQUESTS, "wait", "too many requests are waiting");
	return false;
}

static int read_cells(const struct http_request *request, bool *wanted, struct error *error)
{
	const char *text = http_parameter(request, "cells");

	*wanted = true;
	return text ? units_parse_bool(text, wanted, error) : 0;
}

static bool wants_cells(const struct http_request *request)
{
	struct error checked_before;
	bool wanted;

	read_cells(request, &wanted, &checked_before);
	return wanted;
}

static void send_sweep(struct http_request *request, struct sweep *sweep)
{
	struct reply reply = { .status = MHD_HTTP_OK, .type = JSON_TYPE };
	auto_text struct text location = { 0 };

	if (!strcmp(request->method, "POST")) {
		text_addf(&location, "/api/v1/sweeps/%s", sweep->id);
		reply.status = sweep_is_over(sweep) ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED;
		reply.header = MHD_HTTP_HEADER_LOCATION;
		reply.value = text_string(&location);
	}
	if (wants_cells(request))
		reply_stream(request, reply, sweep_json_producer(sweep));
	else
		reply_json(request, reply.status, sweep_heading(sweep));
}

static void on_resumed(struct http_request *request)
{
	send_sweep(request, request->subject);
}

static void release_sweep(void *sweep)
{
	sweep_release(sweep);
}

static void send_sweep_after(struct http_request *request, struct sweep *sweep, uint64_t wait)
{
	if (wait && !sweep_is_over(sweep))
		http_suspend(request, wait, on_resumed, sweep_share(sweep), release_sweep);
	else
		send_sweep(request, sweep);
}

/* A body that is right as it stands is never rewritten: its strings may hold any character. */
static int parse_body(struct text *body, json_object **object, struct error *error)
{
	size_t skipped = strncmp(text_string(body), UTF8_BOM, 3) != 0 ? 0 : 3;
	auto_text struct text mended = { 0 };
	struct error ignored;

	if (!json_parse(text_string(body) + skipped, body->length - skipped, object, error))
		return 0;
	text_add_bytes(&mended, text_string(body), body->length);
	if (!encoding_normalise(&mended, &ignored) &&
	    !json_parse(mended.data, mended.length, object, &ignored))
		return 0;
	if (!body->length)
		error_format(error, "empty; send {} to measure every path as it is");
	return error_blame(error, -EINVAL, "body");
}

void api_post_sweep(struct http_request *request)
{
	struct daemon *daemon = api_daemon(request);
	auto_json json_object *body = NULL;
	struct sweep *sweep = NULL;
	struct error error;
	uint64_t wait = 0;

	if (!read_wait(request, &wait))
		return;
	if (!parse_body(&request->body, &body, &error))
		sweep = plan_sweep(body, &daemon->config, &error);
	if (!sweep)
		reply_error(request, (struct reply){ .status = MHD_HTTP_BAD_REQUEST }, &error);
	else if (queue_submit(&daemon->queue, sweep, &error) < 0)
		reply_error(request, (struct reply){ .status = MHD_HTTP_TOO_MANY_REQUESTS },
			    &error);
	else
		send_sweep_after(request, sweep, wait);
}

static struct sweep *find_sweep(struct http_request *request, const char *id, const char *field)
{
	struct sweep *sweep = queue_find(&api_daemon(request)->queue, id);

	if (!sweep)
		reply_refusal(request, MHD_HTTP_NOT_FOUND, field, "there is no sweep '%.64s'", id);
	return sweep;
}

static struct sweep *addressed_sweep(struct http_request *request)
{
	return find_sweep(request, strrchr(request->path, '/') + 1, "id");
}

void api_get_sweep(struct http_request *request)
{
	const char *format = http_parameter(request, "format");
	struct sweep *sweep = addressed_sweep(request);
	struct error error;
	uint64_t wait = 0;

	if (!sweep || !read_wait(request, &wait))
		return;
	if (read_cells(request, &(bool){ true }, &error) < 0)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, "cells", "%s", error.message);
	else if (format && strcasecmp(format, "json") != 0)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, "format", "'%.40s' is not json",
			      format);
	else
		send_sweep_after(request, sweep, wait);
}

void api_delete_sweep(struct http_request *request)
{
	struct sweep *sweep = addressed_sweep(request);

	if (!sweep)
		return;
	queue_cancel(&api_daemon(request)->queue, sweep);
	send_sweep(request, sweep);
}

static json_object *page_from(const struct sweep *sweep, uint64_t limit)
{
	json_object *page = json_new_object();
	json_object *sweeps = json_put(page, "sweeps", json_new_array());

	for (; sweep; sweep = TAILQ_PREV(sweep, sweep_list, link)) {
		json_append(sweeps, sweep_heading(sweep));
		if (json_length(sweeps) < limit)
			continue;
		if (TAILQ_PREV(sweep, sweep_list, link)) {
			auto_text struct text next = { 0 };

			text_addf(&next, "/api/v1/sweeps?limit=%zu&before=%s", json_length(sweeps),
				  sweep->id);
			json_put_string(page, "next", text_string(&next));
		}
		break;
	}
	return page;
}

void api_list_sweeps(struct http_request *request)
{
	const char *before = http_parameter(request, "before");
	const struct sweep *first = TAILQ_LAST(&api_daemon(request)->queue.sweeps, sweep_list);
	uint64_t limit = DEFAULT_PAGE;

	if (!read_parameter(request, "limit", UNIT_COUNT, 1, LARGEST_PAGE, &limit))
		return;
	if (before) {
		first = find_sweep(request, before, "before");
		if (!first)
			return;
		first = TAILQ_PREV(first, sweep_list, link);
	}
	reply_json(request, MHD_HTTP_OK, page_from(first, limit));
}
