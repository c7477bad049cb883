/* A worker: the process that runs one end of a path, or many, at the daemon's word. */
#pragma once

#include "transports/burst.h"

/* @offered has NULL for the transports of other programs. These return the exit status. */
int worker_main(const struct burst_ops *const offered[TRANSPORT_COUNT]);
int shared_worker_main(const struct burst_ops *const offered[TRANSPORT_COUNT]);

/* What the ends in one process have in common. */
struct worker_process {
	const struct burst_ops *const *offered;
	cpu_set_t inherited;
	bool shared;
};

int worker_init(struct worker_process *process);

/* Is the control thread of one end, until the daemon shuts @control down. Closes @scoreboard. */
int worker_serve(const struct worker_process *process, int control, int scoreboard);
