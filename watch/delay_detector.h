/*
 * Judges delays against their usual level. It counts how many are too long, and not by how much, so
 * that a few long ones prove nothing.
 */
#pragma once

#include "watch/episode.h"

#define DELAYS_IN_BLOCK 64

/* In seconds, and NAN until they are learnt. */
struct delay_level {
	double median, spread;
};

struct delay_rule {
	double least_rise; /* seconds */
	double share;      /* it is trouble if more than this share of them are too long */
	double proof;      /* how many too long, beyond that share */
};

/* Starts zeroed. */
struct delay_detector {
	struct episode episode;
	unsigned int count;
	uint64_t span;
	double block[DELAYS_IN_BLOCK];
};

/* The delays of one interval, in seconds. */
struct delay_batch {
	uint64_t from, to;
	unsigned int count;
	const double *value;
};

void delay_detector_add(struct delay_detector *detector, struct delay_level *level,
			const struct delay_rule *rule, const struct delay_batch *delays);

/* How much longer than usual a delay must be to count as too long. */
double delay_rise(const struct delay_level *level, const struct delay_rule *rule);

/* Makes @delay usual, with room for one that varies. */
void delay_level_accept(struct delay_level *level, double delay);
