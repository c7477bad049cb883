/*
 * A histogram of durations from 100 ns to 100 s. Each decade is cut into 180 equal buckets, so a
 * bucket is at most 5% wide and round figures such as 250 us are exact edges. A bucket includes its
 * upper edge, as in Prometheus.
 *
 * One thread may add while others read, also across processes.
 */
#pragma once

#include <stdint.h>

#define HISTOGRAM_BUCKETS (1 + 9 * 180 + 1) /* with one for either side of the range */

struct histogram {
	uint64_t sum;
	uint64_t bucket[HISTOGRAM_BUCKETS];
};

/* The same in the few buckets that metrics show. */
#define COARSE_BUCKETS 13

struct coarse_histogram {
	uint64_t sum;
	uint64_t bucket[COARSE_BUCKETS];
};

/* Each is an exact edge of struct histogram, and spelt as Prometheus 3 would respell it. */
extern const struct coarse_edge {
	uint64_t nanoseconds;
	const char *text;
} coarse_edges[COARSE_BUCKETS];

void coarse_histogram_add(struct coarse_histogram *histogram, uint64_t nanoseconds);
void coarse_histogram_merge(struct coarse_histogram *total, const struct coarse_histogram *part);
struct coarse_histogram histogram_coarsen(const struct histogram *histogram);

void histogram_add(struct histogram *histogram, uint64_t nanoseconds);
void histogram_merge(struct histogram *total, const struct histogram *part);
void histogram_subtract(struct histogram *later, const struct histogram *earlier);

unsigned int histogram_bucket_of(uint64_t nanoseconds);

/* In nanoseconds, within the bucket that holds the true value; NAN if the histogram is empty. */
double histogram_quantile(const struct histogram *histogram, double quantile);
