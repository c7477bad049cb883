/* The measures that verdicts are about. */
#pragma once

#include "common/json.h"

struct measure {
	const char *name, *symbol;
	const char *word, *title; /* in a table, and to begin a sentence */
	bool lower_is_better;
	bool leads;   /* a cell has one of these, which gives its verdict */
	double least; /* the share by which it must be worse, unless a tolerance is given */
	/*
	 * Added before two values are compared, so that near zero it takes an absolute difference
	 * to be worse. Threads that sleep wake late by varying amounts.
	 */
	double cushion, cushion_asleep;
};

enum {
	MEASURE_THROUGHPUT,
	MEASURE_LOSSFREE,
	MEASURE_LATENCY,
	MEASURE_LOSS,
	MEASURE_RTT,
	MEASURE_COUNT
};

extern const struct measure measure_table[MEASURE_COUNT];

#define for_each_measure(measure)                                                                  \
	for (const struct measure *(measure) = measure_table;                                      \
	     (measure) < measure_table + MEASURE_COUNT; (measure)++)

/* In a set of measures. */
static inline unsigned int measure_bit(const struct measure *measure)
{
	return 1U << (measure - measure_table);
}

/* False if either is NAN. */
static inline bool measure_is_beyond(const struct measure *measure, double value, double limit)
{
	return measure->lower_is_better ? value > limit : value < limit;
}

/* On a scale where equal ratios are equal distances, and higher is better; and back. */
double measure_score(const struct measure *measure, double value, bool asleep);
double measure_value(const struct measure *measure, double score, bool asleep);

/* Any measure of a trial's record; NAN if it has none of that name. */
static inline double measure_in(json_object *trial, const char *name)
{
	return json_get_double(json_get(trial, "measures"), name);
}
