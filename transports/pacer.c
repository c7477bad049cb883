#include "transports/pacer.h"

#include "common/clock.h"
#include "common/counter.h"

/* A wake-up costs more than the messages do, so a sleeping sender gathers some. */
#define SLEEPING_GATHER (10 * MILLISECOND)
#define SLEEPING_GATHER_BYTES (64 * KIB)

/* A byte stream's window bounds what it has in flight, so it may gather more bytes for so long. */
#define STREAM_GATHER MILLISECOND

/* A spinning one gathers only enough to share the cost of a system call. */
#define SPINNING_GATHER (50 * MICROSECOND)

#define LEAST_SLACK MILLISECOND

typedef unsigned __int128 wide;

static wide scaled_time_of(const struct pacer *pacer, uint64_t bytes)
{
	return (wide)bytes * 8 * SECOND * pacer->parts;
}

static uint64_t time_of(const struct pacer *pacer, uint64_t bytes)
{
	return (uint64_t)(scaled_time_of(pacer, bytes) / pacer->rate);
}

static uint64_t bytes_in(const struct pacer *pacer, uint64_t time)
{
	return (uint64_t)((wide)time * pacer->rate / scaled_time_of(pacer, 1));
}

uint64_t pacer_interval(const struct pacer *pacer)
{
	return pacer->rate == RATE_MAX ? 0 : time_of(pacer, pacer->quantum);
}

static uint64_t gather(const struct pacer *pacer, uint64_t time)
{
	return clamp_u64(bytes_in(pacer, time), 1, SLEEPING_GATHER_BYTES);
}

static uint64_t choose_quantum(const struct pacer *pacer, uint64_t size, struct pacing pacing)
{
	uint64_t gathered =
		pacing.spin ? bytes_in(pacer, SPINNING_GATHER) : gather(pacer, SLEEPING_GATHER);

	if (!pacing.spin && pacing.piece_time &&
	    bytes_in(pacer, STREAM_GATHER) > SLEEPING_GATHER_BYTES)
		return bytes_in(pacer, STREAM_GATHER);
	if (pacing.train)
		gathered = MIN(gathered, pacing.train * size);
	if (size <= gathered)
		return gathered - gathered % size;
	if (!pacing.piece_time)
		return size;
	return MIN(size, MAX(gathered, gather(pacer, pacing.piece_time)));
}

void pacer_init(struct pacer *pacer, const struct settings *settings, struct pacing pacing,
		uint64_t now)
{
	*pacer = (struct pacer){
		.rate = settings->rate * MAX(pacing.flows, 1),
		.parts = pacing.flows ? settings_flows(settings) : settings->streams,
		.quantum = UINT64_MAX,
		.due = now,
	};
	if (pacer->rate == RATE_MAX)
		return;
	pacer->quantum = choose_quantum(pacer, settings->size, pacing);
	pacer->slack =
		clamp_u64(time_of(pacer, SLEEPING_GATHER_BYTES), LEAST_SLACK, SLEEPING_GATHER);
	pacer->slack = MAX(pacer->slack, pacer_interval(pacer));
}

void pacer_grant(struct pacer *pacer, uint64_t now)
{
	wide scaled;

	pacer->credit = pacer->quantum;
	if (pacer->rate == RATE_MAX)
		return;
	if (now - pacer->due > pacer->slack) {
		if (pacer->behind && !pacer->blocked)
			counter_add(pacer->behind, now - pacer->slack - pacer->due);
		pacer->due = now - pacer->slack;
	}
	pacer->blocked = false;
	scaled = scaled_time_of(pacer, pacer->quantum) + pacer->remainder;
	pacer->due += (uint64_t)(scaled / pacer->rate);
	pacer->remainder = (uint64_t)(scaled % pacer->rate);
}
