/* The routes that pause and resume the host. */
#include "exporters/api.h"

#include "common/log.h"
#include "common/spelling.h"
#include "exporters/reply.h"
#include "exporters/status.h"
#include "plan/values.h"

#define DEFAULT_HOLDER "manual"
#define LONGEST_PAUSE (366 * DAY)

/* Longer than the paths take to be cut off, and shorter than a prolog should wait. */
#define SETTLING_TIMEOUT (5 * SECOND)
#define SAVING_TIMEOUT (2 * SECOND)
#define POLL_INTERVAL (10 * MILLISECOND)

struct pause_request {
	char holder[HOLDER_SIZE];
	bool keep_warm;
	uint64_t length;
};

static int read_holder(const char *text, struct pause_request *asked, struct error *error)
{
	if (!*text || !text_copy_printable(asked->holder, sizeof(asked->holder), text))
		return error_set(error, EINVAL, "not a line of 1 to %d bytes", HOLDER_SIZE - 1);
	return 0;
}

static int read_member(const char *key, json_object *given, struct pause_request *asked,
		       struct error *error)
{
	static const char *const known[] = { "holder", "keep_warm", "for" };
	struct spelling spelling = { .word = key };
	const char *text = NULL;

	if (scalar_text(given, &text, error) < 0)
		return -EINVAL;
	if (text_same_key(key, "holder"))
		return read_holder(text, asked, error);
	if (text_same_key(key, "keep_warm"))
		return units_parse_bool(text, &asked->keep_warm, error);
	if (text_same_key(key, "for"))
		return units_parse_range(UNIT_TIME, text, MILLISECOND, LONGEST_PAUSE,
					 &asked->length, error);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		spelling_offer(&spelling, known[i]);
	return spelling_refuse(&spelling, "unknown field", error);
}

static int read_request(const struct http_request *request, struct pause_request *asked,
			struct error *error)
{
	auto_json json_object *body = NULL;

	*asked = (struct pause_request){ DEFAULT_HOLDER, false, DAY };
	if (request->body.length && api_read_body(request, &body, error) < 0)
		return error_blame(error, -EINVAL, "body");
	json_for_each(body, key, given)
		if (read_member(key, given, asked, error) < 0)
			return error_blame(error, -EINVAL, key);
	return 0;
}

/* What an answer waits for. */
struct pending_answer {
	uint64_t version;     /* of the pauses, to be on disk */
	bool needs_free_host; /* whoever pauses wants the cores and the GPU */
};

static json_object *describe(const struct pauses *pauses, const char *store_error)
{
	auto_struct(pause_reply)
		reply = { .paused = pauses->count, .store_error = string_copy(store_error) };

	status_list_pauses(&reply.pauses, pauses);
	return to_json(pause_reply, &reply);
}

static bool may_wait(const struct http_request *request, uint64_t timeout)
{
	return !request->abandoned && http_can_suspend(request) &&
	       clock_now() - request->arrived < timeout;
}

static void answer_when_done(struct http_request *request)
{
	const struct pending_answer *pending = request->subject;
	struct daemon *daemon = api_daemon(request);
	struct error busy = { 0 }, unsaved = { 0 };
	bool is_busy = pending->needs_free_host && daemon_check_settled(daemon, &busy);
	bool saving =
		pauses_check_saved(&daemon->pauses, pending->version, &unsaved) == -EINPROGRESS;

	if ((is_busy && may_wait(request, SETTLING_TIMEOUT)) ||
	    (saving && may_wait(request, SAVING_TIMEOUT))) {
		http_suspend(request, POLL_INTERVAL, answer_when_done, request->subject, free);
		return;
	}
	if (saving)
		log_daemon(LOG_WARNING, "%s", unsaved.message);
	if (is_busy) {
		error_prefix(&busy, "the pause holds, but the host is not free: ");
		log_daemon(LOG_WARNING, "%s", busy.message);
		reply_error(request, (struct reply){ .status = MHD_HTTP_CONFLICT }, &busy);
	} else {
		reply_json(request, MHD_HTTP_OK, describe(&daemon->pauses, unsaved.message));
	}
}

static void begin_answer(struct http_request *request, bool needs_free_host)
{
	struct pending_answer *pending = must_calloc(1, sizeof(*pending));

	pending->version = pauses_version(&api_daemon(request)->pauses);
	pending->needs_free_host = needs_free_host;
	request->subject = pending;
	request->release = free;
	answer_when_done(request);
}

void api_post_pause(struct http_request *request)
{
	struct error error;
	struct pause_request asked;
	int rc = read_request(request, &asked, &error);

	if (!rc)
		rc = pauses_add(&api_daemon(request)->pauses, asked.holder, asked.keep_warm,
				asked.length, &error);
	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		begin_answer(request, true);
}

void api_post_resume(struct http_request *request)
{
	struct pauses *pauses = &api_daemon(request)->pauses;
	struct error error;
	struct pause_request asked;

	if (read_request(request, &asked, &error) < 0) {
		reply_failure(request, -EINVAL, &error);
		return;
	}
	pauses_remove(pauses, asked.holder);
	begin_answer(request, false);
}
