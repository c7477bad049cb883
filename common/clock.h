/* Time, in nanoseconds. Only timestamps for people come from the wall clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* What turns a monotonic time into one of the wall clock. */
static inline uint64_t clock_wall_offset(void)
{
	return clock_read(CLOCK_REALTIME) - clock_now();
}

static inline double clock_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
	return (struct timespec){ (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };
}

/* What is left from now until @deadline. */
static inline struct timespec clock_until(uint64_t deadline)
{
	uint64_t now = clock_now();

	return clock_timespec(deadline > now ? deadline - now : 0);
}
