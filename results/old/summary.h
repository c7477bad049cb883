/* What a cell's trials come to together. A pure function of their records. */
#pragma once

#include "common/json.h"

/*
 * Adds to @cell, which has its "trials", the status, flags, notes and measures that follow from
 * them, and the verdict in @outcome, which may be NULL.
 */
void summarise(json_object *cell, json_object *outcome);
