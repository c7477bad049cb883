/* A sweep: what was asked, the cells that follow from it, and the trials made so far. */
#pragma once

#include <sys/queue.h>

#include "daemon/config/config.h"

enum sweep_state {
	SWEEP_QUEUED,
	SWEEP_RUNNING,
	SWEEP_DONE,
	SWEEP_FAILED,
	SWEEP_CANCELLED,
	SWEEP_INTERRUPTED,
	SWEEP_STATE_COUNT
};

extern const char *const sweep_state_names[SWEEP_STATE_COUNT];

struct cell {
	char path[NAME_SIZE];
	enum transport transport;
	struct settings settings;
	size_t trial_count;
	char **trials; /* JSON text, which takes a tenth of the memory that its tree would */
};

struct sweep {
	unsigned int references;
	char id[32];
	enum sweep_state state;
	struct error error;                  /* why it failed */
	uint64_t created, started, finished; /* wall clock, for people */
	json_object *request, *skipped, *host;

	uint64_t duration, warmup, repeats;
	size_t cell_count;
	struct cell *cells;
	size_t trials_done, trials_failed;

	TAILQ_ENTRY(sweep) link;
};

struct sweep *sweep_create(json_object *request);
struct sweep *sweep_share(struct sweep *sweep);
void sweep_release(struct sweep *sweep);

void sweep_add_trial(struct sweep *sweep, struct cell *cell, json_object *trial);

static inline bool sweep_is_over(const struct sweep *sweep)
{
	return sweep->state != SWEEP_QUEUED && sweep->state != SWEEP_RUNNING;
}

static inline size_t sweep_trials(const struct sweep *sweep)
{
	return sweep->cell_count * sweep->repeats;
}

double sweep_estimated_seconds(const struct sweep *sweep);
