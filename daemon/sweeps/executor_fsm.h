/* The states of a running sweep. Pure: sweep_executor.c does what each state calls for. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* How long a sweep waits for a peer that it has just lost, which may only be restarting. */
#define PEER_GRACE (5 * SECOND)

/* How long it waits for a disk that does not answer, before it goes on without baselines. */
#define BASELINE_PATIENCE (2 * MINUTE)

enum executor_state {
	EXECUTOR_IDLE,
	EXECUTOR_YIELDING,  /* lets the event loop run between two steps */
	EXECUTOR_PLANNING,  /* judges what it can, and finds what is needed next */
	EXECUTOR_LOCKING,   /* the hosts of the next trial */
	EXECUTOR_QUIESCING, /* until this host's warm traffic has stopped */
	EXECUTOR_AWAITING_PEER,
	EXECUTOR_FAILING_TRIAL, /* for want of a host */
	EXECUTOR_IN_TRIAL,
	EXECUTOR_ABORTING_TRIAL,
	EXECUTOR_READING_BASELINES,
	EXECUTOR_AWAITING_STORE, /* likewise, with the hosts given back to warm traffic */
	EXECUTOR_SKIPPING_BASELINES,
	EXECUTOR_STATE_COUNT
};

enum executor_event {
	ON_NOTHING,
	ON_START,
	ON_CANCEL,
	ON_TIMEOUT,
	ON_STEP_DONE,
	ON_NEED_HOSTS,
	ON_PEER_LOST,
	ON_HOSTS_LOCKED,
	ON_HOST_UNAVAILABLE,
	ON_QUIET,
	ON_HOSTS_READY,
	ON_TRIAL_ENDED,
	ON_NEED_BASELINES,
	ON_BASELINES_READ,
	ON_FINISHED,
};

/* Starts zeroed. */
struct executor_fsm {
	enum executor_state state;
	uint64_t deadline;            /* when ON_TIMEOUT is due; NEVER if the state has none */
	uint64_t grace_ends;          /* for a peer that was lost */
	uint64_t store_blocked_since; /* set by the caller; 0 while the disk answers */
};

/* Returns whether a state was entered. An event that means nothing in this state is ignored. */
bool executor_fsm_step(struct executor_fsm *fsm, enum executor_event event, uint64_t now);
