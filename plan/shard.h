/* Splits a sweep so that every host arrives at the same parts, without a word between them. */
#pragma once

#include "plan/plan.h"

/* Leaves only the cells of shard @index, from 1, of @count. Their times are about equal. */
void shard_select(struct plan *plan, struct sweep *sweep, uint64_t index, uint64_t count);
