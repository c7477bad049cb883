/*
 * Whose delay: the arithmetic on the kernel's timestamps. The network's part of a round trip is the
 * time from a packet's departure to the echo's arrival, less the time for which the receiver held
 * that packet. Each of the two is a difference on one host's clock.
 */
#pragma once

#include "common/tally.h"

/* The kernel stamps by the wall clock, which may be stepped. This notices. Starts zeroed. */
struct wall_clock {
	bool known;
	int64_t least, most; /* what it can be ahead of the monotonic clock */
	uint64_t doubted;    /* until then a stamp may be from before a step */
};

/* Takes a reading @wall, made between two of the monotonic clock. Returns whether stamps hold. */
bool wall_clock_check(struct wall_clock *clock, uint64_t before, uint64_t wall, uint64_t after);

/* The time now, or 0 while it cannot be compared with a stamp. */
uint64_t wall_clock_read(struct wall_clock *clock);

#define DEPARTURES 64

/* The latest sends that the kernel has stamped. Starts zeroed. */
struct departures {
	uint64_t count;
	struct departure {
		uint32_t key; /* the kernel's: it counts UDP's stamped sends, and TCP's bytes */
		bool asks;    /* for an echo... */
		uint64_t sequence;     /* ...of this message */
		uint64_t queued, sent; /* when it entered the port's queue, and when it left that */
	} ring[DEPARTURES];
};

/* Each device that a packet passes may stamp it again. The first is the one that counts. */
void departures_queued(struct departures *departures, uint32_t key, uint64_t time);
void departures_sent(struct departures *departures, uint32_t key, uint64_t time);

/* Names the request that was sent a moment ago, at @since. False if it has not left yet. */
bool departures_asked(struct departures *departures, uint64_t sequence, uint64_t since);

/* What is known of an echo. A time is 0 if it is not. */
struct echo_stamps {
	uint64_t held;    /* by the receiver: since the last that it had read arrived */
	uint64_t beyond;  /* how many bytes of a stream that was after the request's header */
	uint64_t arrived; /* at the sender */
	uint64_t reached; /* when @held began, on the receiver's clock */
};

/* Fills in the parts of @trip, whose total is set, or leaves them 0. */
void round_trip_split(struct round_trip *trip, const struct departures *departures,
		      uint64_t sequence, const struct echo_stamps *echo);
