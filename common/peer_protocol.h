/* What two daemons must agree on. docs/architecture.md describes their conversation. */
#pragma once

#include "common/clock.h"

/* Raised only by a change that an older daemon would get wrong. Unknown fields are disregarded. */
#define PEER_PROTOCOL 1

#define ENDS_ROUTE "/api/v1/ends/"
#define LOCKS_ROUTE "/api/v1/locks/"

/* Every request is answered within the first, done or not, and given up after the second. */
#define PEER_ANSWER_TIME SECOND
#define PEER_TIMEOUT (5 * SECOND)

/* Of an end and of a lock. Any request about it renews it. */
#define LEASE (8 * SECOND)
#define RENEWAL (1500 * MILLISECOND)

/* Why warm traffic must not flow. */
enum rest { REST_NONE, REST_SWEEP, REST_PAUSE };

static inline const char *rest_name(enum rest rest)
{
	return (const char *const[]){ "", "sweep", "pause" }[rest];
}
