/* Two sweeps cell by cell, the second judged with the first as its only baseline. No I/O. */
#pragma once

#include "results/sweep.h"

/* One of the two may be NULL. */
struct cell_pair {
	struct cell *before, *after;
};

struct side_by_side {
	struct sweep before, after;
	LIST_OF(struct cell_pair) pairs; /* the first one's cells, then those that it lacks */
};

/*
 * Takes over both sweeps, and replaces their verdicts. If both are imported, their cells are
 * renamed by the settings that both sides know.
 */
struct side_by_side side_by_side_make(struct sweep *before, struct sweep *after,
				      struct criteria criteria);
void side_by_side_free(struct side_by_side *both);

#define auto_side_by_side __attribute__((cleanup(side_by_side_free)))

/* -EPERM if they have no cell in common. */
int side_by_side_check(const struct side_by_side *both, struct error *error);

/* The one that gives the pair its identity and its outcome. */
static inline const struct cell *cell_pair_later(const struct cell_pair *pair)
{
	return pair->after ? pair->after : pair->before;
}

/* The heading ends with an empty list, "cells", for the pairs. */
json_object *side_by_side_heading(const struct side_by_side *both);
json_object *cell_pair_to_json(const struct cell_pair *pair);
