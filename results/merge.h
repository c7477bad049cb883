/* Joins the shards of a sweep into one sweep. */
#pragma once

#include "results/sweep.h"

/* On success it has taken the cells out of the @count @shards, which must be at least one. */
int merge_shards(struct sweep *shards, size_t count, struct sweep *merged, struct error *error);
