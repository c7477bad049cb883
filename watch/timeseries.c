#include "watch/timeseries.h"

#include <endian.h>
#include <float.h>
#include <math.h>

const struct timeseries_measure timeseries_measures[][MAX_MEASURES] = {
	[TIMESERIES_PATH] = {
		[PATH_THROUGHPUT] = { "throughput_bps", .lowest_is_worst = true, .always_shown = true },
		[PATH_LOSS] = { "loss_ratio", .always_shown = true },
		[PATH_RTT] = { "rtt_seconds", .always_shown = true },
		[PATH_NETWORK_RTT] = { .name = "network_rtt_seconds" },
		[PATH_HOST_DELAY] = { .name = "host_delay_seconds" },
		[PATH_RETRANSMITS] = { .name = "retransmit_ratio" },
	},
	[TIMESERIES_PORT] = {
		[MEASURE_RX] = { .name = "rx_bps" },
		[MEASURE_TX] = { .name = "tx_bps" },
		[MEASURE_DAMAGED_FRAMES] = { .name = "damaged_frames_per_second" },
		[MEASURE_DISCARDS] = { .name = "discards_per_second" },
		[MEASURE_PAUSE_FRAMES] = { .name = "pause_frames_per_second" },
		[MEASURE_LINK_DOWNS] = { .name = "link_downs_per_second" },
		[MEASURE_PRE_FEC] = { .name = "pre_fec_error_ratio" },
		[MEASURE_RX_POWER] = { "rx_power_watts", .lowest_is_worst = true },
		[MEASURE_TEMPERATURE] = { "module_temperature_celsius", .floor = -64 },
	},
	[TIMESERIES_CORE] = {
		[CORE_BUSY] = { "busy_ratio", .always_shown = true },
		[CORE_FOREIGN] = { "foreign_ratio", .always_shown = true },
	},
};

struct observation observation_of(double value, double weight)
{
	return (struct observation){ value, value, isnan(value) ? 0 : weight };
}

void observation_merge(struct observation *sum, const struct observation *more,
		       const struct timeseries_measure *measure)
{
	if (!more->weight)
		return;
	if (!sum->weight) {
		*sum = *more;
		return;
	}
	sum->weight += more->weight;
	sum->mean += (more->mean - sum->mean) * more->weight / sum->weight;
	sum->worst = measure->lowest_is_worst ? MIN(sum->worst, more->worst)
					      : MAX(sum->worst, more->worst);
}

uint64_t tier_step(enum tier tier)
{
	static const uint64_t steps[TIER_COUNT] = { SECOND, MINUTE, 5 * MINUTE, SECOND };

	return steps[tier];
}

/*
 * A number in 16 bits: 0, or a mantissa from 200 to 1999 times a power of ten. That spans 2e-20 to
 * 2e16, and round figures such as 10 Mbit/s and 1% stay round.
 */
#define LEAST_MANTISSA 200
#define MANTISSAS 1800

static const double decades[UINT16_MAX / MANTISSAS + 1] = {
	1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10,
	1e-9,  1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,
	1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,
};

/* Little-endian. */
struct packed_observation {
	uint16_t mean, worst, weight;
};

static uint16_t pack(double value)
{
	double scaled = value / (LEAST_MANTISSA * decades[0]), code;
	size_t decade;

	if (!(scaled >= 1))
		return 0;
	decade = MIN((size_t)fmin(log10(scaled), DBL_MAX_10_EXP), ARRAY_SIZE(decades) - 1);
	code = 1 + (double)decade * MANTISSAS + round(value / decades[decade]) - LEAST_MANTISSA;
	return htole16((uint16_t)fmin(code, UINT16_MAX));
}

static double unpack(uint16_t packed)
{
	unsigned int code = le16toh(packed) - 1U, decade = code / MANTISSAS;

	return packed ? (LEAST_MANTISSA + code % MANTISSAS) * decades[decade] : 0;
}

struct observation block_get(const struct block *block, size_t measure, size_t step)
{
	const struct packed_observation *column = block->column[measure];
	double floor = timeseries_measures[block->kind][measure].floor;

	if (!column || !column[step].weight)
		return (struct observation){ 0 };
	return (struct observation){ floor + unpack(column[step].mean),
				     floor + unpack(column[step].worst),
				     unpack(column[step].weight) };
}

static struct packed_observation *provide_column(struct block *block, size_t measure)
{
	if (!block->column[measure])
		block->column[measure] =
			must_calloc(BLOCK_STEPS, sizeof(struct packed_observation));
	return block->column[measure];
}

void block_add(struct block *block, size_t measure, size_t step, const struct observation *more)
{
	const struct timeseries_measure *facts = &timeseries_measures[block->kind][measure];
	struct observation sum = block_get(block, measure, step);

	if (!more->weight)
		return;
	observation_merge(&sum, more, facts);
	provide_column(block, measure)[step] =
		(struct packed_observation){ pack(sum.mean - facts->floor),
					     pack(sum.worst - facts->floor), pack(sum.weight) };
}

bool block_has_step(const struct block *block, size_t step)
{
	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		if (block->column[measure] && block->column[measure][step].weight)
			return true;
	return false;
}

struct block block_copy(const struct block *block)
{
	struct block copy = { block->kind, block->tier, block->start, block->tag, { 0 } };

	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		if (block->column[measure])
			memcpy(provide_column(&copy, measure), block->column[measure],
			       BLOCK_STEPS * sizeof(struct packed_observation));
	return copy;
}

void block_free(struct block *block)
{
	for (size_t measure = 0; measure < MAX_MEASURES; measure++) {
		free(block->column[measure]);
		block->column[measure] = NULL;
	}
}

void blocks_free(struct blocks *blocks)
{
	list_release(blocks, block_free);
}

/* The number of steps up to the last with a value, and a bit for each column that follows. */
#define HEADER_SIZE 3

void block_encode(const struct block *block, struct text *bytes)
{
	unsigned int steps = BLOCK_STEPS, present = 0;

	while (steps && !block_has_step(block, steps - 1))
		steps--;
	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		present |= block->column[measure] ? 1U << measure : 0;
	text_add_bytes(bytes, (uint8_t[]){ steps, present & UINT8_MAX, present >> 8 }, HEADER_SIZE);
	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		if (block->column[measure])
			text_add_bytes(bytes, block->column[measure],
				       steps * sizeof(struct packed_observation));
}

bool block_decode(struct block *block, const uint8_t *bytes, size_t length)
{
	unsigned int present;
	size_t column_size;

	if (length < HEADER_SIZE || bytes[0] > BLOCK_STEPS)
		return false;
	column_size = bytes[0] * sizeof(struct packed_observation);
	present = bytes[1] | (unsigned int)bytes[2] << 8;
	if (length != HEADER_SIZE + column_size * (size_t)__builtin_popcount(present))
		return false;
	bytes += HEADER_SIZE;
	for (size_t measure = 0; measure < MAX_MEASURES; measure++) {
		if (!(present >> measure & 1))
			continue;
		memcpy(provide_column(block, measure), bytes, column_size);
		bytes += column_size;
	}
	return true;
}
