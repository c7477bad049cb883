/* A sweep: what was asked, the cells that follow from it, and the trials made so far. */
#pragma once

#include <sys/queue.h>

#include "config/config.h"
#include "results/old/verdict.h"

#define MAX_TOGETHER 64

/* What is JSON here is kept as text, which takes a tenth of the memory that its tree would. */
struct planned_cell {
	char path[NAME_SIZE], peer[HOST_SIZE];
	bool excused; /* a trial failed because the peer was paused */
	bool foreign; /* it is imported, and has the name of a path of this host */
	bool one_off; /* it was judged by terms of its request's own, and so is in no history */
	enum transport transport;
	struct settings settings;
	size_t company; /* how many cells from this one on run together; 0 in the midst of them */
	char *identity; /* {"path", "peer", "transport", "cell", "settings", "with"} */
	size_t trial_count, *trials; /* indices into the sweep's */
	/* Once judged: {"outcome", "sample", "limits", "disproved", "circumstances"}, and numbers
	 */
	char *result;
};

struct kept_trial {
	size_t cell;
	bool rerun;
	char *record;
};

/* How much of a sweep the store has. */
struct saved {
	uint64_t generation; /* of the store; a sweep is in no other */
	int64_t number;
	size_t trials, cells, host_length;
	enum sweep_state state;
};

struct live_sweep {
	unsigned int references;
	char id[32];
	enum sweep_state state;
	struct error error;                  /* why it failed */
	uint64_t created, started, finished; /* wall clock, for people */
	json_object *request, *skipped, *host, *shard, *cliffs;
	json_object *import; /* {"formats", "notes", "cut_off"}; NULL if it was measured here */

	uint64_t duration, warmup, repeats;
	bool search;
	char party[NAME_SIZE];
	uint64_t start_at;           /* of its one trial; 0 for as soon as it can */
	char waiting_for[HOST_SIZE]; /* a host that another sweep has */
	bool excused;                /* some cell is */
	enum { AD_HOC, AS_CONFIGURED, VARIED } origin; /* the last two run a [sweep NAME] */
	struct names sections; /* every [sweep NAME] that the config file had at the time */
	struct criteria criteria;
	json_object *baselines; /* those given: ids at first, and digests once it is queued */
	double estimated_seconds;

	size_t cell_count;
	struct planned_cell *cells;
	size_t trial_count; /* with reruns, which the next two leave out */
	size_t trials_done, trials_failed;
	struct kept_trial *trials;
	size_t cells_judged, verdicts[VERDICT_COUNT];

	struct saved saved;
	TAILQ_ENTRY(live_sweep) link;
};

struct live_sweep *sweep_create(json_object *request);
struct live_sweep *sweep_share(struct live_sweep *sweep);
void sweep_release(struct live_sweep *sweep);

void sweep_note_sections(struct live_sweep *sweep, const struct config *config);
bool sweep_knows_section(const struct live_sweep *sweep, const char *name);

/* Whether its baselines have an id, which the store must resolve before it is queued. */
bool sweep_names_baselines(const struct live_sweep *sweep);

void planned_cell_free(struct planned_cell *cell);

/* A trial beyond those planned is a rerun. */
void sweep_add_trial(struct live_sweep *sweep, size_t cell, json_object *record);

/* Likewise, for a sweep that has no plan. */
void sweep_keep_trial(struct live_sweep *sweep, size_t index, json_object *record, bool rerun);

/* "" if it has none. */
const char *sweep_name(const struct live_sweep *sweep);
const char *sweep_holder(const struct live_sweep *sweep);
json_object *sweep_labels(const struct live_sweep *sweep);

/* As the API shows it: what a list has of it; the rest but for its cells; and one of those. */
json_object *sweep_heading(const struct live_sweep *sweep);
json_object *sweep_details(const struct live_sweep *sweep);

/* From the sweep's first @trials trials. NULL if none of those is the cell's. */
json_object *sweep_cell(const struct live_sweep *sweep, size_t index, size_t trials);

static inline bool sweep_is_over(const struct live_sweep *sweep)
{
	return sweep->state != SWEEP_QUEUED && sweep->state != SWEEP_RUNNING;
}

static inline size_t sweep_trials(const struct live_sweep *sweep)
{
	return sweep->import ? sweep->trials_done : sweep->cell_count * sweep->repeats;
}
