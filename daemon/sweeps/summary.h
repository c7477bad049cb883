/* What a cell's trials come to together. A pure function of their records. */
#pragma once

#include "common/json.h"

/* Adds to @cell its status, flags, notes, measures and the rest that follows from @trials. */
void summarise(json_object *cell, json_object *trials);
