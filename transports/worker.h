/* A worker: the process that runs one end of a path, at the daemon's word. */
#pragma once

#include "transports/burst.h"

/* @offered has NULL for the transports of other programs. Returns the exit status. */
int worker_main(const struct burst_ops *const offered[TRANSPORT_COUNT]);
