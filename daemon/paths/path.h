/* A path: kept warm, watched, restarted when it fails, and handed to sweeps. */
#pragma once

#include "daemon/paths/end_port.h"
#include "daemon/paths/flow_routes.h"
#include "daemon/paths/path_totals.h"
#include "daemon/paths/port_check.h"
#include "daemon/paths/run_meter.h"

struct path;

/* Whoever judges warm traffic. It calls nothing of the path from within. */
struct path_watcher {
	void (*measured)(struct path_watcher *watcher, struct path *path,
			 struct path_interval *interval);
	void (*changed)(struct path_watcher *watcher, struct path *path);
	/* Once a second, whatever its state. */
	void (*checked)(struct path_watcher *watcher, struct path *path,
			const struct port_check_input *ports);
	void (*removed)(struct path_watcher *watcher, struct path *path);
};

struct path_observer {
	struct path_watcher *watcher; /* optional */
	struct trace_budget trace_budget;
	/* A path's state has changed, or it has fallen quiet. */
	void (*changed)(struct path_observer *observer);
};

struct path {
	struct path_config config; /* its section's, but with the one peer that is its own */
	bool temporary;            /* it exists only for a sweep that named that peer */
	bool reversed;             /* or that sends it the other way, on this host */
	uint64_t epoch;            /* the number of the configuration that last changed it */
	struct path_observer *observer;
	struct runner runner;

	struct path_fsm fsm;
	struct timer timer; /* for its deadline */

	uint64_t run_ended;
	struct per_stream sent; /* by the last tick */
	struct run_meter meter;
	struct path_totals totals;
	struct port_check port_check;
	struct flow_routes routes;
	uint64_t changes_logged, log_changes_after; /* of routes */
	struct watched_path *watched;               /* the watcher's */
};

struct path *path_create(const struct path_config *config, struct cores *cores,
			 struct path_observer *observer);

/* Restarts the path. Its totals carry on. A trial that has it fails. */
void path_reconfigure(struct path *path, const struct path_config *config);
void path_destroy(struct path *path);

/* A path is created held for a sweep. One that is held for a pause ends its workers too. */
void path_hold(struct path *path, enum rest held);
bool path_is_quiet(const struct path *path);

/* Ends the workers of a path that is held, without waiting for what is in flight. */
void path_cut_off(struct path *path);

/* Likewise, of one that a trial has, which fails. */
void path_cut_off_trial(struct path *path);

static inline bool path_is_in_trial(const struct path *path)
{
	return path->fsm.phase == PHASE_TRIAL;
}

static inline bool path_can_begin_trial(const struct path *path)
{
	return path->fsm.held && path_is_quiet(path) && !path_is_in_trial(path);
}

/* Only a quiet, held path can begin a trial. */
struct runner *path_begin_trial(struct path *path, void *owner, runner_failure_fn *failed);
void path_end_trial(struct path *path);

/* For a flow that has turned bad, or good again: traces its route before those of others. */
void path_retrace(struct path *path, unsigned int flow);

/* Warm, or resting for a good reason. */
bool path_is_up(const struct path *path);

/* As far as it was seen in the present run, or in one that has only just failed; else now. */
uint64_t path_last_traffic(const struct path *path);

enum wire path_wire(const struct path *path);

/* The totals as of now. Free the copy. */
struct tally path_received(const struct path *path);
void path_read_totals(const struct path *path, struct path_totals *copy);
