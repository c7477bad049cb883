/* What a runner tells an end at each step. */
#pragma once

#include "daemon/paths/runner.h"

json_object *request_for_end(const struct runner *runner, enum role role, enum op op);

/*
 * All that a receiver is told of the traffic, which is all that a peer may tell it: no address, no
 * device and no CPU.
 */
void orders_copy(json_object *target, json_object *source);
