/* What tells a cell from others, in this sweep and in any other. */
#pragma once

#include "daemon/sweeps/sweep.h"

/* Of cell number @index among the @count that run together: see struct planned_cell. */
json_object *identity_of(const struct planned_cell *company, size_t count, size_t index,
			 bool search);

/* Checks a cell from a file, and names it if it has no name. */
int identity_complete(json_object *cell, struct error *error);
