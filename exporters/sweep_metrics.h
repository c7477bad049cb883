/* The metrics of sweeps, schedules and the store. */
#pragma once

#include "daemon/daemon.h"
#include "exporters/exposition.h"

void expose_sweeps(struct exposition *out, const struct daemon *daemon);
