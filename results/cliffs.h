/* Finds where throughput falls as messages grow. */
#pragma once

#include "results/sample.h"
#include "results/sweep.h"

/* Starts zeroed. Cells that differ only in size are the points of one curve. */
struct size_curves {
	size_t count;
	struct size_point *item;
};

void size_curves_add(struct size_curves *curves, const struct identity *identity,
		     const struct sample *sample);

/* Replaces @cliffs, and frees @curves. */
void size_curves_finish(struct size_curves *curves, struct cliffs *cliffs);
void size_curves_free(struct size_curves *curves);
