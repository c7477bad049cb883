#include "exporters/api_pauses.h"

#include "common/log.h"
#include "common/spelling.h"
#include "exporters/api.h"
#include "exporters/reply.h"
#include "plan/values.h"

#define USUAL_HOLDER "manual"
#define LONGEST_PAUSE (366 * DAY)

/* Longer than the paths take to be cut off, and shorter than a prolog should wait. */
#define SETTLING_PATIENCE (5 * SECOND)
#define SETTLING_LOOK (10 * MILLISECOND)

struct wish {
	char holder[HOLDER_SIZE];
	bool keep_warm;
	uint64_t length;
};

static int read_holder(const char *text, struct wish *wish, struct error *error)
{
	if (!*text || !text_copy_printable(wish->holder, sizeof(wish->holder), text))
		return error_set(error, EINVAL, "not a line of 1 to %d bytes", HOLDER_SIZE - 1);
	return 0;
}

static int read_member(const char *key, json_object *given, struct wish *wish, struct error *error)
{
	static const char *const known[] = { "holder", "keep_warm", "for" };
	struct spelling spelling = { .word = key };
	const char *text = NULL;

	if (scalar_text(given, &text, error) < 0)
		return -EINVAL;
	if (text_same_key(key, "holder"))
		return read_holder(text, wish, error);
	if (text_same_key(key, "keep_warm"))
		return units_parse_bool(text, &wish->keep_warm, error);
	if (text_same_key(key, "for"))
		return units_parse_range(UNIT_TIME, text, MILLISECOND, LONGEST_PAUSE, &wish->length,
					 error);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		spelling_offer(&spelling, known[i]);
	return spelling_refuse(&spelling, "unknown field", error);
}

static int read_wish(const struct http_request *request, struct wish *wish, struct error *error)
{
	auto_json json_object *body = NULL;

	*wish = (struct wish){ USUAL_HOLDER, false, DAY };
	if (request->body.length && api_read_body(request, &body, error) < 0)
		return error_blame(error, -EINVAL, "body");
	json_for_each(body, key, given)
		if (read_member(key, given, wish, error) < 0)
			return error_blame(error, -EINVAL, key);
	return 0;
}

static json_object *describe(const struct pauses *pauses)
{
	json_object *answer = json_new_object();

	json_put_bool(answer, "paused", pauses->count);
	json_put(answer, "pauses", pauses_to_json(pauses));
	json_put_string(answer, "store_error", pauses->trouble.message);
	return answer;
}

/* Whoever pauses wants the cores and the GPU, so the answer waits until they are free. */
static void answer_when_settled(struct http_request *request)
{
	struct daemon *daemon = api_daemon(request);
	struct error error = { 0 };

	if (!daemon_check_settled(daemon, &error)) {
		reply_json(request, MHD_HTTP_OK, describe(&daemon->pauses));
	} else if (!request->abandoned && http_can_suspend(request) &&
		   clock_now() - request->arrived < SETTLING_PATIENCE) {
		http_suspend(request, SETTLING_LOOK, answer_when_settled, daemon, NULL);
	} else {
		error_prefix(&error, "the pause holds, but the host is not free: ");
		log_daemon(LOG_WARNING, "%s", error.message);
		reply_error(request, (struct reply){ .status = MHD_HTTP_CONFLICT }, &error);
	}
}

void api_post_pause(struct http_request *request)
{
	struct error error;
	struct wish wish;
	int rc = read_wish(request, &wish, &error);

	if (!rc)
		rc = pauses_add(&api_daemon(request)->pauses, wish.holder, wish.keep_warm,
				wish.length, &error);
	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		answer_when_settled(request);
}

void api_post_resume(struct http_request *request)
{
	struct pauses *pauses = &api_daemon(request)->pauses;
	struct error error;
	struct wish wish;

	if (read_wish(request, &wish, &error) < 0) {
		reply_failure(request, -EINVAL, &error);
		return;
	}
	pauses_remove(pauses, wish.holder);
	reply_json(request, MHD_HTTP_OK, describe(pauses));
}
