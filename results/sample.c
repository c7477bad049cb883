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

/* The caller frees its items. */
static chosen_trials trials_without(const struct trials *trials, unsigned int flags)
{
	chosen_trials chosen = { .item = must_calloc(trials->count, sizeof(const struct trial *)) };

	list_for_each(trial, trials)
		if (!trial->error && !(trial->flags & flags))
			chosen.item[chosen.count++] = trial;
	return chosen;
}

/* A sum has the discarded tries too. With a trial that was not counted, one of 0 shows nothing. */
static double pool(const chosen_trials *trials, enum measure_id id, enum pooling pooling)
{
	auto_free double *values = must_calloc(trials->count, sizeof(double));
	size_t count = 0;
	double sum = 0;

	list_for_each(trial, trials) {
		values[count] = trial_measure(*trial, id);
		sum += fmax(values[count], 0);
		count += values[count] >= 0;
		if (pooling == POOL_SUM && (*trial)->discarded)
			sum += fmax(trial_measure((*trial)->discarded, id), 0);
	}
	if (!count || (pooling == POOL_SUM && count < trials->count && !sum))
		return NAN;
	if (pooling == POOL_MEDIAN)
		return median_of(values, count);
	return pooling == POOL_MEAN ? sum / (double)count : sum;
}

static void take_figures(struct sample *sample, const struct identity *identity,
			 const chosen_trials *trusted, const chosen_trials *all)
{
	enum transport transport;
	struct error ignored;

	sample->reliable = !identity_is_imported(identity) &&
			   !transport_parse(identity->key.transport, &transport, &ignored) &&
			   transports[transport].reliable;
	sample->local = true;
	list_for_each(trial, all)
		sample->local &= (*trial)->wire == WIRE_LOCAL;
	for_each_limit(id) {
		const struct limit *limit = &limit_table[id];

		measured_set(&sample->figures, limit->measure,
			     pool(limit->pooling == POOL_SUM ? all : trusted, limit->measure,
				  limit->pooling));
	}
	measured_set(&sample->figures, MEASURE_LOSSFREE,
		     pool(trusted, MEASURE_LOSSFREE, POOL_MEDIAN));
}

struct sample sample_of_trials(const struct identity *identity, const struct trials *trials)
{
	chosen_trials all = trials_without(trials, 0),
		      quiet = trials_without(trials, FLAGS_OF_HOST);
	struct sample sample = { .low = NAN, .high = NAN };
	unsigned int flags = 0;

	list_for_each(trial, trials)
		flags |= trial->flags;
	if (flags_status(flags) == STATUS_INVALID) {
		sample = refuse("The result is invalid", flags);
	} else if (2 * quiet.count > trials->count) {
		list_for_each(trial, &quiet)
			take_conditions(&sample, *trial);
		take_measures(&sample, identity, &quiet);
		take_figures(&sample, identity, &quiet, &all);
	} else if (flags & FLAGS_OF_HOST) {
		/* Too poor for a verdict, but a limit that it misses must not pass in silence. */
		sample = refuse("The host disturbed the trials", flags & FLAGS_OF_HOST);
		take_figures(&sample, identity, &all, &all);
	} else {
		sample = refuse("Too few trials gave a number", 0);
	}
	free(all.item);
	free(quiet.item);
	return sample;
}

/* A sample that an earlier version stored has values, and no figures. */
static double figure(const struct sample *sample, enum measure_id id)
{
	return measured_get(sample->figures.known ? &sample->figures : &sample->values, id);
}

static enum measure_id limited_measure(const struct sample *sample, enum limit_id id)
{
	if (id == LIMIT_THROUGHPUT && !isnan(figure(sample, MEASURE_LOSSFREE)))
		return MEASURE_LOSSFREE;
	return id == LIMIT_LOSS && sample->reliable ? MEASURE_RETRANSMITS : limit_table[id].measure;
}

static bool is_inapplicable(const struct sample *sample, enum limit_id id)
{
	return (id == LIMIT_THROUGHPUT && sample_main_measure(sample)->lower_is_better) ||
	       (id == LIMIT_RETRANSMITS && !sample->reliable) ||
	       (id == LIMIT_LINK_ERRORS && sample->local);
}

static enum limit_state state_of(const struct sample *sample, const struct limit_check *check)
{
	bool certain = !sample->refusal || limit_table[check->id].pooling == POOL_SUM;

	if (sample->refusal && !sample->figures.known)
		return LIMIT_NOT_JUDGED;
	if (is_inapplicable(sample, check->id))
		return LIMIT_INAPPLICABLE;
	if (isnan(check->value))
		return LIMIT_UNMEASURED;
	if (limit_is_beyond(check->id, check->value, check->bound))
		return certain ? LIMIT_MISSED : LIMIT_UNCONFIRMED;
	return certain ? LIMIT_MET : LIMIT_NOT_JUDGED;
}

struct limit_check sample_check_limit(const struct sample *sample, enum limit_id id, double bound)
{
	enum measure_id measure = limited_measure(sample, id);
	struct limit_check check = { id, LIMIT_NOT_JUDGED, measure, figure(sample, measure),
				     bound };

	check.state = state_of(sample, &check);
	return check;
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
