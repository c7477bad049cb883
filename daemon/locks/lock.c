#include "daemon/locks/lock.h"

#include <string.h>

#include "common/peer_protocol.h"

#define MAX_SHARES 1024

/* Longer than any wait between two tries, so that a host with a long queue lets others in. */
#define HOLD_OFF (600 * MILLISECOND)

struct lock_share {
	struct lock *lock;
	char id[NAME_SIZE], holder[HOLDER_SIZE];
	bool firm;
	struct timer lease;
	LIST_ENTRY(lock_share) link;
};

static struct lock_share *find(const struct lock *lock, const char *id)
{
	struct lock_share *share;

	LIST_FOREACH(share, &lock->shares, link)
		if (!strcmp(share->id, id))
			break;
	return share;
}

static void drop(struct lock_share *share)
{
	share->lock->count--;
	share->lock->released = clock_now();
	LIST_REMOVE(share, link);
	timer_cancel(&share->lease);
	free(share);
}

static void on_expiry(struct timer *timer)
{
	struct lock_share *share = container_of(timer, struct lock_share, lease);

	lock_release(share->lock, share->id);
}

static int check_turn(struct lock *lock, const struct lock_request *request, struct error *error)
{
	uint64_t now = clock_now();

	if (lock->count &&
	    (lock->count == MAX_SHARES || strcmp(lock->party, request->party) != 0)) {
		lock->refused = now;
		return error_set(error, EBUSY, "a sweep from %s has the host", lock->owner);
	}
	if (!lock->count && !strcmp(lock->owner, request->from) &&
	    now - lock->released < HOLD_OFF && lock->released - lock->refused < HOLD_OFF)
		return error_set(error, EBUSY, "it is another host's turn");
	return 0;
}

static struct lock_share *add(struct lock *lock, const struct lock_request *request)
{
	struct lock_share *share = must_calloc(1, sizeof(*share));

	share->lock = lock;
	text_copy(share->id, sizeof(share->id), request->id);
	text_copy(share->holder, sizeof(share->holder), request->holder);
	LIST_INSERT_HEAD(&lock->shares, share, link);
	if (!lock->count++) {
		text_copy(lock->party, sizeof(lock->party), request->party);
		text_copy_printable(lock->owner, sizeof(lock->owner), request->from);
	}
	return share;
}

int lock_take(struct lock *lock, const struct lock_request *request, struct error *error)
{
	struct lock_share *share = find(lock, request->id);

	if (pauses_admit(lock->pauses, request->holder, error) < 0)
		return -EPERM;
	if (!share && check_turn(lock, request, error) < 0)
		return -EBUSY;
	share = share ? share : add(lock, request);
	if (request->leased)
		timer_set(&share->lease, LEASE, on_expiry);
	if (request->firm && !share->firm) {
		share->firm = true;
		lock->changed(lock);
	}
	return 0;
}

void lock_release(struct lock *lock, const char *id)
{
	struct lock_share *share = find(lock, id);

	if (!share)
		return;
	drop(share);
	lock->changed(lock);
}

void lock_yield(struct lock *lock)
{
	struct lock_share *next;
	struct error ignored;

	for (struct lock_share *share = LIST_FIRST(&lock->shares); share; share = next) {
		next = LIST_NEXT(share, link);
		if (pauses_admit(lock->pauses, share->holder, &ignored) < 0)
			drop(share);
	}
	lock->changed(lock);
}

void lock_free(struct lock *lock)
{
	struct lock_share *next;

	for (struct lock_share *share = LIST_FIRST(&lock->shares); share; share = next) {
		next = LIST_NEXT(share, link);
		drop(share);
	}
}

bool lock_is_firm(const struct lock *lock)
{
	const struct lock_share *share;

	LIST_FOREACH(share, &lock->shares, link)
		if (share->firm)
			return true;
	return false;
}

bool lock_admits(const struct lock *lock, const char *party)
{
	return lock_is_firm(lock) && !strcmp(lock->party, party);
}
