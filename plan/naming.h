/* The identity of a planned cell. */
#pragma once

#include "plan/plan.h"

/* Of number @index among the @count cells that run together. */
struct identity planned_identity(const struct planned_cell *group, size_t count, size_t index,
				 bool search);
