/*
 * Gets a sweep the hosts of its next trial. Their locks are tried in the order of their names. If
 * one is taken, all are let go and tried again later, so that no two sweeps can wait for each
 * other. Only when all are had does warm traffic rest.
 */
#pragma once

#include "daemon/locks/lock.h"
#include "daemon/peer_client/courier.h"

struct claim {
	/* Set by the caller. Neither function is called from within one below. */
	struct lock *lock;
	const char *self, *party, *holder;
	void (*ready)(struct claim *claim); /* each peer is quiet, or cannot be had */
	void (*refused)(struct claim *claim, const char *host);

	size_t count;
	struct stake *stakes;
	bool settled;
	bool broken; /* a host was, or may have been, lost after that */
	struct timer timer;
};

/* Whether it has just these peers, or has lately found that it cannot have them. */
bool claim_covers(const struct claim *claim, const struct names *peers);

/* For this host and @peers. Lets go of what it had. */
void claim_hosts(struct claim *claim, const struct names *peers);

/* Why a host cannot be had: -EPERM if it is paused. 0 if all can. */
int claim_obstacle(const struct claim *claim, struct error *error);

void claim_release(struct claim *claim);
