/*
 * Everything that a trial can measure. JSON, CSV, reports, verdicts and histories follow from this
 * table, so a new measure is a row at its end and the code that counts it.
 */
#pragma once

#include <math.h>

#include "common/units.h"
#include "common/util.h"

struct measure {
	const char *name;   /* in JSON and CSV */
	const char *symbol; /* of its unit; "%" for a ratio */
	const char *column; /* in a table of imported cells, if it is shown there */
	const char *metric; /* of a named sweep's latest result, if it has a row in the catalogue */

	/* The rest is for one that verdicts are about. Without a threshold, only by a limit. */
	const char *word, *title; /* in a table, and to begin a sentence */
	double threshold; /* the share by which it must be worse, unless a tolerance is given */
	bool lower_is_better;
	bool leads; /* a cell has one of these, which gives its verdict */
	/*
	 * Added before two values are compared, so that near zero it takes an absolute difference
	 * to be worse. Threads that sleep wake late by varying amounts.
	 */
	double cushion, cushion_asleep;
};

/* clang-format off */
#define MEASURES(row) \
	row(THROUGHPUT, "throughput_bps", "bit/s", .column = "THROUGHPUT", \
	    .metric = "sweep_throughput_bytes_per_second", .word = "throughput", \
	    .title = "Throughput", .threshold = 0.05, .leads = true, .cushion = 1, \
	    .cushion_asleep = 1) \
	row(OFFERED, "offered_bps", "bit/s") \
	row(WIRE, "wire_bps", "bit/s") \
	row(MESSAGES, "messages_per_second", "", .column = "MSG/S") \
	row(LOSS, "loss_ratio", "%", .column = "LOSS", .metric = "sweep_loss_ratio", .word = "loss", \
	    .title = "Loss on the link", .threshold = 1, .lower_is_better = true, .cushion = 1e-4, \
	    .cushion_asleep = 1e-4) \
	row(LOSSFREE, "lossfree_bps", "bit/s", .word = "loss-free rate", \
	    .title = "The loss-free rate", .threshold = 0.05, .leads = true, .cushion = 1, \
	    .cushion_asleep = 1) \
	row(THROUGHPUT_P1, "throughput_p1_bps", "bit/s") \
	row(THROUGHPUT_P10, "throughput_p10_bps", "bit/s") \
	row(THROUGHPUT_P50, "throughput_p50_bps", "bit/s") \
	row(THROUGHPUT_P90, "throughput_p90_bps", "bit/s") \
	row(THROUGHPUT_P99, "throughput_p99_bps", "bit/s") \
	row(RTT, "rtt_p50_seconds", "s", .word = "round trip", .title = "The round trip", \
	    .threshold = 0.25, .lower_is_better = true, .cushion = 20e-6, .cushion_asleep = 1e-3) \
	row(RTT_P90, "rtt_p90_seconds", "s") \
	row(RTT_P99, "rtt_p99_seconds", "s") \
	row(RTT_P999, "rtt_p999_seconds", "s") \
	row(RTT_MAX, "rtt_max_seconds", "s") \
	row(TX_BUSY, "tx_busy_ratio", "%") \
	row(RX_BUSY, "rx_busy_ratio", "%") \
	row(TX_USEFUL, "tx_useful_ratio", "%") \
	row(RX_USEFUL, "rx_useful_ratio", "%") \
	row(GPU_CALLS, "gpu_calls_per_second", "") \
	row(GPU_FLOPS, "gpu_flops", "") \
	row(GPU_BUSY, "gpu_busy_ratio", "%") \
	row(GPU_STALL, "gpu_stall_ratio", "%") \
	row(GPU_CLOCK, "gpu_clock_hertz", "") \
	row(LATENCY, "latency_seconds", "s", .column = "LATENCY", .metric = "sweep_latency_seconds", \
	    .word = "latency", .title = "Latency", .threshold = 0.05, .lower_is_better = true, \
	    .leads = true, .cushion = 1e-8, .cushion_asleep = 1e-8) \
	row(LATENCY_MIN, "latency_min_seconds", "s") \
	row(LATENCY_MAX, "latency_max_seconds", "s") \
	row(LATENCY_P50, "latency_p50_seconds", "s", .column = "P50") \
	row(LATENCY_P90, "latency_p90_seconds", "s") \
	row(LATENCY_P99, "latency_p99_seconds", "s", .column = "P99") \
	row(ALGBW, "algbw_bps", "bit/s", .column = "ALGBW") \
	row(BUSBW, "busbw_bps", "bit/s", .column = "BUSBW") \
	row(RETRANSMITS, "retransmit_ratio", "%", .word = "retransmits", \
	    .title = "The share of packets sent again", .lower_is_better = true) \
	row(LINK_ERRORS, "link_errors", "", .word = "link errors", \
	    .title = "The count of link errors", .lower_is_better = true) \
	row(RTT_P10, "rtt_p10_seconds", "s") \
	row(RTT_MIN, "rtt_min_seconds", "s") \
	row(CPU_WAIT, "cpu_wait_ratio", "%")

#define MEASURE_ID(id, ...) MEASURE_##id,

/* MEASURE_NONE also counts them. */
enum measure_id { MEASURES(MEASURE_ID) MEASURE_NONE };
/* clang-format on */

#define MEASURE_COUNT MEASURE_NONE

/* Those up to this one have their CSV columns in the middle of the row, and later ones at its end.
 */
#define LAST_INNER_CSV_MEASURE MEASURE_BUSBW

extern const struct measure measure_table[MEASURE_COUNT];
extern const char *const measure_names[MEASURE_COUNT];

#define for_each_measure(measure)                                                                  \
	for (const struct measure *(measure) = measure_table;                                      \
	     (measure) < measure_table + MEASURE_COUNT; (measure)++)

#define for_each_judged_measure(measure)                                                           \
	for_each_measure(measure)                                                                  \
		if (!(measure)->threshold) {                                                       \
		} else

/* Of a set of measures, which is evaluated for each. */
#define for_each_measure_in(measure, set)                                                          \
	for (const struct measure *(measure) = measure_first_in(set, 0); (measure);                \
	     (measure) = measure_first_in(set, measure_id(measure) + 1))

/* NULL if there is none @from that id on. */
static inline const struct measure *measure_first_in(uint64_t set, unsigned int from)
{
	set = set >> from << from & ((UINT64_C(1) << MEASURE_COUNT) - 1);
	return set ? &measure_table[__builtin_ctzll(set)] : NULL;
}

static inline enum measure_id measure_id(const struct measure *measure)
{
	return (enum measure_id)(measure - measure_table);
}

/* In whatever letter case. NULL if there is none of that name. */
const struct measure *measure_find(const char *name);

/* In a set of measures. */
static inline uint64_t measure_bit(const struct measure *measure)
{
	return UINT64_C(1) << measure_id(measure);
}

/* A value for some of the measures. Starts zeroed. */
struct measured {
	uint64_t known;
	double value[MEASURE_COUNT];
};

/* NAN is not known. The rest is rounded as in JSON, so that what is stored gives the same results.
 */
void measured_set(struct measured *measured, enum measure_id id, double value);

static inline double measured_get(const struct measured *measured, enum measure_id id)
{
	return measured->known >> id & 1 ? measured->value[id] : NAN;
}

/* False if either is NAN. */
static inline bool measure_is_beyond(const struct measure *measure, double value, double limit)
{
	return measure->lower_is_better ? value > limit : value < limit;
}

/* "1.09%", "27.5 us"; a count in full. */
struct quantity measure_text(const struct measure *measure, double value);

/* On a scale where equal ratios are equal distances, and higher is better; and back. */
double measure_score(const struct measure *measure, double value, bool asleep);
double measure_value(const struct measure *measure, double score, bool asleep);

/* How much lower a score must be to be worse. @tolerance is 0 for the default threshold. */
double measure_least_distance(const struct measure *measure, double tolerance);
