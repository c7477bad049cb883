#include "common/statistics.h"

#include <math.h>

#include "common/util.h"

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

void sort_numbers(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
}

double quantile_of(const double *sorted, size_t count, double quantile)
{
	double position = quantile * ((double)count - 1);
	size_t below = count ? (size_t)position : 0;

	if (below + 1 >= count)
		return count ? sorted[below] : NAN;
	return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

double median_of(double *values, size_t count)
{
	sort_numbers(values, count);
	return quantile_of(values, count, 0.5);
}

double successive_deviation(const double *values, size_t count)
{
	/* The median distance between two normal deviates. */
	const double unit = 0.9539;
	auto_free double *changes = must_calloc(count, sizeof(*changes));

	for (size_t i = 1; i < count; i++)
		changes[i - 1] = fabs(values[i] - values[i - 1]);
	return count < 2 ? 0 : median_of(changes, count - 1) / unit;
}

struct spread spread_of(double *values, size_t count)
{
	struct spread spread = { NAN, NAN, NAN, NAN, NAN };
	double sum = 0, squares = 0;

	if (!count)
		return spread;
	sort_numbers(values, count);
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	spread.mean = sum / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - spread.mean) * (values[i] - spread.mean);
	if (count > 1)
		spread.deviation = sqrt(squares / (double)(count - 1));
	spread.median = (values[(count - 1) / 2] + values[count / 2]) / 2;
	spread.min = values[0];
	spread.max = values[count - 1];
	return spread;
}
