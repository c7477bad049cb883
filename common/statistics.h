/* Describing a handful of numbers. */
#pragma once

#include <stddef.h>

/* What cannot be known is NAN: all of it for no numbers, and the deviation for one. */
struct spread {
	double median, mean, deviation, min, max;
};

/* Sorts @values. The deviation is the sample's. */
struct spread spread_of(double *values, size_t count);
