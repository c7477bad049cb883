/* A trial as it is kept and shown: its evidence and judgement in JSON. */
#pragma once

#include "daemon/sweeps/evidence.h"

json_object *record_trial(const struct evidence *evidence);

/*
 * A trial that gave no number. @declined: a peer's daemon took no part, so the failure says nothing
 * of the link.
 */
json_object *record_failure(const char *cause, bool declined);
