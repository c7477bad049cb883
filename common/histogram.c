#include "common/histogram.h"

#include <math.h>

#include "common/clock.h"
#include "common/counter.h"
#include "common/util.h"

#define LOWEST_EDGE 100
#define PER_DECADE 180
#define STEPS_TO_DECADE_START 20 /* a step is a twentieth of its decade's lower edge */

unsigned int histogram_bucket_of(uint64_t nanoseconds)
{
	uint64_t start = LOWEST_EDGE;
	unsigned int first = 1;

	if (nanoseconds <= start)
		return 0;
	for (; nanoseconds > 10 * start; start *= 10) {
		first += PER_DECADE;
		if (first == HISTOGRAM_BUCKETS - 1)
			return first;
	}
	return first + (unsigned int)((nanoseconds - start - 1) / (start / STEPS_TO_DECADE_START));
}

static double upper_edge(unsigned int bucket)
{
	unsigned int decade = bucket / PER_DECADE, step = bucket % PER_DECADE;

	return LOWEST_EDGE * pow(10, decade) * (1 + (double)step / STEPS_TO_DECADE_START);
}

void histogram_add(struct histogram *histogram, uint64_t nanoseconds)
{
	counter_add(&histogram->bucket[histogram_bucket_of(nanoseconds)], 1);
	counter_add(&histogram->sum, nanoseconds);
}

void histogram_merge(struct histogram *total, const struct histogram *part)
{
	total->sum += counter_get(&part->sum);
	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++)
		total->bucket[i] += counter_get(&part->bucket[i]);
}

void histogram_subtract(struct histogram *later, const struct histogram *earlier)
{
	later->sum -= earlier->sum;
	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++)
		later->bucket[i] -= earlier->bucket[i];
}

static uint64_t histogram_count(const struct histogram *histogram)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++)
		count += histogram->bucket[i];
	return count;
}

double histogram_quantile(const struct histogram *histogram, double quantile)
{
	double rank = MAX(1, ceil(quantile * (double)histogram_count(histogram)));

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		double inside = (double)histogram->bucket[i];

		if (rank <= inside) {
			double low = i ? upper_edge(i - 1) : 0;

			return low + (upper_edge(i) - low) * (rank - 0.5) / inside;
		}
		rank -= inside;
	}
	return NAN;
}

const struct coarse_edge coarse_edges[COARSE_BUCKETS] = {
	{ 5 * MICROSECOND, "5e-06" },
	{ 10 * MICROSECOND, "1e-05" },
	{ 25 * MICROSECOND, "2.5e-05" },
	{ 50 * MICROSECOND, "5e-05" },
	{ 100 * MICROSECOND, "0.0001" },
	{ 250 * MICROSECOND, "0.00025" },
	{ 500 * MICROSECOND, "0.0005" },
	{ MILLISECOND, "0.001" },
	{ 2500 * MICROSECOND, "0.0025" },
	{ 10 * MILLISECOND, "0.01" },
	{ 50 * MILLISECOND, "0.05" },
	{ 250 * MILLISECOND, "0.25" },
	{ NEVER, "+Inf" },
};

void coarse_histogram_add(struct coarse_histogram *histogram, uint64_t nanoseconds)
{
	unsigned int i = 0;

	while (nanoseconds > coarse_edges[i].nanoseconds)
		i++;
	counter_add(&histogram->bucket[i], 1);
	counter_add(&histogram->sum, nanoseconds);
}

void coarse_histogram_merge(struct coarse_histogram *total, const struct coarse_histogram *part)
{
	total->sum += counter_get(&part->sum);
	for (unsigned int i = 0; i < COARSE_BUCKETS; i++)
		total->bucket[i] += counter_get(&part->bucket[i]);
}

struct coarse_histogram histogram_coarsen(const struct histogram *histogram)
{
	struct coarse_histogram coarse = { .sum = histogram->sum };
	unsigned int bucket = 0;

	for (unsigned int i = 0; i < COARSE_BUCKETS; i++)
		for (unsigned int last = histogram_bucket_of(coarse_edges[i].nanoseconds);
		     bucket <= last; bucket++)
			coarse.bucket[i] += histogram->bucket[bucket];
	return coarse;
}
