/* What a runner tells an end at each step. */
#pragma once

#include "daemon/paths/runner.h"

json_object *request_for_end(const struct runner *runner, enum role role, enum op op);
