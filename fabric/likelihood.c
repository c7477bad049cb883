#include "fabric/likelihood.h"

#include <math.h>

#include "common/statistics.h"

/* Counts are negative binomial: the flows of one fault differ by about a third. */
#define DISPERSION 8

/* Beyond this a flow's cost grows only slowly, so that no one flow decides: its route may be old.
 */
#define OUTLIER_COST 5

#define MOST_TRIALS 1e13
#define BURST_SECONDS 1.5

/* Trouble has ended when it has been quiet for so long, and would be so only by such a chance. */
#define QUIET_SECONDS 10
#define QUIET_CHANCE 1e-5

static const struct {
	double least_background, most_background, least_rate;
} bounds[] = {
	[SYMPTOM_LOSS] = { 1e-5, 5e-4, 0 },
	[SYMPTOM_LATENCY] = { 0.005, 0.05, 0.2 },
};

/* A burst is one event, however many packets it takes. @seconds had hits, if it is not 0. */
static double most_events(const struct flow_count *count, unsigned int seconds)
{
	double span = fmin(count->began_ago, count->seconds) - count->seen_ago;

	if (count->began_ago - count->seen_ago < BURST_SECONDS && count->seen_ago > BURST_SECONDS)
		return count->flows;
	/* An overloaded host counts several seconds as one. */
	if (seconds > 3 && count->hits > count->trials * span / count->seconds / 3)
		return INFINITY;
	if (seconds && (seconds < span / 4 || (seconds <= 3 && seconds < span - 0.5)))
		return seconds;
	return INFINITY;
}

static struct flow_count count_of(const struct surveyed_flow *flow, enum symptom symptom)
{
	const struct flow_evidence *given = flow->evidence;
	bool loss = symptom == SYMPTOM_LOSS;
	struct flow_count count = { .flows = flow->flows };

	count.trials = number_within(loss ? given->sent : given->echoes, 0, MOST_TRIALS, 0);
	count.hits = number_within(loss ? given->lost : given->slow, 0, count.trials, 0);
	count.seconds = number_within(given->seconds, 0.1, 2 * EVIDENCE_SECONDS, EVIDENCE_SECONDS);
	if (!count.hits)
		return count;
	count.seen_ago = age_within(loss ? given->loss_seen_ago : given->delay_seen_ago, 0);
	count.seen_ago = MIN(count.seen_ago, count.seconds);
	count.began_ago =
		age_within(loss ? given->loss_began_ago : given->delay_began_ago, count.seconds);
	count.began_ago = MAX(count.began_ago, count.seen_ago);
	count.hits = fmin(count.hits, most_events(&count, loss ? given->lossy_seconds : 0));
	return count;
}

bool flow_counts_take(struct flow_counts *counts, const struct survey *survey, enum symptom symptom)
{
	bool hit = false;

	*counts = (struct flow_counts){ .symptom = symptom, .count = survey->flows.count };
	counts->item = must_calloc(counts->count + 1, sizeof(*counts->item));
	for (size_t i = 0; i < counts->count; i++) {
		const struct surveyed_flow *flow = &survey->flows.item[i];

		if (!survey->paths.item[flow->path].out_of_service)
			counts->item[i] = count_of(flow, symptom);
		hit |= counts->item[i].hits > 0;
	}
	flow_counts_fit_background(counts);
	return hit;
}

void flow_counts_fit_background(struct flow_counts *counts)
{
	double hits = 0, trials = 1;

	list_for_each(count, counts) {
		if (!count->explained) {
			hits += count->hits;
			trials += count->trials;
		}
	}
	counts->background = number_within(hits / trials, bounds[counts->symptom].least_background,
					   bounds[counts->symptom].most_background, 0);
}

double prevailing_rate(const struct flow_counts *counts)
{
	double hits = 0, trials = 1, flows = 0, spared = 0;

	list_for_each(count, counts) {
		if (count->trials > 0 && !count->explained) {
			hits += count->hits;
			trials += count->trials;
			flows += count->flows;
			spared += fdim(count->flows, count->hits);
		}
	}
	/* A few dead flows raise the mean, but hardly lower the share of those without a hit. */
	return (spared > 0 ? fmin(hits, flows * log(flows / spared)) : hits) / trials;
}

double least_rate_of(const struct flow_counts *counts)
{
	return bounds[counts->symptom].least_rate;
}

double trials_during(const struct flow_count *count, const struct trouble *trouble)
{
	double seconds = MIN(trouble->began_ago, count->seconds);

	if (trouble->ended)
		seconds -= trouble->seen_ago;
	return count->trials * MIN(MAX(seconds, 0.5) / MAX(count->seconds, 0.5), 1);
}

static double expected_of(const struct flow_counts *counts, const struct flow_count *count)
{
	return counts->background * count->trials + count->explained;
}

/* Half the deviance of one of the flows that share @count. */
static double deviance(const struct flow_count *count, double expected)
{
	double hits = count->hits / count->flows;
	double mean = MAX(MIN(expected, count->trials) / count->flows, 1e-12);
	double shared = (hits + DISPERSION) * log((mean + DISPERSION) / (hits + DISPERSION));

	return hits > 0 ? hits * log(hits / mean) + shared : shared;
}

static double cost_of(const struct flow_count *count, double expected)
{
	double cost = deviance(count, expected);

	if (cost > OUTLIER_COST)
		cost = OUTLIER_COST + 3 * log(1 + (cost - OUTLIER_COST) / 3);
	return cost * count->flows;
}

double gain_of(const struct flow_counts *counts, const struct flow_count *count, double more)
{
	double expected = expected_of(counts, count);

	return cost_of(count, expected) - cost_of(count, expected + more);
}

double unexplained_cost(const struct flow_counts *counts, const struct flow_count *count)
{
	double expected = expected_of(counts, count);

	return count->hits > 2 * expected ? cost_of(count, expected) : 0;
}

/*
 * The least of @values, which it sorts, but for those far below the rest: a stray loss before a
 * fault, or after it, must not move its times.
 */
static double least_of_most(double *values, size_t count)
{
	size_t middle = count * 2 / 3;

	sort_numbers(values, count);
	for (size_t first = count < 8 ? 0 : count / 4; first; first--) {
		double usual_gap = (values[middle] - values[first]) / (double)(middle - first);

		if (values[first] - values[first - 1] > BURST_SECONDS + 15 * usual_gap)
			return values[first];
	}
	return values[0];
}

/* Hits within a quarter of a second may have one cause, and tell no more than one. */
static bool has_ended(const struct trouble *trouble, double events)
{
	double span = MAX(MIN(trouble->began_ago, EVIDENCE_SECONDS) - trouble->seen_ago, 1);

	return trouble->seen_ago >= QUIET_SECONDS &&
	       pow(span / (span + trouble->seen_ago), MIN(events, 4 * span)) < QUIET_CHANCE;
}

void trouble_time(struct trouble *trouble, const struct flow_counts *counts, const flow_set *flows)
{
	auto_free double *firsts = must_resize(NULL, 2 * flows->count + 1, sizeof(double));
	double *lasts = firsts + flows->count, events = 0;
	size_t hit = 0, own = 0;

	/* The times of a flow that crosses another fault may be that one's. */
	list_for_each(number, flows)
		own += counts->item[*number].hits > 0 && !counts->item[*number].explained;
	list_for_each(number, flows) {
		const struct flow_count *count = &counts->item[*number];

		if (count->hits > 0 && (!count->explained || own < 8)) {
			firsts[hit] = -count->began_ago;
			lasts[hit++] = count->seen_ago;
			events += MIN(count->hits, 1 + count->began_ago - count->seen_ago);
		}
	}
	if (!hit)
		return;
	trouble->seen_ago = least_of_most(lasts, hit);
	trouble->began_ago = fmax(-least_of_most(firsts, hit), trouble->seen_ago);
	trouble->ended = has_ended(trouble, events);
}

/* Unless it is the @first, a step gives less weight to the flows that the last rate fits badly. */
static void fit_rate(struct trouble *trouble, const struct flow_counts *counts,
		     const flow_set *flows, bool first)
{
	double hits = 0, trials = 1e-9;

	list_for_each(number, flows) {
		const struct flow_count *count = &counts->item[*number];
		double during = trials_during(count, trouble), weight = 1;
		double usual = counts->background * count->trials;
		double expected = usual + trouble->rate * during;

		if (!first)
			weight = 1 / (1 + expected / count->flows / DISPERSION) /
				 (1 + fdim(deviance(count, expected), OUTLIER_COST) / 3);
		hits += weight * (count->hits - usual);
		trials += weight * during;
	}
	trouble->rate = MAX(hits / trials, 0);
}

/* Drops the flows on which @trouble would not show beside the other faults. Returns how many. */
static size_t drop_explained(const struct flow_counts *counts, const struct trouble *trouble,
			     flow_set *flows)
{
	size_t kept = 0, before = flows->count;

	list_for_each(number, flows) {
		const struct flow_count *count = &counts->item[*number];

		if (LEAST_RATIO * count->explained <= trouble->rate * trials_during(count, trouble))
			flows->item[kept++] = *number;
	}
	flows->count = kept;
	return before - kept;
}

bool exceeds(const struct flow_counts *counts, const flow_set *flows, double rate)
{
	double hits = 0, trials = 0;

	list_for_each(number, flows) {
		hits += counts->item[*number].hits;
		trials += counts->item[*number].trials;
	}
	return hits > rate * trials;
}

static double gain_on(const struct flow_counts *counts, const flow_set *flows,
		      const struct trouble *trouble)
{
	double gain = 0;

	list_for_each(number, flows) {
		const struct flow_count *count = &counts->item[*number];

		if (count->trials > 0)
			gain += gain_of(counts, count,
					trouble->rate * trials_during(count, trouble));
	}
	return gain;
}

struct trouble trouble_fit(const struct flow_counts *counts, const flow_set *crossing,
			   flow_set *witnesses)
{
	struct trouble trouble = { 0 };
	int rounds = 0;

	witnesses->count = 0;
	list_for_each(number, crossing)
		if (counts->item[*number].trials > 0)
			witnesses->item[witnesses->count++] = *number;
	do {
		if (!exceeds(counts, witnesses, LEAST_RATIO * counts->background))
			return trouble;
		trouble_time(&trouble, counts, witnesses);
		fit_rate(&trouble, counts, witnesses, true);
	} while (drop_explained(counts, &trouble, witnesses) && ++rounds < 4);
	for (int step = 0; step < 2; step++)
		fit_rate(&trouble, counts, witnesses, false);
	if (trouble.rate < least_rate_of(counts))
		return trouble;
	trouble.witnessed = gain_on(counts, witnesses, &trouble);
	trouble.gain = trouble.witnessed;
	/* Flows that cross two faults can decide between suspects, but do not make a third. */
	if (rounds && trouble.gain > 0)
		trouble.gain = number_within(gain_on(counts, crossing, &trouble),
					     0.75 * trouble.gain, 1.25 * trouble.gain, 0);
	return trouble;
}

double gain_if_some(const struct flow_counts *counts, const flow_set *flows,
		    const struct trouble *trouble, double *share)
{
	auto_free double *odds = must_resize(NULL, flows->count + 1, sizeof(*odds));
	double most = *share, all = 0, gain = 0;

	for (size_t i = 0; i < flows->count; i++) {
		const struct flow_count *count = &counts->item[flows->item[i]];

		odds[i] =
			exp(gain_of(counts, count, trouble->rate * trials_during(count, trouble)) /
			    count->flows);
		all += count->flows;
	}
	/* Expectation and maximisation. */
	for (int step = 0; step < 12; step++) {
		double hurt = 0;

		for (size_t i = 0; i < flows->count; i++)
			hurt += counts->item[flows->item[i]].flows * *share * odds[i] /
				(*share * odds[i] + 1 - *share);
		*share = fmin(hurt / all, most);
	}
	for (size_t i = 0; i < flows->count; i++)
		gain += counts->item[flows->item[i]].flows * log(*share * odds[i] + 1 - *share);
	return gain;
}
