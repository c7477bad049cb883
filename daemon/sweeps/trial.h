/* Conducts one trial: a run on a borrowed path, with two marks and the evidence around them. */
#pragma once

#include "daemon/paths/path.h"
#include "daemon/ports/monitor.h"
#include "daemon/sweeps/evidence.h"

struct trial;

/* Takes over @record, which is NULL if the trial was cancelled. The path is back by then. */
typedef void trial_fn(struct trial *trial, json_object *record);

struct trial {
	/* Set by the caller. */
	struct monitor *monitor;
	uint64_t warmup, duration;
	trial_fn *done;
	uint64_t quiet_since; /* when traffic last stopped; each trial moves it on */

	struct path *path; /* NULL while there is no trial */
	struct runner *runner;
	struct timer timer;
	bool cancelled;
	uint64_t ordered; /* when readings were last asked for */
	uint64_t census_taken;
	struct cputime before, after;
	struct mark first[ROLE_COUNT];
	struct evidence evidence; /* stays until the next trial starts */
};

void trial_start(struct trial *trial, struct path *path, const struct settings *settings);
void trial_cancel(struct trial *trial);

/* At exit: gives the path back at once, and calls nothing. */
void trial_abandon(struct trial *trial);
