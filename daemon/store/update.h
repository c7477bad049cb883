/*
 * What the store lacks of a sweep. It is made on the thread that owns the sweep, which may go on
 * running while the store's thread saves this. The sweep must outlive it: texts that never change
 * are not copied.
 */
#pragma once

#include "common/list.h"
#include "daemon/sweeps/sweep.h"

struct new_trial {
	struct kept_trial trial;
	const char *identity; /* of its cell, if it is the first; else NULL */
};

struct new_result {
	size_t position;
	const char *identity, *result;
	bool excused, foreign, one_off;
};

struct sweep_update {
	struct live_sweep outline; /* only what history and the metrics ask of a sweep */
	char *heading, *details;   /* the second is NULL if the store has it */
	LIST_OF(struct new_trial) trials;
	LIST_OF(struct new_result) results;
	struct saved saved; /* what the store will have; archive_save() numbers a new sweep */
};

/* Each takes the store's @generation, or 0 if it is closed. */
void sweep_update_init(struct sweep_update *update, const struct live_sweep *sweep,
		       uint64_t generation);
bool sweep_is_saved(const struct live_sweep *sweep, uint64_t generation);
int64_t sweep_saved_number(const struct live_sweep *sweep, uint64_t generation); /* 0 if none */

void sweep_update_free(struct sweep_update *update);
