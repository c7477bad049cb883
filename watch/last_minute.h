/* A ratio of counts over the last minute. */
#pragma once

#include "watch/path_interval.h"

#define MINUTE_SLOTS 60

/* Starts zeroed. */
struct last_minute {
	struct minute_slot {
		uint32_t second;
		float events, total;
	} slot[MINUTE_SLOTS];
};

void last_minute_add(struct last_minute *minute, const struct counted *counted, uint64_t now);

/* NAN if nothing was counted. */
double last_minute_ratio(const struct last_minute *minute, uint64_t now);
