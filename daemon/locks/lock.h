/*
 * The host's lock. A sweep, ours or a peer's, holds it for its trials; those of one party share
 * it.
 */
#pragma once

#include <sys/queue.h>

#include "config/config.h"
#include "daemon/locks/pauses.h"
#include "daemon/loop/loop.h"

struct lock_request {
	const char *id, *from, *party, *holder;
	bool firm;   /* all its other hosts are locked too, so warm traffic is to rest now */
	bool leased; /* it ends unless it is asked for again in time */
};

struct lock {
	const struct pauses *pauses;
	void (*changed)(struct lock *lock);

	LIST_HEAD(, lock_share) shares;
	size_t count;
	char party[NAME_SIZE];
	char owner[HOST_SIZE]; /* the host that took it, or had it last */
	uint64_t refused, released;
};

/* Takes or renews a share. -EBUSY if another party has it; -EPERM if the host is paused. */
int lock_take(struct lock *lock, const struct lock_request *request, struct error *error);
void lock_release(struct lock *lock, const char *id);

/* Ends the shares that a new pause does not admit. */
void lock_yield(struct lock *lock);
void lock_free(struct lock *lock);

bool lock_is_firm(const struct lock *lock);
bool lock_admits(const struct lock *lock, const char *party);
