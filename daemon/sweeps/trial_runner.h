/*
 * Runs one trial: a run on each of its paths, in step with each other, with two marks
 * and the evidence around them.
 */
#pragma once

#include "daemon/sweeps/trial_path.h"

struct trial_runner;

/*
 * Takes over @trials: one for each path, or none if the trial was cancelled. The paths are back by
 * then. If one fails, all do.
 */
typedef void trial_fn(struct trial_runner *trial, struct trials trials);

struct trial_spec {
	struct path *path;
	struct settings settings;
};

struct trial_runner {
	/* Set by the caller. */
	struct monitor *monitor;
	const char *party;       /* under which its hosts are locked */
	const char *seen_as;     /* in a trial for a peer: its name for this host */
	struct host_facts *host; /* is told what the trial used */
	uint64_t warmup, duration;
	bool eager;   /* paced threads spin where they would at full rate */
	bool opposed; /* peers send the other way meanwhile */
	void (*ready)(struct trial_runner *trial); /* it waits for trial_runner_go() */
	trial_fn *done;
	uint64_t quiet_since; /* when traffic last stopped; each trial moves it on */
	uint64_t census_taken;

	size_t count; /* 0 while there is no trial */
	struct trial_path *members;
	struct evidence *evidence;
	size_t awaited;
	void (*then)(struct trial_runner *trial);
	struct timer timer;
	struct monitor_waiter waiter;
	uint64_t ordered; /* when readings were last asked for */
	bool timing;
	struct cputime before, after;

	bool aborting, cancelled;
	struct error failure;
	bool declined; /* that failure is a peer's absence or refusal */
};

void trial_runner_start(struct trial_runner *trial, const struct trial_spec *specs, size_t count);
void trial_runner_go(struct trial_runner *trial);
void trial_runner_cancel(struct trial_runner *trial);

/* Ends the workers of a trial, if there is one, and calls done() from within. */
void trial_runner_cut_off(struct trial_runner *trial);

/* At exit: gives the paths back at once, and calls nothing. */
void trial_runner_abandon(struct trial_runner *trial);
