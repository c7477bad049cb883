/* A trial that a peer runs for our sweep, with the traffic coming here. */
#pragma once

#include "daemon/peer_client/peer_client.h"
#include "daemon/sweeps/trial_messages.h"
#include "results/sweep.h"

struct far_trial {
	/* Set by the caller. Neither function is called from within one below. */
	struct host_facts *host; /* is told what the trial used */
	void (*ready)(struct far_trial *far);
	void (*done)(struct far_trial *far,
		     struct trials trials); /* takes over one for each path */

	struct remote_lease lease;
	struct peer_call call;
	struct timer timer;
	size_t count; /* of its paths; 0 while there is no trial */
	uint64_t length, deadline;
	bool is_ready, released;
};

/* Takes over what @order owns. */
int far_trial_start(struct far_trial *far, const char *peer, struct trial_order order,
		    struct error *error);

/* Once it is ready: lets the traffic start. */
void far_trial_go(struct far_trial *far);

/* Has the peer drop it, if there is one, and calls nothing. */
void far_trial_abandon(struct far_trial *far);

/* Whether it is under way with that @id, at the daemon that calls itself @caller. */
bool far_trial_is(const struct far_trial *far, const char *id, const char *caller);
