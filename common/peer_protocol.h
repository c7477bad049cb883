/* What two daemons must agree on. docs/architecture.md describes their conversation. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* Raised only by a change that an older daemon would get wrong. Unknown fields are disregarded. */
#define PEER_PROTOCOL 1

#define ENDS_ROUTE "/api/v1/ends/"
#define LOCKS_ROUTE "/api/v1/locks/"
#define TRIALS_ROUTE "/api/v1/trials/"

/* Every request is answered within the first, done or not, and given up after the second. */
#define PEER_ANSWER_TIME SECOND
#define PEER_TIMEOUT (5 * SECOND)

/* Of an end, a lock and a trial. Any request about it renews it. */
#define LEASE (8 * SECOND)
#define RENEWAL (1500 * MILLISECOND)

/* How soon a sender that was told to rest asks again. */
#define PEER_POLL SECOND

/*
 * Why warm traffic must not flow. Only a peer gives the last two: its reload has changed what it
 * serves, or its daemon stops. A reason that a sender does not know counts as a sweep.
 */
enum rest { REST_NONE, REST_SWEEP, REST_PAUSE, REST_RELOAD, REST_STOP };

static inline const char *rest_name(enum rest rest)
{
	return (const char *const[]){ "", "sweep", "pause", "reload", "stop" }[rest];
}

static inline const char *rest_cause(enum rest rest)
{
	return (const char *const[]){ "", "a sweep has the host", "the host is paused",
				      "a reload changed what it serves", "its daemon stops" }[rest];
}

static inline bool rest_is_leaving(enum rest rest)
{
	return rest == REST_RELOAD || rest == REST_STOP;
}
