/* Finds where throughput falls as messages grow. */
#pragma once

#include "common/json.h"

/* Starts zeroed. Cells that differ only in size are the rungs of one ladder. */
struct ladders {
	size_t count;
	struct old_rung *rungs;
};

void ladders_add(struct ladders *ladders, json_object *cell, json_object *sample);

/* [{"path", "cell", "from_size", "to_size", "drop_ratio", "recovered_size"}] */
json_object *ladders_find_cliffs(struct ladders *ladders);

void ladders_free(struct ladders *ladders);
