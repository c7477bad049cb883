#include "common/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct spread spread_of(double *values, size_t count)
{
	struct spread spread = { NAN, NAN, NAN, NAN, NAN };
	double sum = 0, squares = 0;

	if (!count)
		return spread;
	qsort(values, count, sizeof(*values), compare);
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
