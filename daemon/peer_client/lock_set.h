/*
 * Gets a sweep the hosts of its next trial. Their locks are tried in the order of their names. If
 * one is taken, all are let go and tried again later, so that no two sweeps can wait for each
 * other. Only when all are had does warm traffic rest.
 */
#pragma once

#include "daemon/locks/lock.h"
#include "daemon/peer_client/peer_client.h"

struct lock_set {
	/* Set by the caller. Neither function is called from within one below. */
	struct lock *lock;
	const char *self, *party, *holder;
	void (*ready)(struct lock_set *set); /* each peer is quiet, or cannot be had */
	void (*refused)(struct lock_set *set, const char *host);

	size_t count;
	struct host_lock *locks;
	bool settled;
	bool broken; /* a host was, or may have been, lost after that */
	struct timer timer;
};

/* Whether it has just these peers, or has lately found that it cannot have them. */
bool lock_set_covers(const struct lock_set *set, const struct names *peers);

/* For this host and @peers. Lets go of what it had. */
void lock_set_acquire(struct lock_set *set, const struct names *peers);

/* Why a host cannot be had: -EPERM if it is paused. 0 if all can. */
int lock_set_error(const struct lock_set *set, struct error *error);

void lock_set_release(struct lock_set *set);
