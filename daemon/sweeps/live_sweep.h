/* A sweep in the daemon's memory: its plan, its result so far, and how much of that is saved. */
#pragma once

#include <sys/queue.h>

#include "daemon/store/update.h"
#include "plan/plan.h"

struct live_cell {
	bool excused;               /* a trial failed because the peer was paused */
	bool shares_environment;    /* its result has that of the cell before it */
	struct cell_result *result; /* NULL until it is judged */
};

struct trial_index {
	size_t cell, index;
	bool rerun;
};

struct live_sweep {
	unsigned int references;
	struct sweep result; /* a cell is summarised only to be shown */
	struct plan plan;
	struct live_cell *cells;
	LIST_OF(struct trial_index) trials; /* in the order in which they came */
	size_t trials_failed, cells_judged;
	struct error error; /* why it failed or was interrupted */

	struct saved saved;
	TAILQ_ENTRY(live_sweep) link;
};

/* NULL if the request is refused. */
struct live_sweep *live_sweep_plan(json_object *body, const struct config *config,
				   struct error *error);

struct live_sweep *live_sweep_share(struct live_sweep *sweep);
void live_sweep_release(struct live_sweep *sweep);

/* Takes over @trial. One beyond those planned is a rerun. */
void live_sweep_add_trial(struct live_sweep *sweep, size_t cell, struct trial trial);

/* Gives the first cell that has no verdict yet the one that @assessment comes to, and frees that.
 */
void live_sweep_judge(struct live_sweep *sweep, struct assessment *assessment);

/* Each takes the store's @generation, or 0 if it is closed. */
void sweep_update_init(struct sweep_update *update, const struct live_sweep *sweep,
		       uint64_t generation);
bool sweep_is_saved(const struct live_sweep *sweep, uint64_t generation);
int64_t sweep_saved_number(const struct live_sweep *sweep, uint64_t generation); /* 0 if none */

void sweep_update_free(struct sweep_update *update);

static inline const char *sweep_id(const struct live_sweep *sweep)
{
	return sweep->result.heading.id;
}

/* "" if it has none. */
static inline const char *sweep_name(const struct live_sweep *sweep)
{
	return or_empty(sweep->result.heading.name);
}

static inline bool sweep_is_over(const struct live_sweep *sweep)
{
	return sweep_state_is_final(sweep->result.heading.state);
}

/* But for reruns. */
static inline bool sweep_has_all_trials(const struct live_sweep *sweep)
{
	return sweep->result.heading.progress.done == sweep->result.heading.progress.total;
}
