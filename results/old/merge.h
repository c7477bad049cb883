/* Joins the shards of a sweep, as the API gives them, into one sweep. A pure function. */
#pragma once

#include "common/json.h"

/* What is lacking is listed under "missing_shards". NULL if they do not belong together. */
json_object *old_merge_shards(json_object *sweeps, struct error *error);
