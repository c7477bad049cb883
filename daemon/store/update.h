/*
 * What the store lacks of a sweep. It is made on the thread that owns the sweep, which may go on
 * running while the store's thread saves this. The sweep must outlive it: what never changes is not
 * copied.
 */
#pragma once

#include "results/regression.h"

/* How much of a sweep the store has. */
struct saved {
	uint64_t generation; /* of the store; a sweep is in no other */
	int64_t number;
	size_t trials, cells, host_length;
	enum sweep_state state;
};

struct new_trial {
	size_t position;
	bool rerun;
	const struct trial *trial;
	const struct identity *identity; /* of its cell, if it is the first; else NULL */
};

struct new_result {
	size_t position;
	const struct cell *cell;
	const struct cell_result *result;
	bool in_history, in_metrics;
};

struct sweep_update {
	struct sweep_source source;
	bool whole; /* it has judged all cells that its request has */
	struct sweep_heading heading;
	struct sweep_details *details; /* NULL if the store has them */
	LIST_OF(struct new_trial) trials;
	LIST_OF(struct new_result) results;
	struct trial *moved; /* shallow copies of trials whose lists may still grow */
	struct saved saved;  /* what the store will have; archive_save() numbers a new sweep */
};
