/* A trial as it is kept and shown: its evidence and judgement in JSON. */
#pragma once

#include "daemon/sweeps/evidence.h"

json_object *record_trial(const struct evidence *evidence);

/* A trial that gave no number. */
json_object *record_failure(const char *cause);
