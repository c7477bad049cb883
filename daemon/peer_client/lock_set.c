#include "daemon/peer_client/lock_set.h"

#include <string.h>

#define SHORTEST_RETRY (50 * MILLISECOND)
#define RETRY_JITTER (350 * MILLISECOND)
#define QUIET_POLL (25 * MILLISECOND)

/* A peer ends all warm traffic within a lease. */
#define QUIET_TIMEOUT (10 * LEASE)

/* Otherwise each trial would wait anew for a peer that is frozen. */
#define ERROR_LIFE (10 * SECOND)

#define OWN_ID "own"

enum lock_state { WANTED, RESERVED, FIRM, QUIET, UNOBTAINABLE };

/* One host's part. */
struct host_lock {
	struct lock_set *set;
	char host[HOST_SIZE];
	bool own;
	enum lock_state state;
	uint64_t since;
	int code;
	struct error error;

	struct remote_lease lease;
	struct peer_call call;
	struct timer renewal;
};

#define for_each_host_lock(host_lock, set)                                                         \
	for (struct host_lock * (host_lock) = (set)->locks;                                        \
	     (host_lock) < (set)->locks + (set)->count; (host_lock)++)

static void advance(struct timer *timer);

static void set_state(struct host_lock *host_lock, enum lock_state state)
{
	host_lock->state = state;
	host_lock->since = clock_now();
	if (!host_lock->set->settled)
		timer_set(&host_lock->set->timer, 0, advance);
}

static void give_up(struct host_lock *host_lock, int code, const char *cause)
{
	host_lock->set->broken |= host_lock->set->settled;
	host_lock->code = code;
	error_format(&host_lock->error, "%s: %s", host_lock->host, cause);
	set_state(host_lock, UNOBTAINABLE);
}

static void unlock(struct host_lock *host_lock)
{
	bool may_have = (host_lock->state != WANTED && host_lock->state != UNOBTAINABLE) ||
			host_lock->call.done;

	timer_cancel(&host_lock->renewal);
	peer_call_free(&host_lock->call);
	if (host_lock->own)
		lock_release(host_lock->set->lock, OWN_ID);
	else if (may_have)
		remote_lease_release(&host_lock->lease);
	host_lock->state = WANTED;
}

static void back_off(struct host_lock *busy)
{
	struct lock_set *set = busy->set;

	for_each_host_lock(host_lock, set)
		if (host_lock->state != UNOBTAINABLE)
			unlock(host_lock);
	timer_set(&set->timer, SHORTEST_RETRY + random_u64() % RETRY_JITTER, advance);
	set->refused(set, busy->host);
}

static void ask_peer(struct timer *timer);

static void take_answer(struct host_lock *host_lock, int rc, bool quiet, const char *cause)
{
	if (rc == -EBUSY && !host_lock->set->settled)
		back_off(host_lock);
	else if (rc < 0)
		give_up(host_lock, rc, cause);
	else if (host_lock->state == WANTED)
		set_state(host_lock, RESERVED);
	else if (host_lock->state == FIRM && quiet)
		set_state(host_lock, QUIET);
	else if (host_lock->state == FIRM && clock_now() - host_lock->since > QUIET_TIMEOUT)
		give_up(host_lock, -ETIMEDOUT, "its warm traffic does not come to rest");
	if (!rc && !host_lock->own && host_lock->state != UNOBTAINABLE)
		timer_set(&host_lock->renewal, host_lock->state == FIRM ? QUIET_POLL : RENEWAL,
			  ask_peer);
}

static void on_answer(struct peer_call *call, int rc, json_object *body, struct error *error)
{
	struct host_lock *host_lock = container_of(call, struct host_lock, call);
	auto_struct(lock_answer) answer = { 0 };

	from_json(lock_answer, body, &answer);
	if (rc < 0)
		take_answer(host_lock, -EIO, false, error->message);
	else if (answer.refusal)
		take_answer(host_lock, answer.paused ? -EPERM : -EBUSY, false, answer.refusal);
	else
		take_answer(host_lock, 0, answer.quiet, NULL);
}

static void ask_peer(struct timer *timer)
{
	struct host_lock *host_lock = container_of(timer, struct host_lock, renewal);
	struct lock_message message = { .firm = host_lock->state >= FIRM };

	timer_cancel(timer);
	if (host_lock->call.done)
		return;
	text_copy(message.party, sizeof(message.party), host_lock->set->party);
	text_copy(message.holder, sizeof(message.holder), or_empty(host_lock->set->holder));
	peer_call_start(&host_lock->call, &host_lock->lease, to_json(lock_message, &message),
			on_answer);
}

/* The caller sees to the quiet of this host. */
static void ask(struct host_lock *host_lock)
{
	const struct lock_set *set = host_lock->set;
	struct lock_request request = {
		OWN_ID, set->self, set->party, set->holder, host_lock->state == FIRM, false
	};
	struct error error = { 0 };

	if (host_lock->own)
		take_answer(host_lock, lock_take(set->lock, &request, &error), true, error.message);
	else if (host_lock->state == WANTED &&
		 remote_lease_init(&host_lock->lease, host_lock->host, LOCKS_ROUTE, &error) < 0)
		give_up(host_lock, -ENOENT, error.message);
	else
		ask_peer(&host_lock->renewal);
}

static struct host_lock *first_with(const struct lock_set *set, enum lock_state state)
{
	for_each_host_lock(host_lock, set)
		if (host_lock->state == state)
			return host_lock;
	return NULL;
}

/* One host that cannot be had fails the trial, so the others are left in peace. */
static void advance(struct timer *timer)
{
	struct lock_set *set = container_of(timer, struct lock_set, timer);
	struct host_lock *next = first_with(set, WANTED);

	if (first_with(set, UNOBTAINABLE)) {
		for_each_host_lock(host_lock, set)
			if (host_lock->state != UNOBTAINABLE)
				unlock(host_lock);
	} else if (next) {
		ask(next);
		return;
	}
	while (!first_with(set, WANTED) && (next = first_with(set, RESERVED))) {
		set_state(next, FIRM);
		ask(next);
	}
	if (timer->source || first_with(set, FIRM))
		return;
	set->settled = true;
	set->ready(set);
}

bool lock_set_covers(const struct lock_set *set, const struct names *peers)
{
	if (!set->settled || set->broken || set->count != peers->count + 1)
		return false;
	for_each_host_lock(host_lock, set)
		if ((!host_lock->own && names_find(peers, host_lock->host) == peers->count) ||
		    (host_lock->state == UNOBTAINABLE &&
		     clock_now() - host_lock->since > ERROR_LIFE))
			return false;
	return true;
}

static int by_host(const void *a, const void *b)
{
	return strcmp(((const struct host_lock *)a)->host, ((const struct host_lock *)b)->host);
}

void lock_set_acquire(struct lock_set *set, const struct names *peers)
{
	lock_set_release(set);
	set->count = peers->count + 1;
	set->locks = must_calloc(set->count, sizeof(*set->locks));
	for (size_t i = 0; i < set->count; i++) {
		struct host_lock *host_lock = &set->locks[i];

		host_lock->set = set;
		host_lock->own = i == peers->count;
		text_copy(host_lock->host, sizeof(host_lock->host),
			  host_lock->own ? set->self : peers->name[i]);
	}
	qsort(set->locks, set->count, sizeof(*set->locks), by_host);
	timer_set(&set->timer, 0, advance);
}

int lock_set_error(const struct lock_set *set, struct error *error)
{
	const struct host_lock *host_lock = first_with(set, UNOBTAINABLE);

	if (!host_lock)
		return 0;
	*error = host_lock->error;
	return host_lock->code;
}

void lock_set_release(struct lock_set *set)
{
	timer_cancel(&set->timer);
	for_each_host_lock(host_lock, set)
		unlock(host_lock);
	free(set->locks);
	set->locks = NULL;
	set->count = 0;
	set->settled = set->broken = false;
}
