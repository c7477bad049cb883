/* What a runner tells an end at each step. */
#pragma once

#include "daemon/paths/runner.h"

static inline bool op_introduces(enum op op)
{
	return op == OP_CONNECT || op == OP_TICK;
}

json_object *request_for_end(const struct runner *runner, enum role role, enum op op);
