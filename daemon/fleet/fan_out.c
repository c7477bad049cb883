#include "daemon/fleet/fan_out.h"

#include "client/status.h"

/* Enough to give each of 1,024 hosts its full time, even if none answers. */
#define MOST_UNDER_WAY 256
#define LAST_START (5 * SECOND)

/* A loop that is busy with handshakes comes to its timer later, and so starts no more than it can.
 */
#define STARTS_AT_ONCE 8
#define START_INTERVAL (4 * MILLISECOND)

struct fan_out_call {
	struct host_call call;
	struct fan_out *fan_out;
	struct host_answer *answer;
};

static void end_call(struct host_answer *answer)
{
	if (!answer->call)
		return;
	answer->call->fan_out->under_way--;
	host_call_free(&answer->call->call);
	free(answer->call);
	answer->call = NULL;
}

static void on_timer(struct timer *timer);

static void on_last_answer(struct host_call *call, enum host_reason reason, const char *error)
{
	struct fan_out *fan_out = container_of(call, struct fan_out_call, call)->fan_out;
	struct host_answer *answer = container_of(call, struct fan_out_call, call)->answer;

	if (reason == HOST_ANSWERED)
		answer->body = host_call_take_body(call);
	end_call(answer);
	if (!fan_out->timer.source)
		timer_set(&fan_out->timer, 0, on_timer);
}

static void on_answer(struct host_call *call, enum host_reason reason, const char *error)
{
	struct host_answer *answer = container_of(call, struct fan_out_call, call)->answer;

	answer->reason = reason;
	string_set(&answer->error,
		   reason == HOST_OLDER ? "its release keeps no evidence of flows" : error);
	if (reason == HOST_OLDER)
		host_call_start(call, answer->host, STATUS_ROUTE, call->deadline, on_last_answer);
	else
		on_last_answer(call, reason, error);
}

static void ask_next(struct fan_out *fan_out)
{
	struct host_answer *answer = &fan_out->answers.item[fan_out->next++];

	answer->call = must_calloc(1, sizeof(*answer->call));
	answer->call->fan_out = fan_out;
	answer->call->answer = answer;
	fan_out->under_way++;
	host_call_start(&answer->call->call, answer->host, fan_out->route,
			clock_now() + HOST_CALL_TIMEOUT, on_answer);
}

static bool may_ask(const struct fan_out *fan_out)
{
	return fan_out->next < fan_out->answers.count && fan_out->under_way < MOST_UNDER_WAY &&
	       clock_now() < fan_out->began + LAST_START;
}

static void on_timer(struct timer *timer)
{
	struct fan_out *fan_out = container_of(timer, struct fan_out, timer);

	for (unsigned int i = 0; i < STARTS_AT_ONCE && may_ask(fan_out); i++)
		ask_next(fan_out);
	if (may_ask(fan_out))
		timer_set(timer, START_INTERVAL, on_timer);
	else if (!fan_out->under_way)
		fan_out->done(fan_out);
}

void fan_out_start(struct fan_out *fan_out, const struct names *hosts, const char *route,
		   void (*done)(struct fan_out *fan_out))
{
	for (size_t i = 0; i < hosts->count; i++)
		*list_append(&fan_out->answers) = (struct host_answer){
			.host = must_strdup(hosts->name[i]),
			.reason = HOST_UNASKED,
			.error = must_strdup("the deadline came before its turn"),
		};
	fan_out->route = must_strdup(route);
	fan_out->began = clock_now();
	fan_out->done = done;
	timer_set(&fan_out->timer, 0, on_timer);
}

static void free_answer(struct host_answer *answer)
{
	end_call(answer);
	free(answer->host);
	free(answer->error);
	text_free(&answer->body);
}

void fan_out_free(struct fan_out *fan_out)
{
	timer_cancel(&fan_out->timer);
	list_release(&fan_out->answers, free_answer);
	free(fan_out->route);
	fan_out->route = NULL;
}
