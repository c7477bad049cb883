/* The probe's sources. Each is read by a thread of its own, so one that hangs holds up no other. */
#pragma once

#include "host/ports/board.h"

/*
 * @request has "devices" (names), "patterns" (globs of netdevs and RDMA devices), "module_ns" (how
 * often modules are read; absent for never), "hush" (not just now) and "thorough" (wait for them).
 */
void sampler_sample(const char *sysfs, json_object *request, struct probe_board *board);
