/* A sweep as the API shows it. */
#pragma once

#include "daemon/sweeps/sweep.h"
#include "exporters/reply.h"

/* What a list shows of it. */
json_object *sweep_heading(const struct sweep *sweep);

/* All of it, as it stands now, however long the client takes to read it. */
struct producer *sweep_json_producer(struct sweep *sweep);
