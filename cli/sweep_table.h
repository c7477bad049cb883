/* A sweep, as the API gives it, for people to read. */
#pragma once

#include "common/json.h"

void sweep_print(json_object *sweep);
