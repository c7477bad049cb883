/* Turns a request into a sweep whose cells are yet to be measured. */
#pragma once

#include "daemon/sweeps/sweep.h"

/* NULL if the request is refused; @error then blames a field wherever one is at fault. */
struct live_sweep *plan_sweep(json_object *body, const struct config *config, struct error *error);
