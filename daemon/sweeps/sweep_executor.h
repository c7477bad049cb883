/*
 * Takes one sweep from its first trial to its last verdict: the planned trials, and then for each
 * cell an assessment, with the reruns that it may ask for.
 */
#pragma once

#include "daemon/paths/paths.h"
#include "daemon/peer_client/lock_set.h"
#include "daemon/store/store_thread.h"
#include "daemon/sweeps/executor_fsm.h"
#include "daemon/sweeps/joint_trial.h"
#include "daemon/sweeps/live_sweep.h"
#include "daemon/sweeps/search.h"
#include "results/cliffs.h"

struct sweep_executor {
	/* Set by the caller. Neither function is called from within one below. */
	struct paths *paths;
	struct store_thread *store;
	void (*progressed)(struct sweep_executor *executor);
	void (*ended)(struct sweep_executor *executor); /* all is done, or the sweep is over; no
							   path is in a trial */

	struct live_sweep *sweep; /* NULL between sweeps */
	uint64_t epoch;           /* of the paths when it began */
	struct lock_set lock_set;
	struct joint_trial trial;
	struct executor_fsm fsm;
	struct timer timer;
	struct job *lookup;      /* of the baselines; NULL if none is under way */
	struct trials first_try; /* of the trial that is being run again, one for each path */
	struct search search;

	size_t assessment_count; /* 0 while none is open */
	struct assessment assessments[MAX_TOGETHER];
	struct size_curves curves;

	uint64_t excused; /* wall clock: when a pause, here or at a peer, last kept a sweep from
			     running */
};

/* Warm traffic rests from when the sweep has the hosts of its first trial. */
void executor_start(struct sweep_executor *executor, struct live_sweep *sweep);

/* For a sweep that has been marked as over: ends its trial soon. */
void executor_cancel(struct sweep_executor *executor);

/* Forgets the sweep at once, and calls nothing. */
void executor_abandon(struct sweep_executor *executor);
