/* Turns a request into a sweep whose cells are yet to be measured, and the plan for that. */
#pragma once

#include "config/config.h"
#include "results/regression.h"

#define MAX_TOGETHER 64

/* How many trials a search for the loss-free rate takes, for estimates. */
#define TYPICAL_PROBES 10

struct planned_cell {
	char path[NAME_SIZE], peer[HOST_SIZE];
	enum transport transport;
	bool inbound; /* the peer sends; or on one host, the end that usually receives */
	bool duplex;  /* the other way runs with it */
	struct settings settings;
	size_t group_size; /* how many cells from this one on run together; 0 in the midst of them
			    */
};

struct plan {
	LIST_OF(struct planned_cell) cells; /* one for each of the sweep's */
	uint64_t duration, warmup, repeats;
	uint64_t start_at; /* of its one trial; 0 for as soon as it can */
	bool search;
	char party[NAME_SIZE];
	char *holder;
	char *shared_job; /* the id of its Slurm job, if that shares the node */

	enum sweep_origin origin;
	struct names sections; /* every [sweep NAME] that the config file had at the time */
	struct criteria criteria;
	struct digests baselines; /* those that were given */
};

/* Blames a field. On failure nothing is left to free. */
int plan_sweep(json_object *body, const struct config *config, struct plan *plan,
	       struct sweep *sweep, struct error *error);

/* Whether some host with this config file could run it. Blames a field. */
int plan_check(json_object *body, const struct config *config, struct error *error);

/* Whether the store must fill in some of its baselines before it can run. */
bool plan_names_baselines(const struct plan *plan);

/* How long a trial of the group that begins with @cell takes. */
uint64_t plan_trial_time(const struct plan *plan, const struct planned_cell *cell);

void plan_free(struct plan *plan);
