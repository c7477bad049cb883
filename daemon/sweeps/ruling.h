/* Gives the cells of a sweep their verdicts, in order. The caller brings baselines and reruns. */
#pragma once

#include "daemon/sweeps/sweep.h"

struct hearing ruling_open(const struct live_sweep *sweep, json_object *cell);

/* @cell is the first that has no verdict yet, and gets it too. Frees @hearing. */
void ruling_close(struct live_sweep *sweep, json_object *cell, struct hearing *hearing);
