/*
 * The measures of a path, port or core over time. They are kept in blocks of 60 steps, whose length
 * depends on the block's tier. Blocks never replace each other: those that overlap add up, so that
 * neither a restart nor a clock that steps back can overwrite anything.
 */
#pragma once

#include "common/clock.h"
#include "common/list.h"
#include "common/text.h"

/* The store holds the numbers of kinds, measures and tiers: add to the end of each enum. */
enum timeseries_kind { TIMESERIES_PATH, TIMESERIES_PORT, TIMESERIES_CORE };

enum path_measure {
	PATH_THROUGHPUT,
	PATH_LOSS,
	PATH_RTT,
	PATH_NETWORK_RTT,
	PATH_HOST_DELAY,
	PATH_RETRANSMITS,
	PATH_MEASURES
};

enum port_measure {
	MEASURE_RX,
	MEASURE_TX,
	MEASURE_DAMAGED_FRAMES,
	MEASURE_DISCARDS,
	MEASURE_PAUSE_FRAMES,
	MEASURE_LINK_DOWNS,
	MEASURE_PRE_FEC,
	MEASURE_RX_POWER,
	MEASURE_TEMPERATURE,
	PORT_MEASURES
};

enum core_measure { CORE_BUSY, CORE_FOREIGN, CORE_MEASURES };

#define MAX_MEASURES PORT_MEASURES

struct timeseries_measure {
	const char *name; /* NULL beyond the last of a kind */
	bool lowest_is_worst;
	bool always_shown; /* even where it has no value */
	double floor;      /* the lowest value that can be kept */
};

extern const struct timeseries_measure timeseries_measures[][MAX_MEASURES];

struct timeseries_key {
	enum timeseries_kind kind;
	const char *name;  /* of the path or device, or the number of the CPU */
	const char *scope; /* the path's peer or the device's namespace; "" for none */
};

/* One measure over one interval. With a @weight of 0 it was not measured. */
struct observation {
	double mean, worst;
	double weight; /* what the mean is over: messages, echoes or seconds */
};

/* A single value; NAN is none. */
struct observation observation_of(double value, double weight);

void observation_merge(struct observation *sum, const struct observation *more,
		       const struct timeseries_measure *measure);

enum tier {
	TIER_SECONDS,
	TIER_MINUTES,
	TIER_FIVE_MINUTES,
	TIER_INCIDENTS, /* seconds around the start of an incident, which outlast the others */
	TIER_COUNT
};

#define BLOCK_STEPS 60

uint64_t tier_step(enum tier tier);

static inline uint64_t tier_span(enum tier tier)
{
	return BLOCK_STEPS * tier_step(tier);
}

struct block {
	enum timeseries_kind kind;
	enum tier tier;
	uint64_t start; /* wall clock; a multiple of the tier's span */
	uint32_t tag;   /* tells a block from others with its start */
	struct packed_observation *column[MAX_MEASURES]; /* NULL until the measure has a value */
};

struct blocks {
	size_t count;
	struct block *item;
};

/* Each of the three numbers is rounded by at most 0.25%. */
void block_add(struct block *block, size_t measure, size_t step, const struct observation *more);
struct observation block_get(const struct block *block, size_t measure, size_t step);
bool block_has_step(const struct block *block, size_t step);

struct block block_copy(const struct block *block);
void block_free(struct block *block);
void blocks_free(struct blocks *blocks);

/* Only the steps: 6 bytes for each step of each measure that has a value, and 3 more. */
void block_encode(const struct block *block, struct text *bytes);
bool block_decode(struct block *block, const uint8_t *bytes, size_t length);
