#include "results/old/sample.h"

#include <math.h>
#include <string.h>

#include "common/statistics.h"
#include "common/text.h"
#include "host/ports/drops.h"
#include "results/flags.h"

#define BUSY_THREAD 0.7
#define FEW_TRIALS 5

/* A cell may have these for good, and then its level is still worth keeping. */
#define FLAGS_OF_A_LIMIT (1U << FLAG_MISSED_RATE | 1U << FLAG_GPU_BEHIND)

bool cell_is_imported(json_object *cell)
{
	return !strcmp(json_get_string(cell, "transport"), IMPORTED);
}

static unsigned int flags_of(json_object *trial)
{
	return flags_from_json(json_get(trial, "flags"));
}

/* What overflowed in the receiving host is in the throughput already, and no fault of the link. */
static double link_loss(json_object *trial)
{
	json_object *drops = json_get(trial, "drops");
	double lost = (double)json_get_u64(trial, "lost_messages");
	double in_host = (double)(json_get_u64(drops, drop_place_names[DROP_SOCKET]) +
				  json_get_u64(drops, drop_place_names[DROP_RING]));

	return measure_in(trial, "loss_ratio") * (lost > 0 ? fmax(1 - in_host / lost, 0) : 1);
}

static double trial_value(json_object *trial, const struct measure *measure)
{
	return measure == &measure_table[MEASURE_LOSS] ? link_loss(trial)
						       : measure_in(trial, measure->name);
}

static void put_range(json_object *sample, const double *sorted, size_t count)
{
	double quantile = count > FEW_TRIALS ? 0.25 : 0;

	json_put_double(sample, "low", quantile_of(sorted, count, quantile));
	json_put_double(sample, "high", quantile_of(sorted, count, 1 - quantile));
}

static void put_measure(json_object *sample, json_object *trials, const struct measure *measure)
{
	auto_free double *values = must_calloc(json_length(trials), sizeof(double));
	size_t count = 0;

	for (size_t i = 0; i < json_length(trials); i++) {
		values[count] = trial_value(json_at(trials, i), measure);
		count += values[count] >= 0;
	}
	json_put_double(json_get(sample, "values"), measure->name, median_of(values, count));
	if (measure->leads)
		put_range(sample, values, count);
	for (size_t i = 0; i < count; i++)
		values[i] = measure_score(measure, values[i], json_get_bool(sample, "asleep"));
	json_put_double(json_get(sample, "noise"), measure->name,
			spread_of(values, count).deviation);
}

/* At full rate a round trip is the time spent in our own queues. */
static void put_measures(json_object *sample, json_object *cell, json_object *trials)
{
	bool paced = json_get_u64(json_get(cell, "settings"), "rate");

	json_put_bool(sample, "paced", paced);
	json_put(sample, "values", json_new_object());
	json_put(sample, "noise", json_new_object());
	if (cell_is_imported(cell)) {
		json_put_u64(sample, "repeats", json_length(trials));
		put_measure(sample, trials, &measure_table[MEASURE_THROUGHPUT]);
		put_measure(sample, trials, &measure_table[MEASURE_LATENCY]);
		return;
	}
	if (json_get(json_at(trials, 0), "search")) {
		put_measure(sample, trials, &measure_table[MEASURE_LOSSFREE]);
		return;
	}
	put_measure(sample, trials, &measure_table[MEASURE_THROUGHPUT]);
	put_measure(sample, trials, &measure_table[MEASURE_LOSS]);
	if (paced)
		put_measure(sample, trials, &measure_table[MEASURE_RTT]);
}

static void put_circumstances(json_object *sample, json_object *trials)
{
	bool asleep = false, host_bound = false;
	unsigned int flags = 0;

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);
		double useful = fmax(measure_in(trial, "tx_useful_ratio"),
				     measure_in(trial, "rx_useful_ratio"));

		flags |= flags_of(trial);
		asleep |= strcmp(json_get_string(json_get(trial, "resolved"), "poll"), "spin") != 0;
		host_bound |=
			!strcmp(json_get_string(trial, "wire"), "local") && useful >= BUSY_THREAD;
	}
	if (flags)
		json_put(sample, "flags", flags_to_json(flags));
	json_put_bool(sample, "asleep", asleep);
	json_put_bool(sample, "host_bound", host_bound);
}

static json_object *refuse(json_object *sample, const char *reason, unsigned int flags)
{
	auto_text struct text text = { 0 };
	const char *separator = ": ";

	text_add(&text, reason);
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
		if (!(flags & 1U << flag))
			continue;
		text_addf(&text, "%s%s", separator, flag_table[flag].name);
		separator = ", ";
	}
	text_add(&text, ".");
	json_put_string(sample, "refusal", text_string(&text));
	return sample;
}

/* Too poor for a verdict, but a limit that it misses must not pass in silence. */
static void put_disturbed(json_object *sample, json_object *cell, json_object *trials)
{
	auto_json json_object *all = json_new_object();

	put_measures(all, cell, trials);
	json_put(sample, "disturbed", json_object_get(json_get(all, "values")));
}

json_object *sample_of(json_object *cell, json_object *trials)
{
	auto_json json_object *undisturbed = json_new_array();
	json_object *sample = json_new_object();
	unsigned int flags = 0;

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);

		flags |= flags_of(trial);
		if (json_get(trial, "measures") && !(flags_of(trial) & FLAGS_OF_HOST))
			json_append(undisturbed, json_object_get(trial));
	}
	if (flags_status(flags) == STATUS_INVALID)
		return refuse(sample, "The result is invalid", flags);
	if (2 * json_length(undisturbed) > json_length(trials)) {
		put_circumstances(sample, undisturbed);
		put_measures(sample, cell, undisturbed);
		return sample;
	}
	if (!(flags & FLAGS_OF_HOST))
		return refuse(sample, "Too few trials gave a number", 0);
	put_disturbed(sample, cell, trials);
	return refuse(sample, "The host disturbed the trials", flags & FLAGS_OF_HOST);
}

double old_sample_value(json_object *sample, const struct measure *measure)
{
	double value = json_get_double(json_get(sample, "values"), measure->name);

	return value >= 0 && isfinite(value) ? value : NAN;
}

const struct measure *old_sample_main_measure(json_object *sample)
{
	for_each_judged_measure(measure)
		if (measure->leads && !isnan(old_sample_value(sample, measure)))
			return measure;
	return &measure_table[MEASURE_THROUGHPUT];
}

bool old_sample_is_clean(json_object *sample)
{
	return json_get(sample, "values") && !(flags_of(sample) & ~FLAGS_OF_A_LIMIT);
}
