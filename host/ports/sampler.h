/*
 * The probe's sources. They are read in turn, but each by a thread of its own, so that one that
 * hangs holds up the others only briefly.
 */
#pragma once

#include "common/end_messages.h"
#include "host/ports/board.h"

/* The settings that were asked for go into the object @settings, by device. */
void sampler_sample(const char *sysfs, const struct probe_request *request,
		    struct probe_board *board, json_object *settings);
