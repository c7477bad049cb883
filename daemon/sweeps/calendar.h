/* When a configured sweep is due. Pure functions of wall-clock times. */
#pragma once

#include "config/config.h"

/* The first of its moments that is later than @after; NEVER if it has none. */
uint64_t calendar_next(const struct schedule_config *schedule, const char *host, uint64_t after);

/* Likewise for a daemon that starts at @now, which may make up for one missed since @fired. */
uint64_t calendar_resume(const struct schedule_config *schedule, const char *host, uint64_t fired,
			 uint64_t now);
