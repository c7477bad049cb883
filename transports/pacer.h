/*
 * Spreads one stream's bytes evenly over time, a quantum at a time. It makes up for the lateness of
 * an ordinary wake-up, so that the rate is exact, but never for a stall, so that it cannot burst.
 */
#pragma once

#include "common/settings.h"

struct pacer {
	uint64_t rate; /* or RATE_MAX; the stream's is this divided by @parts */
	uint64_t parts;
	uint64_t quantum;   /* bytes */
	uint64_t slack;     /* the lateness that is made up for */
	uint64_t due;       /* when the next quantum is */
	uint64_t remainder; /* of @due, in nanoseconds divided by @rate */
	uint64_t credit;    /* bytes granted and not yet sent */
	bool blocked;       /* set by the sender: some of those found no room */
	uint64_t *behind;   /* optional: counts the time given up for any other reason */
};

struct pacing {
	bool spin;
	/* A message that takes longer than this goes out in pieces. 0 if it cannot be cut. */
	uint64_t piece_time;
	unsigned int train; /* the most messages in a quantum; 0 for any number */
	unsigned int flows; /* the stream's, of all that share the rate; 0 for an equal part */
};

void pacer_init(struct pacer *pacer, const struct settings *settings, struct pacing pacing,
		uint64_t now);
void pacer_grant(struct pacer *pacer, uint64_t now);

/* The time between two quanta; 0 at full rate. */
uint64_t pacer_interval(const struct pacer *pacer);

/* The bytes that may be sent at @now. If none, the next are due at pacer->due. */
static inline uint64_t pacer_credit(struct pacer *pacer, uint64_t now)
{
	if (!pacer->credit && now >= pacer->due)
		pacer_grant(pacer, now);
	return pacer->credit;
}

static inline void pacer_spend(struct pacer *pacer, uint64_t bytes)
{
	pacer->credit -= bytes;
}
