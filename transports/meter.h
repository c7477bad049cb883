/*
 * Useful time: that of the polls which moved something. A spinning core is always busy, and this
 * tells how near it is to its limit. Under load the clock is read only once in several polls, and
 * @now doubles as the thread's idea of the time.
 */
#pragma once

#include "common/clock.h"
#include "common/tally.h"

#define METER_POLLS 16
#define METER_BYTES (32 * KIB)

struct meter {
	uint64_t *useful;
	uint64_t now;
	uint64_t polls, bytes; /* that moved something since @now was read */
	bool idle;
};

/* After a sleep, and at the start. */
static inline void meter_resume(struct meter *meter)
{
	meter->now = clock_now();
	meter->idle = true;
}

/* Ends a poll that moved @bytes. Returns whether it read the clock. */
static inline bool meter_poll(struct meter *meter, uint64_t bytes)
{
	uint64_t before = meter->now;

	meter->polls += bytes > 0;
	meter->bytes += bytes;
	if (bytes && !meter->idle && meter->polls < METER_POLLS && meter->bytes < METER_BYTES)
		return false;
	meter->now = clock_now();
	if (meter->polls)
		counter_add(meter->useful, meter->now - before);
	meter->polls = meter->bytes = 0;
	meter->idle = !bytes;
	return true;
}
