#include "transports/stamps.h"

#include "common/clock.h"
#include "transports/echo.h"

/* The two clocks are rounded apart. */
#define CLOCK_TOLERANCE ((int64_t)MICROSECOND)

/* A byte between two sends that were stamped this close together has left with the first. */
#define SAME_BURST (250 * MICROSECOND)

/* Slewing moves both clocks alike, so only a step changes the distance between them. */
bool wall_clock_check(struct wall_clock *clock, uint64_t before, uint64_t wall, uint64_t after)
{
	int64_t least = (int64_t)(wall - after) - CLOCK_TOLERANCE;
	int64_t most = (int64_t)(wall - before) + CLOCK_TOLERANCE;

	if (clock->known && least <= clock->most && most >= clock->least) {
		clock->least = MAX(clock->least, least);
		clock->most = MIN(clock->most, most);
	} else {
		*clock = (struct wall_clock){ true, least, most,
					      clock->known ? after + ECHO_PATIENCE : 0 };
	}
	return after >= clock->doubted;
}

uint64_t wall_clock_read(struct wall_clock *clock)
{
	uint64_t before = clock_now(), wall = clock_read(CLOCK_REALTIME);

	return wall_clock_check(clock, before, wall, clock_now()) ? wall : 0;
}

static uint64_t oldest(const struct departures *departures)
{
	return departures->count - MIN(departures->count, DEPARTURES);
}

static struct departure *with_key(struct departures *departures, uint32_t key)
{
	for (uint64_t i = departures->count; i-- > oldest(departures);)
		if (departures->ring[i % DEPARTURES].key == key)
			return &departures->ring[i % DEPARTURES];
	return NULL;
}

void departures_queued(struct departures *departures, uint32_t key, uint64_t time)
{
	if (!with_key(departures, key))
		departures->ring[departures->count++ % DEPARTURES] =
			(struct departure){ .key = key, .queued = time };
}

void departures_sent(struct departures *departures, uint32_t key, uint64_t time)
{
	struct departure *departure = with_key(departures, key);

	if (departure && !departure->sent)
		departure->sent = time;
}

bool departures_asked(struct departures *departures, uint64_t sequence, uint64_t since)
{
	struct departure *last = &departures->ring[(departures->count - 1) % DEPARTURES];

	if (!since || last->queued < since)
		return false;
	last->asks = true;
	last->sequence = sequence;
	return true;
}

/* The send with which the byte @beyond those of send number @first left; NULL if that is unsure. */
static const struct departure *carrier(const struct departures *departures, uint64_t first,
				       uint64_t beyond)
{
	const struct departure *request = &departures->ring[first % DEPARTURES], *before = request;

	for (uint64_t i = first; i < departures->count; i++) {
		const struct departure *departure = &departures->ring[i % DEPARTURES];
		uint32_t distance = departure->key - request->key;

		if (distance == beyond)
			return departure;
		if (distance > beyond)
			return departure->queued - before->queued <= SAME_BURST ? before : NULL;
		before = departure;
	}
	return NULL;
}

static void split_from(struct round_trip *trip, const struct departure *request,
		       const struct departure *timed, const struct echo_stamps *echo)
{
	uint64_t whole = echo->arrived - request->queued, away = echo->arrived - timed->queued;

	/* A stamp that is missing or out of order makes one of these wrap around. */
	if (whole > trip->total || away > whole || !echo->held || echo->held >= away)
		return;
	trip->network = away - echo->held;
	trip->far = whole - trip->network;
	if (echo->reached)
		trip->outward = (int64_t)(echo->reached - timed->queued);
	if (timed->sent > timed->queued)
		trip->queued = MIN(timed->sent - timed->queued, trip->network);
}

void round_trip_split(struct round_trip *trip, const struct departures *departures,
		      uint64_t sequence, const struct echo_stamps *echo)
{
	for (uint64_t i = departures->count; i-- > oldest(departures);) {
		const struct departure *request = &departures->ring[i % DEPARTURES], *timed;

		if (!request->asks || request->sequence != sequence)
			continue;
		timed = carrier(departures, i, echo->beyond);
		if (timed)
			split_from(trip, request, timed, echo);
		return;
	}
}
