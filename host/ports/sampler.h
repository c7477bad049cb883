/* The probe's sources. Each is read by a thread of its own, so one that hangs holds up no other. */
#pragma once

#include "common/end_messages.h"
#include "host/ports/board.h"

void sampler_sample(const char *sysfs, const struct probe_request *request,
		    struct probe_board *board);
