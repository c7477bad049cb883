/*
 * The limits that a request may set on a cell, which hold with or without a baseline. Request
 * fields, verdicts, regressions and reports follow from this table.
 */
#pragma once

#include "common/shape.h"
#include "common/units.h"
#include "results/measures.h"

/* How a cell's trials make the one figure that is held against a limit. */
enum pooling {
	POOL_MEDIAN,
	POOL_MEAN, /* a median would hide what only some trials lost */
	POOL_SUM,  /* of a port's own count, which neither a busy host nor a rerun puts in doubt */
};

struct limit {
	const char *name;        /* of its request field */
	enum measure_id measure; /* but see sample_check_limit() */
	bool is_maximum;
	enum unit unit; /* in which it is given, unless its measure is a ratio */
	enum pooling pooling;
	const char *unmeasured, *inapplicable; /* why a cell may lack the figure; and not need it */
};

/* Each row begins with its field's name and help. */
/* clang-format off */
#define LIMITS(row) \
	row(THROUGHPUT, "min_throughput", "less is a regression, with or without a baseline", \
	    .measure = MEASURE_THROUGHPUT, .unit = UNIT_RATE, .unmeasured = "no trial gave a rate", \
	    .inapplicable = "the cell is of a latency") \
	row(LOSS, "max_loss", "likewise for more loss, such as 0.1%; TCP's and RDMA's retransmits count", \
	    .measure = MEASURE_LOSS, .is_maximum = true, .pooling = POOL_MEAN, \
	    .unmeasured = "neither losses nor retransmits were counted") \
	row(RTT, "max_rtt", "likewise for a longer median round trip, such as 50us", \
	    .measure = MEASURE_RTT, .is_maximum = true, .unit = UNIT_TIME, \
	    .unmeasured = "no echo came back, and with copy = no none is asked for") \
	row(RETRANSMITS, "max_retransmits", "likewise for a larger share of packets sent again", \
	    .measure = MEASURE_RETRANSMITS, .is_maximum = true, .pooling = POOL_MEAN, \
	    .unmeasured = "the device does not count retransmits", \
	    .inapplicable = "this transport sends nothing again") \
	row(LINK_ERRORS, "max_link_errors", "likewise for more errors of the ports in a cell's trials", \
	    .measure = MEASURE_LINK_ERRORS, .is_maximum = true, .unit = UNIT_COUNT, \
	    .pooling = POOL_SUM, .inapplicable = "the traffic crosses no link", \
	    .unmeasured = "the receiving port has no error counters, or one is stuck")

#define LIMIT_ID(id, ...) LIMIT_##id,

enum limit_id { LIMITS(LIMIT_ID) LIMIT_COUNT };
/* clang-format on */

#define for_each_limit(id) for (enum limit_id id = 0; (id) < LIMIT_COUNT; (id)++)

extern const struct limit limit_table[LIMIT_COUNT];
extern const char *const limit_names[LIMIT_COUNT];

/* A bound for some of the limits, in the units of their measures. Starts zeroed, with none. */
struct limits {
	unsigned int asked;
	double bound[LIMIT_COUNT];
};

/* As an object of request fields and numbers, for FIELD_OF(). */
extern const struct field_type limits_field;

/* NAN is none, and 0 is a bound. */
void limits_set(struct limits *limits, enum limit_id id, double bound);

static inline double limits_get(const struct limits *limits, enum limit_id id)
{
	return limits->asked >> id & 1 ? limits->bound[id] : NAN;
}

/* As a request gives it: "0.1%", "200us", "9Gbit". */
int limits_parse(struct limits *limits, enum limit_id id, const char *text, struct error *error);

/* Refuses a rate of "90" too, which a sweep has always taken for so many bit/s. */
int limits_parse_strictly(struct limits *limits, enum limit_id id, const char *text,
			  struct error *error);

/* False if either is NAN. */
static inline bool limit_is_beyond(enum limit_id id, double value, double bound)
{
	return limit_table[id].is_maximum ? value > bound : value < bound;
}

/* "under" or "over" */
static inline const char *limit_side(enum limit_id id)
{
	return limit_table[id].is_maximum ? "over" : "under";
}

enum limit_state {
	LIMIT_MET,
	LIMIT_MET_ON_RERUN,
	LIMIT_MISSED,
	LIMIT_UNCONFIRMED, /* the figure is beyond it, but the host may be to blame */
	LIMIT_UNMEASURED,
	LIMIT_INAPPLICABLE,
	LIMIT_NOT_JUDGED, /* the cell failed or is invalid, or was disturbed and is within it */
	LIMIT_STATES
};

extern const char *const limit_state_names[LIMIT_STATES];

/* One limit beside one cell's figure. */
struct limit_check {
	enum limit_id id;
	enum limit_state state;
	enum measure_id measure;
	double value, bound;
};

DECLARE_SHAPE(limit_check);
