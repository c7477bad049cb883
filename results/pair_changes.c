#include "results/pair_changes.h"

#include "common/statistics.h"
#include "results/sample.h"

#define DEVIATIONS 3

/* Lower, since most of a host's pairs must agree before it is named. */
#define DEVIATIONS_OF_A_COUNT 2

/* A pair has a trial or two, so its noise is told by the other pairs, if there are so many. */
#define FEWEST_FOR_NOISE 6
#define MOST_FOR_NOISE 400

/* What noise is taken to be if it cannot be told, and beyond which it hides too much. */
#define LARGE_NOISE 0.2

/* Where neither a kernel nor a sleep is in a round trip, it takes a few microseconds in all. */
#define BYPASS_CUSHION 1e-6

/* What the trials of one pair in one result say of one aspect. */
struct figures {
	size_t trials;
	double median, best, worst;
	double events, bytes; /* of loss and retransmits: how many, in how much traffic */
	bool asleep, paced;
};

const struct measure *aspect_measure(enum aspect aspect)
{
	static const enum measure_id measures[ASPECTS] = {
		[ASPECT_THROUGHPUT] = MEASURE_THROUGHPUT,
		[ASPECT_LOSS] = MEASURE_LOSS,
		[ASPECT_RETRANSMITS] = MEASURE_RETRANSMITS,
		[ASPECT_RTT] = MEASURE_RTT,
	};

	return aspect == ASPECT_DELIVERY ? NULL : &measure_table[measures[aspect]];
}

static bool is_counted(enum aspect aspect)
{
	return aspect == ASPECT_LOSS || aspect == ASPECT_RETRANSMITS;
}

/* Retransmits are how a reliable transport shows loss. */
static const struct measure *scale_of(enum aspect aspect)
{
	return aspect_measure(is_counted(aspect) ? ASPECT_LOSS : aspect);
}

/* Release 89a8047 gave no trials, but what the best had shown. *@lone is room for that one. */
static struct trials trials_of(const struct mesh_pair *pair, struct trial *lone)
{
	if (pair->cell.trials.count)
		return pair->cell.trials;
	*lone = (struct trial){ .flags = pair->cell.flags, .error = pair->cell.error };
	measured_set(&lone->measures, MEASURE_THROUGHPUT, pair->throughput_bps);
	return (struct trials){ 1, lone };
}

/* At full rate, round trips and retransmits are the work of the trial's own queues. */
static double value_of(const struct sample *sample, const struct trial *trial, enum aspect aspect,
		       bool light)
{
	if (sample->refusal)
		return NAN;
	if (aspect == ASPECT_THROUGHPUT || aspect == ASPECT_LOSS)
		return sample_value(sample, aspect_measure(aspect));
	return sample->paced || light ? trial_measure(trial, measure_id(aspect_measure(aspect)))
				      : NAN;
}

static void count_events(struct figures *figures, const struct trial_counts *counts,
			 enum aspect aspect)
{
	figures->events += aspect == ASPECT_LOSS ? (double)counts->lost_messages
						 : fmax(counts->retransmits, 0);
	figures->bytes += (double)counts->sent_bytes;
}

static struct figures figures_of(const struct mesh_pair *pair, enum aspect aspect, bool light)
{
	struct trial lone;
	struct trials trials = light ? pair->light : trials_of(pair, &lone);
	auto_free double *values = must_calloc(trials.count, sizeof(double));
	bool lower_is_better = aspect_measure(aspect)->lower_is_better;
	struct figures figures = { 0 };
	struct spread spread;

	list_for_each(trial, &trials) {
		auto_struct(sample) sample =
			sample_of_trials(&pair->cell.identity, &(struct trials){ 1, trial });

		values[figures.trials] = value_of(&sample, trial, aspect, light);
		if (!(values[figures.trials] >= 0))
			continue;
		figures.trials++;
		figures.asleep |= sample.asleep;
		figures.paced |= sample.paced;
		if (trial->counts)
			count_events(&figures, trial->counts, aspect);
	}
	spread = spread_of(values, figures.trials);
	figures.median = spread.median;
	figures.best = lower_is_better ? spread.min : spread.max;
	figures.worst = lower_is_better ? spread.max : spread.min;
	return figures;
}

struct both_figures {
	struct figures before, after;
	double level, gain; /* as scores; NAN if the two cannot be compared */
};

/* A verdict's cushion stands in for noise, which here the other pairs may tell. */
static struct measure scale_for(const struct pair_change *pair, enum aspect aspect, size_t pairs)
{
	const struct transport_facts *transport =
		mesh_transport(pair->after->cell.identity.key.transport);
	struct measure scale = *scale_of(aspect);

	if (aspect == ASPECT_RTT && pairs >= FEWEST_FOR_NOISE && transport &&
	    (transport->uses_rdma || transport->owns_device))
		scale.cushion = BYPASS_CUSHION;
	return scale;
}

static struct both_figures compare_figures(const struct pair_change *pair, enum aspect aspect,
					   struct measure scale)
{
	bool light = aspect == ASPECT_RTT && pair->before->light.count && pair->after->light.count;
	struct both_figures both = { .before = figures_of(pair->before, aspect, light),
				     .after = figures_of(pair->after, aspect, light) };
	bool asleep = both.before.asleep || both.after.asleep;

	both.level = measure_score(&scale, both.before.median, asleep);
	both.gain = measure_score(&scale, both.after.best, asleep) - both.level;
	if (aspect == ASPECT_LOSS && !both.before.paced && both.before.median > OVERLOAD)
		both.gain = NAN;
	return both;
}

/*
 * Rousseeuw and Croux's Qn: a deviation from the first quartile of the distances between values.
 * That half of the pairs have shifted together hardly moves it.
 */
static double robust_deviation(const double *values, size_t count)
{
	size_t stride = (count + MOST_FOR_NOISE - 1) / MOST_FOR_NOISE, distances = 0;
	size_t taken = (count + stride - 1) / stride, half = taken / 2 + 1;
	auto_free double *distance = must_calloc(taken * taken / 2, sizeof(double));

	for (size_t i = 0; i < count; i += stride)
		for (size_t j = i + stride; j < count; j += stride)
			distance[distances++] = fabs(values[i] - values[j]);
	sort_numbers(distance, distances);
	return 2.22 * distance[half * (half - 1) / 2 - 1];
}

/*
 * The spread of the gains has in it what has changed, and that of the levels how pairs differ for
 * good. Both overstate the noise, so the lesser is taken. NAN if there are too few pairs.
 */
static double noise_of(const struct both_figures *pairs, size_t count)
{
	auto_free double *levels = must_calloc(count, sizeof(double));
	auto_free double *gains = must_calloc(count, sizeof(double));
	size_t known = 0;

	for (size_t i = 0; i < count; i++) {
		levels[known] = pairs[i].level;
		gains[known] = pairs[i].gain;
		known += isfinite(pairs[i].gain) != 0;
	}
	if (known < FEWEST_FOR_NOISE)
		return NAN;
	return fmin(robust_deviation(gains, known), M_SQRT2 * robust_deviation(levels, known));
}

/* If nothing has changed, the events fall to the two results as their traffic does. */
static bool rose_beyond_chance(const struct figures *before, const struct figures *after)
{
	double events = before->events + after->events;
	double share = after->bytes / (before->bytes + after->bytes);

	return after->events - events * share >
	       DEVIATIONS_OF_A_COUNT * sqrt(events * share * (1 - share));
}

static enum trend trend_of(const struct both_figures *both, enum aspect aspect, double noise,
			   double tolerance)
{
	const struct measure *scale = scale_of(aspect);
	double least = measure_least_distance(scale, tolerance),
	       large = fmax(least, -log1p(-LARGE_NOISE));
	double allowed = isnan(noise) && !tolerance ? large : fmax(least, DEVIATIONS * noise);

	if (!isfinite(both->gain))
		return TREND_UNKNOWN;
	if (both->gain >= -least)
		return scale->leads && allowed > large ? TREND_UNCLEAR : TREND_NO_WORSE;
	if (both->gain >= -allowed ||
	    !measure_is_beyond(scale, both->after.best, both->before.worst) ||
	    (is_counted(aspect) && !rose_beyond_chance(&both->before, &both->after)))
		return TREND_UNCLEAR;
	return TREND_WORSE;
}

static void judge_measure(struct pair_changes *pairs, enum aspect aspect, double tolerance)
{
	auto_free struct both_figures *both = must_calloc(pairs->count, sizeof(*both));
	double noise;

	for (size_t i = 0; i < pairs->count; i++)
		both[i] = compare_figures(&pairs->item[i], aspect,
					  scale_for(&pairs->item[i], aspect, pairs->count));
	noise = noise_of(both, pairs->count);
	for (size_t i = 0; i < pairs->count; i++)
		pairs->item[i].aspect[aspect] =
			(struct aspect_change){ trend_of(&both[i], aspect, noise, tolerance),
						both[i].before.median, both[i].after.best,
						both[i].after.trials > 1 };
}

/* A peer that would not take part says nothing of the link. */
static void count_deliveries(const struct mesh_pair *pair, size_t *good, size_t *bad)
{
	struct trial lone;
	struct trials trials = trials_of(pair, &lone);

	*good = *bad = 0;
	list_for_each(trial, &trials)
		if (flags_status(trial->flags) == STATUS_INVALID || trial->error)
			*bad += !trial->declined;
		else
			*good += !isnan(trial_measure(trial, MEASURE_THROUGHPUT));
}

/* Wrong bytes are no matter of chance, so one trial shows them, and no retest excuses them. */
static struct aspect_change judge_delivery(const struct pair_change *pair)
{
	bool corrupt = pair_had_wrong_bytes(pair->after) && !pair_had_wrong_bytes(pair->before);
	struct aspect_change change = { TREND_UNKNOWN, NAN, NAN, false };
	size_t good, bad;

	count_deliveries(pair->before, &good, &bad);
	if (!good)
		return change;
	count_deliveries(pair->after, &good, &bad);
	if (good || bad)
		change.trend = good && !corrupt ? TREND_NO_WORSE : TREND_WORSE;
	change.repeated = bad > 1 || corrupt;
	return change;
}

void pair_changes_judge(struct pair_changes *pairs, double tolerance)
{
	list_for_each(pair, pairs)
		pair->aspect[ASPECT_DELIVERY] = judge_delivery(pair);
	for_each_aspect(aspect)
		if (aspect_measure(aspect))
			judge_measure(pairs, aspect, tolerance);
}
