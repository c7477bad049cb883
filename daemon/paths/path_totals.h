/* A path's totals of warm traffic: the runs that have ended, and the one that is flowing. */
#pragma once

#include "daemon/paths/runner.h"

struct core_time {
	enum role role;
	int cpu; /* or CPU_UNPINNED */
	uint64_t useful, used;
};

/* Starts zeroed. */
struct path_totals {
	struct tally tally[ROLE_COUNT];
	struct histogram *round_trips; /* NULL until there is one */
	struct delays delays;
	double gpu_operations;
	LIST_OF(struct core_time) cores;
};

/* Adds what the runner's ends have counted in their present run. */
void path_totals_add_run(struct path_totals *totals, const struct runner *runner);

void path_totals_copy(struct path_totals *copy, const struct path_totals *totals);
void path_totals_free(struct path_totals *totals);
