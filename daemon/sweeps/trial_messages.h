/* How a sweep has a peer send one trial towards it. docs/architecture.md has the conversation. */
#pragma once

#include "config/config.h"
#include "results/trial.h"

struct ordered_path {
	char path[2 * NAME_SIZE], transport[16];
	json_object *settings;
};

/* It names no address: the peer sends its own sections to the host that asks. */
struct trial_order {
	char party[2 * NAME_SIZE];
	uint64_t warmup_ns, duration_ns;
	bool eager, opposed; /* as of a trial_runner */
	LIST_OF(struct ordered_path) paths;
};

/* With none of these, it renews the lease and waits for news. */
struct trial_request {
	struct trial_order *order; /* the first request has it */
	bool go;
	bool confirm; /* in the other direction: is this trial's id one of yours? */
};

struct trial_answer {
	bool ready; /* it waits for "go" */
	bool confirmed;
	char *refusal;
	struct trials trials; /* once it is over: one for each path */
	json_object *host;    /* then also the peer's host_facts, as it sees them */
};

DECLARE_SHAPE(trial_request);
DECLARE_SHAPE(trial_answer);
