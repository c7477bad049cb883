/* Describing a handful of numbers. */
#pragma once

#include <stddef.h>

/* What cannot be known is NAN: all of it for no numbers, and the deviation for one. */
struct spread {
	double median, mean, deviation, min, max;
};

/* Sorts @values. The deviation is the sample's. */
struct spread spread_of(double *values, size_t count);

void sort_numbers(double *values, size_t count);

/* Sorts @values. NAN for none. */
double median_of(double *values, size_t count);

/* Of sorted values, by linear interpolation. */
double quantile_of(const double *sorted, size_t count, double quantile);

/*
 * The noise of a series, as a standard deviation, from the median change between neighbours. Steps,
 * drift and outliers hardly move it. 0 for fewer than two values.
 */
double successive_deviation(const double *values, size_t count);
