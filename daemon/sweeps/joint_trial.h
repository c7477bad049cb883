/*
 * One trial of cells that run together, whichever hosts send them: a part here, and a part at each
 * peer that is to send. No part starts its traffic before all are ready.
 */
#pragma once

#include "daemon/sweeps/far_trial.h"
#include "daemon/sweeps/trial_runner.h"
#include "plan/plan.h"

struct joint_trial {
	/* Set by the caller, as is the first part of @own but for its functions. */
	struct trial_runner own;
	uint64_t start_at; /* 0 for as soon as it can */
	/* As a trial_fn. It is never called from within a function below. */
	void (*done)(struct joint_trial *joint, struct trials trials);

	size_t part_count; /* 0 while there is no trial */
	struct trial_part *parts;
	struct trials trials; /* one for each cell, as far as they have come */
	struct timer timer;
	bool cancelled;
	struct error failure; /* the first */
	bool declined;
};

/* A spec for each of @cells. One without a path is for its cell's peer to send. */
void joint_trial_start(struct joint_trial *joint, const struct planned_cell *cells,
		       const struct trial_spec *specs, size_t count);
void joint_trial_cancel(struct joint_trial *joint);

/* At exit: lets go at once, and calls nothing. */
void joint_trial_abandon(struct joint_trial *joint);

/* Whether it has asked the daemon that calls itself @caller for the trial with that @id. */
bool joint_trial_has_ordered(const struct joint_trial *joint, const char *id, const char *caller);
