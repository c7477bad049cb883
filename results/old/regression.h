/*
 * A cell's standing regression: what begins it, and what ends it. Pure functions of an object that
 * is NULL while there is none, and has these members:
 *
 *   first_sweep, since            the sweep that found it
 *   sweep, time, name, imported   the last that did, with its "verdict", "comparison" and "sample"
 *   terms                         what the cell must meet again: the "limits" by measure, which a
 *                                 "tolerance" and a sweep "found_by" gave; and a "min_throughput",
 *                                 with the sweep that it is "required_by"
 */
#pragma once

#include "daemon/sweeps/sweep.h"

/* Takes a cell's result, which must have a verdict. */
void old_regression_update(json_object **regression, const struct live_sweep *sweep,
			   json_object *result);

/* The measures in which the sample of @hearing looks worse, and is known to be. */
unsigned int old_regression_lasting(json_object *regression, const struct hearing *hearing);

/* Whether @sample fails its terms. */
bool old_regression_includes(json_object *regression, json_object *sample);

/*
 * Judges its last sample again, after a pin has changed the @baseline. If the pin has @accepted a
 * level, only a further fall from that one remains a regression.
 */
void old_regression_rebase(json_object **regression, json_object *baseline,
			   json_object *circumstances, bool accepted);

/* Adds the members that the API shows. */
void old_regression_show(json_object *regression, json_object *entry);
