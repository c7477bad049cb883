/*
 * First the series is fitted with levels, at a cost for each step, and with a cap on what one point
 * can cost so that no outlier makes a level. That proposes too many steps, the more so the less
 * normal the noise is. So then the weakest step is removed until each passes a test that holds for
 * any noise: Fisher's, on which side of halfway the points of its two levels lie.
 */
#include "results/series.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "common/statistics.h"

/* A smaller step is not worth telling, however sure. */
#define LEAST_STEP 0.005

/* How rarely shuffling the points may sort them as well as the step does. */
#define SIGNIFICANCE 1e-7

/* In squared deviations: three points beyond the cap pay for a step there and a step back. */
#define CAP 9.0
#define STEP_COST (1.25 * CAP)

#define LEVELS 512

struct segment {
	size_t start, end;
	double level;
	double strength; /* of the step that it starts with: 1 or more is enough */
};

struct fit {
	const double *values;
	size_t count;
	double *scratch;
	struct segment *segments;
	size_t segment_count;
};

static double median_between(const struct fit *fit, size_t start, size_t end)
{
	memcpy(fit->scratch, fit->values + start, (end - start) * sizeof(double));
	return median_of(fit->scratch, end - start);
}

/* However quiet the series, a step that is not worth telling costs less than the cap. */
static double deviation_at(double level, double noise)
{
	return fmax(fmax(noise, LEAST_STEP * fabs(level) / sqrt(CAP)), DBL_MIN);
}

/* The values that a level may take: the series' own, but none too near the last. */
static size_t choose_levels(const struct fit *fit, double noise, double *levels)
{
	double *sorted = memcpy(fit->scratch, fit->values, fit->count * sizeof(double));
	size_t count = 0;

	sort_numbers(sorted, fit->count);
	for (double coarseness = 0.25;; coarseness *= 2) {
		size_t i = 0;

		for (count = 0; i < fit->count && count < LEVELS; i++)
			if (!count || sorted[i] - levels[count - 1] >
					      coarseness * deviation_at(sorted[i], noise))
				levels[count++] = sorted[i];
		if (i == fit->count)
			return count;
	}
}

/* Viterbi's algorithm. Leaves in @start, for each point, where the best fit's last level began. */
static void fit_levels(const struct fit *fit, size_t *start)
{
	double levels[LEVELS], weight[LEVELS], cost[LEVELS] = { 0 }, least = 0;
	double noise = successive_deviation(fit->values, fit->count);
	size_t began[LEVELS] = { 0 }, count = choose_levels(fit, noise, levels);

	for (size_t k = 0; k < count; k++)
		weight[k] = 1 / deviation_at(levels[k], noise);
	for (size_t i = 0; i < fit->count; i++) {
		double stepping = least + STEP_COST;

		least = INFINITY;
		for (size_t k = 0; k < count; k++) {
			double off = (fit->values[i] - levels[k]) * weight[k];

			if (stepping < cost[k]) {
				cost[k] = stepping;
				began[k] = i;
			}
			cost[k] += MIN(off * off, CAP);
			if (cost[k] < least) {
				least = cost[k];
				start[i] = began[k];
			}
		}
	}
}

static void propose(struct fit *fit)
{
	auto_free size_t *start = must_calloc(fit->count, sizeof(*start));
	size_t index;

	fit_levels(fit, start);
	for (size_t end = fit->count; end; end = start[end - 1])
		fit->segment_count++;
	fit->segments = must_calloc(index = fit->segment_count, sizeof(*fit->segments));
	for (size_t end = fit->count; end; end = start[end - 1])
		fit->segments[--index] =
			(struct segment){ start[end - 1], end,
					  median_between(fit, start[end - 1], end), 0 };
}

static double log_choose(size_t all, size_t some)
{
	return lgamma((double)all + 1) - lgamma((double)some + 1) -
	       lgamma((double)(all - some) + 1);
}

static size_t count_beyond(const struct fit *fit, const struct segment *segment, double line,
			   double direction)
{
	size_t count = 0;

	for (size_t i = segment->start; i < segment->end; i++)
		count += (fit->values[i] - line) * direction > 0;
	return count;
}

static double strength_of(const struct fit *fit, const struct segment *after)
{
	const struct segment *before = after - 1;
	double step = after->level - before->level, halfway = before->level + step / 2;
	size_t first = before->end - before->start, second = after->end - after->start;
	size_t early = count_beyond(fit, before, halfway, step),
	       late = count_beyond(fit, after, halfway, step);
	double chance = log_choose(first, early) + log_choose(second, late) -
			log_choose(first + second, early + late);
	double size = fabs(step) / fmax(fmin(fabs(before->level), fabs(after->level)), DBL_MIN);

	return fmin(chance / log(SIGNIFICANCE), size / LEAST_STEP);
}

static void merge(struct fit *fit, size_t index)
{
	struct segment *merged = &fit->segments[index - 1];

	merged->end = merged[1].end;
	merged->level = median_between(fit, merged->start, merged->end);
	memmove(merged + 1, merged + 2, (--fit->segment_count - index) * sizeof(*merged));
	for (size_t i = MAX(index - 1, 1); i < MIN(index + 1, fit->segment_count); i++)
		fit->segments[i].strength = strength_of(fit, &fit->segments[i]);
}

static void prune(struct fit *fit)
{
	for (size_t i = 1; i < fit->segment_count; i++)
		fit->segments[i].strength = strength_of(fit, &fit->segments[i]);
	while (fit->segment_count > 1) {
		size_t weakest = 1;

		for (size_t i = 2; i < fit->segment_count; i++)
			if (fit->segments[i].strength < fit->segments[weakest].strength)
				weakest = i;
		if (fit->segments[weakest].strength >= 1)
			return;
		merge(fit, weakest);
	}
}

struct steps steps_find(const double *values, size_t count)
{
	struct fit fit = { values, count, must_calloc(count, sizeof(double)), NULL, 0 };
	struct steps steps = { 0 };

	if (count)
		propose(&fit);
	prune(&fit);
	for (size_t i = 1; i < fit.segment_count; i++)
		*list_append(&steps) = (struct step){ .index = fit.segments[i].start,
						      .before = fit.segments[i - 1].level,
						      .after = fit.segments[i].level };
	free(fit.segments);
	free(fit.scratch);
	return steps;
}

void series_find_steps(struct series *series)
{
	auto_free double *values = must_calloc(series->points.count, sizeof(double));

	for (size_t i = 0; i < series->points.count; i++)
		values[i] = series->points.item[i].value;
	series->changes = steps_find(values, series->points.count);
	list_for_each(step, &series->changes) {
		const struct series_point *point = &series->points.item[step->index];
		struct step shared = *step;

		shared.sweep = point->sweep;
		shared.time = point->time;
		shared.host_changes = point->host_changes;
		struct_copy(step, step, &shared);
	}
}
