#include "daemon/peer_client/remote.h"

#include <string.h>

#include "daemon/loop/loop.h"
#include "daemon/peer_client/peer_client.h"

#define MAX_PENDING 4

/* The peer has a deadline for each step. This is for a peer that does not keep to them. */
#define LONGEST_STEP (2 * MINUTE)

/* A peer with too many requests waiting answers at once, and must not be asked again at once. */
#define POLL_INTERVAL (10 * MILLISECOND)

struct remote {
	struct remote_lease lease;
	struct child_listener *listener; /* NULL once it has failed */
	struct scoreboard *board;
	struct peer_call call;
	struct timer timer;

	unsigned int pending_count;
	json_object *pending[MAX_PENDING];
	uint64_t asked; /* when the first of those was sent; 0 if it has not been */

	bool absent;
	enum rest rest;
	uint64_t clock;
	unsigned int revision;
};

static void on_answer(struct peer_call *call, int rc, json_object *body, struct error *error);

/* A request without a step renews the lease, and waits for the step in progress. */
static void send_next(struct timer *timer)
{
	struct remote *remote = container_of(timer, struct remote, timer);
	bool fresh = remote->pending_count && !remote->asked;

	timer_cancel(timer);
	if (fresh)
		remote->asked = clock_now();
	peer_call_start(&remote->call, &remote->lease,
			fresh ? json_object_get(remote->pending[0]) : json_new_object(), on_answer);
}

static void fail(struct remote *remote, enum failure_kind kind, const char *cause)
{
	struct child_listener *listener = remote->listener;

	remote->listener = NULL;
	remote->absent = kind == FAILURE_ABSENT;
	listener->failed(listener, kind, cause);
}

static enum rest read_rest(const char *name)
{
	for (enum rest rest = REST_NONE; rest <= REST_STOP; rest++)
		if (!strcmp(name, rest_name(rest)))
			return rest;
	return REST_SWEEP;
}

static void take_status(struct remote *remote, const struct lease_answer *answer)
{
	const struct mark *counts = answer->counts;

	remote->rest = read_rest(answer->rest);
	remote->revision = answer->revision;
	/* Until it has begun the new run, the peer still has the counts of the last. */
	if (!counts || (remote->pending_count && protocol_op(remote->pending[0]) == OP_LOCATE))
		return;
	remote->clock = counts->time;
	flow_counts_read(answer->flows, remote->board->flow);
	for (unsigned int i = 0; i < counts->streams; i++)
		for (enum count kind = 0; kind < COUNT_KINDS; kind++)
			remote->board->stream[i].tally.count[kind] =
				MAX(remote->board->stream[i].tally.count[kind],
				    counts->stream[i].count[kind]);
}

static void take_reply(struct remote *remote, json_object *reply)
{
	enum op op = protocol_op(remote->pending[0]);

	json_unref(&remote->pending[0]);
	memmove(remote->pending, remote->pending + 1,
		--remote->pending_count * sizeof(json_object *));
	remote->asked = 0;
	timer_set(&remote->timer, remote->pending_count ? 0 : RENEWAL, send_next);
	remote->listener->replied(remote->listener, op, reply);
}

static void on_answer(struct peer_call *call, int rc, json_object *body, struct error *error)
{
	struct remote *remote = container_of(call, struct remote, call);
	auto_struct(lease_answer) answer = { 0 };

	if (rc < 0) {
		fail(remote, FAILURE_ABSENT, error->message);
		return;
	}
	from_json(lease_answer, body, &answer);
	take_status(remote, &answer);
	if (answer.fault)
		fail(remote, answer.may_echo ? FAILURE_REPORTED : FAILURE_SILENT, answer.fault);
	else if (!remote->asked)
		timer_set(&remote->timer, remote->pending_count ? 0 : RENEWAL, send_next);
	else if (json_object_is_type(answer.reply, json_type_object))
		take_reply(remote, answer.reply);
	else if (clock_now() - remote->asked > LONGEST_STEP)
		fail(remote, FAILURE_SILENT, "the peer does not finish a step");
	else
		timer_set(&remote->timer, POLL_INTERVAL, send_next);
}

struct remote *remote_start(const char *peer, struct scoreboard *board,
			    struct child_listener *listener, struct error *error)
{
	struct remote *remote = must_calloc(1, sizeof(*remote));

	remote->listener = listener;
	remote->board = board;
	if (!remote_lease_init(&remote->lease, peer, ENDS_ROUTE, error))
		return remote;
	free(remote);
	return NULL;
}

void remote_ask(struct remote *remote, enum op op, json_object *request)
{
	if (!remote->listener || remote->pending_count == MAX_PENDING) {
		json_unref(&request);
		return;
	}
	json_put_string(request, "op", op_name(op));
	remote->pending[remote->pending_count++] = request;
	if (!remote->call.done)
		send_next(&remote->timer);
}

const char *remote_lease(const struct remote *remote)
{
	return remote->lease.id;
}

enum rest remote_rest(const struct remote *remote)
{
	return remote->rest;
}

uint64_t remote_clock(const struct remote *remote)
{
	return remote->clock;
}

unsigned int remote_revision(const struct remote *remote)
{
	return remote->revision;
}

bool remote_is_unreachable(const struct remote *remote)
{
	return !remote->call.call.curl || remote->call.call.unreachable;
}

void remote_end(struct remote *remote)
{
	if (!remote)
		return;
	timer_cancel(&remote->timer);
	peer_call_free(&remote->call);
	if (!remote->absent)
		remote_lease_release(&remote->lease);
	while (remote->pending_count)
		json_unref(&remote->pending[--remote->pending_count]);
	free(remote);
}
