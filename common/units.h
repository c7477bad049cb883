/* Quantities as people write them, in and out. */
#pragma once

#include "common/error.h"

enum unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_RATE, /* bits per second */
	UNIT_TIME, /* nanoseconds; a bare number is seconds */
};

/* Room for any formatted quantity; returned by value so that calls nest inside printf. */
struct quantity {
	char text[32];
};

int units_parse(enum unit unit, const char *text, uint64_t *value, struct error *error);
int units_parse_range(enum unit unit, const char *text, uint64_t min, uint64_t max, uint64_t *value,
		      struct error *error);
int units_parse_bool(const char *text, bool *value, struct error *error);

/* "5%" or "0.05": above 0, and below 1. */
int units_parse_share(const char *text, double *value, struct error *error);
int units_parse_share_or_zero(const char *text, double *value, struct error *error);

/* Exact, in a form that units_parse() reads back: "64K", "10Mbit", "200ms". */
struct quantity units_format(enum unit unit, uint64_t value);

/* Three significant digits and a decimal prefix: "9.41 Gbit/s", "27.5 us". */
struct quantity units_approximate(double value, const char *symbol);

/* A time of the wall clock in RFC 3339 form, to the millisecond; "" for 0. And back. */
struct time_text {
	char text[48];
};

struct time_text time_format(uint64_t nanoseconds);
uint64_t time_parse(const char *text);

/*
 * As people give one: ISO 8601, in UTC unless it has an offset, or an age such as "2h" before @now.
 * *@wall is from 1 to INT64_MAX.
 */
int time_parse_moment(const char *text, uint64_t now, uint64_t *wall, struct error *error);
