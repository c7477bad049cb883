/*
 * How far a probe to RoCE's port may go. The far adapter would count it as a malformed packet, and
 * answer nothing. So each TTL is first tried by a scout, a probe to a closed port, which the far
 * kernel does answer. That rests on all routes between two hosts being of one length.
 */
#pragma once

#include "common/clock.h"

/* Starts zeroed. */
struct reach {
	unsigned int cleared;  /* the highest TTL with which a scout has expired at a switch */
	unsigned int distance; /* the lowest with which one has arrived; 0 if none has */
	uint64_t until;
};

enum reach_step { REACH_PROBE, REACH_SCOUT, REACH_ARRIVED };

/* Routes may grow or shrink, so the last switch and the receiver are sought anew so often. */
#define REACH_LIFE MINUTE

static inline enum reach_step reach_step(struct reach *reach, unsigned int ttl, uint64_t now)
{
	if (ttl == 1 && now >= reach->until)
		*reach = (struct reach){ reach->cleared - (reach->cleared > 0), 0,
					 now + REACH_LIFE };
	if (reach->distance && ttl >= reach->distance)
		return REACH_ARRIVED;
	return ttl <= reach->cleared ? REACH_PROBE : REACH_SCOUT;
}

static inline void reach_expired(struct reach *reach, unsigned int ttl)
{
	reach->cleared = MAX(reach->cleared, ttl);
	if (reach->distance <= ttl)
		reach->distance = 0;
}

static inline void reach_arrived(struct reach *reach, unsigned int ttl)
{
	reach->cleared = MIN(reach->cleared, ttl - 1);
	if (!reach->distance || ttl < reach->distance)
		reach->distance = ttl;
}
