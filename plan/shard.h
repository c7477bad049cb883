/* Splits a sweep so that every host arrives at the same parts, without a word between them. */
#pragma once

#include "daemon/sweeps/sweep.h"

/* Of one trial of the cells that begin with @cell. From the request alone, never from the host. */
uint64_t trial_estimate(const struct live_sweep *sweep, const struct planned_cell *cell);

/* Drops the cells of all shards but number @index, from 1, of @count. */
void shard_select(struct live_sweep *sweep, uint64_t index, uint64_t count);
