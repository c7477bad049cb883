#include "results/sample.h"

#include "common/statistics.h"

#define BUSY_THREAD 0.7
#define FEW_TRIALS 5

/* A cell may have these for good, and then its level is still worth keeping. */
#define FLAGS_OF_A_LIMIT (1U << FLAG_MISSED_RATE | 1U << FLAG_GPU_BEHIND)

typedef LIST_OF(const struct trial *) chosen_trials;

/* What overflowed in the receiving host is in the throughput already, and no fault of the link. */
static double link_loss(const struct trial *trial)
{
	const struct trial_counts *counts = trial->counts;
	double in_host =
		counts ? (double)(counts->drops[DROP_SOCKET] + counts->drops[DROP_RING]) : 0;
	double lost = counts ? (double)counts->lost_messages : 0;

	return trial_measure(trial, MEASURE_LOSS) * (lost > 0 ? fmax(1 - in_host / lost, 0) : 1);
}

static void take_measure(struct sample *sample, const chosen_trials *trials, enum measure_id id)
{
	auto_free double *values = must_calloc(trials->count, sizeof(double));
	const struct measure *measure = &measure_table[id];
	size_t count = 0;

	list_for_each(trial, trials) {
		values[count] = id == MEASURE_LOSS ? link_loss(*trial) : trial_measure(*trial, id);
		count += values[count] >= 0;
	}
	if (!count)
		return;
	measured_set(&sample->values, id, median_of(values, count));
	if (measure->leads) {
		sample->low = quantile_of(values, count, count > FEW_TRIALS ? 0.25 : 0);
		sample->high = quantile_of(values, count, count > FEW_TRIALS ? 0.75 : 1);
	}
	for (size_t i = 0; i < count; i++)
		values[i] = measure_score(measure, values[i], sample->asleep);
	measured_set(&sample->noise, id, spread_of(values, count).deviation);
}

/*
 * A search's other measures are those of one try. Other tools count loss in ways of their own. At
 * full rate a round trip is the time spent in our own queues.
 */
static bool is_judged(enum measure_id id, const struct sample *sample, const struct trial *trial)
{
	if (sample->repeats)
		return measure_table[id].leads;
	if (trial->search)
		return id == MEASURE_LOSSFREE;
	return id != MEASURE_RTT || sample->paced;
}

static void take_measures(struct sample *sample, const struct identity *identity,
			  const chosen_trials *trials)
{
	sample->paced = identity_number(identity, "rate");
	sample->repeats = identity_is_imported(identity) ? trials->count : 0;
	for_each_judged_measure(measure)
		if (trials->count && is_judged(measure_id(measure), sample, trials->item[0]))
			take_measure(sample, trials, measure_id(measure));
}

static void take_conditions(struct sample *sample, const struct trial *trial)
{
	double useful = fmax(trial_measure(trial, MEASURE_TX_USEFUL),
			     trial_measure(trial, MEASURE_RX_USEFUL));

	sample->flags |= trial->flags;
	sample->asleep |= !trial->setup || trial->setup->resolved.poll != POLLING_SPIN;
	sample->host_bound |= trial->wire == WIRE_LOCAL && useful >= BUSY_THREAD;
}

static struct sample refuse(const char *reason, unsigned int flags)
{
	struct text text = { 0 };

	text_addf(&text, "%s%s", reason, flags ? ": " : "");
	flags_describe(flags, &text);
	text_add(&text, ".");
	return (struct sample){ .refusal = text.data, .low = NAN, .high = NAN };
}

static struct sample sample_without(const struct identity *identity, const struct trials *trials,
				    unsigned int flags, size_t *count)
{
	struct sample sample = { .low = NAN, .high = NAN };
	chosen_trials chosen = { .item = must_calloc(trials->count, sizeof(const struct trial *)) };

	list_for_each(trial, trials) {
		if (trial->error || trial->flags & flags)
			continue;
		chosen.item[chosen.count++] = trial;
		take_conditions(&sample, trial);
	}
	take_measures(&sample, identity, &chosen);
	*count = chosen.count;
	free(chosen.item);
	return sample;
}

struct sample sample_of_trials(const struct identity *identity, const struct trials *trials)
{
	unsigned int flags = 0;
	size_t count;
	struct sample sample = sample_without(identity, trials, FLAGS_OF_HOST, &count);

	list_for_each(trial, trials)
		flags |= trial->flags;
	if (flags_status(flags) == STATUS_INVALID)
		return refuse("The result is invalid", flags);
	if (2 * count > trials->count)
		return sample;
	if (!(flags & FLAGS_OF_HOST))
		return refuse("Too few trials gave a number", 0);
	/* Too poor for a verdict, but a limit that it misses must not pass in silence. */
	sample = refuse("The host disturbed the trials", flags & FLAGS_OF_HOST);
	sample.disturbed = sample_without(identity, trials, 0, &count).values;
	return sample;
}

double sample_value(const struct sample *sample, const struct measure *measure)
{
	double value = measured_get(&sample->values, measure_id(measure));

	return value >= 0 ? value : NAN;
}

const struct measure *sample_main_measure(const struct sample *sample)
{
	for_each_judged_measure(measure)
		if (measure->leads && !isnan(sample_value(sample, measure)))
			return measure;
	return &measure_table[MEASURE_THROUGHPUT];
}

bool sample_is_clean(const struct sample *sample)
{
	return sample->values.known && !(sample->flags & ~FLAGS_OF_A_LIMIT);
}
