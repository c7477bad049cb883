/* Finds the steps in a series of finite numbers. A pure function. */
#pragma once

#include "common/json.h"

/* [{"index", "before", "after"}]: the first point of each new level, and the medians around it. */
json_object *changes_find(const double *values, size_t count);
