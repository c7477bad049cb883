#include "results/old/summary.h"

#include <math.h>
#include <string.h>

#include "common/statistics.h"
#include "common/text.h"
#include "common/units.h"
#include "host/ports/wire.h"
#include "results/causes.h"
#include "results/old/verdict.h"

#define UNSTEADY 0.10
#define SMALLEST_MODE 0.2
#define MODE_DEVIATIONS 4

static enum status status_of(json_object *trial)
{
	return json_get(trial, "error") ? STATUS_FAILED
					: flags_status(flags_from_json(json_get(trial, "flags")));
}

/* Returns how many of the trials have that measure. */
static size_t gather(json_object *trials, const char *name, double *values)
{
	size_t count = 0;

	for (size_t i = 0; i < json_length(trials); i++) {
		values[count] = json_get_double(json_get(json_at(trials, i), "measures"), name);
		count += !isnan(values[count]);
	}
	return count;
}

static json_object *describe_measure(json_object *trials, const char *name)
{
	auto_free double *values = must_calloc(json_length(trials), sizeof(double));
	size_t count = gather(trials, name, values);
	struct spread spread = spread_of(values, count);
	json_object *measure = json_new_object();

	json_put_double(measure, "value", spread.median);
	json_put_double(measure, "mean", spread.mean);
	json_put_double(measure, "std", spread.deviation);
	json_put_double(measure, "min", spread.min);
	json_put_double(measure, "max", spread.max);
	json_put_u64(measure, "n", count);
	return measure;
}

static json_object *describe_measures(json_object *trials)
{
	json_object *measures = json_new_object();

	for (size_t i = 0; i < json_length(trials); i++) {
		json_for_each(json_get(json_at(trials, i), "measures"), name, value)
			if (value && !json_get(measures, name))
				json_put(measures, name, describe_measure(trials, name));
	}
	return measures;
}

/* The trial whose result is nearest the cell's speaks for it where no median can. */
static json_object *typical_trial(json_object *trials, const struct measure *measure, double median)
{
	json_object *typical = NULL;
	double nearest = INFINITY;

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);
		double distance =
			fabs(json_get_double(json_get(trial, "measures"), measure->name) - median);

		if (distance < nearest) {
			nearest = distance;
			typical = trial;
		}
	}
	return typical;
}

/* But for those whose cause an earlier trial has explained. */
static void add_notes(json_object *cell, json_object *trial)
{
	json_object *notes = json_get(trial, "notes");
	auto_json json_object *explained = json_new_object();

	json_copy_all(explained, json_get(cell, "causes"));
	for (size_t i = 0; i < json_length(notes); i++) {
		const char *note = json_scalar(json_at(notes, i)), *cause = note_cause(trial, note);

		if (!json_get(explained, cause))
			note_add(cell, cause, note);
	}
}

/* Returns the index at which the upper of two groups begins in @sorted, or 0 if there is one. */
static size_t find_gap(double *sorted, size_t count)
{
	size_t least = MAX((size_t)ceil(SMALLEST_MODE * (double)count), 2);

	for (size_t i = least; i + least <= count; i++) {
		double gap = sorted[i] - sorted[i - 1];
		double within = fmax(spread_of(sorted, i).deviation,
				     spread_of(sorted + i, count - i).deviation);

		if (gap > UNSTEADY * sorted[i] && gap > MODE_DEVIATIONS * within)
			return i;
	}
	return 0;
}

static unsigned int check_steadiness(json_object *trials, const struct measure *measure,
				     json_object *cell)
{
	auto_free double *values = must_calloc(json_length(trials), sizeof(double));
	size_t count = gather(trials, measure->name, values), upper;
	struct spread spread = spread_of(values, count);
	auto_text struct text note = { 0 };
	enum flag flag;

	upper = find_gap(values, count);
	if (upper)
		text_addf(
			&note, "%zu trials were near %s, and %zu near %s.", upper,
			units_approximate(median_of(values, upper), measure->symbol).text,
			count - upper,
			units_approximate(median_of(values + upper, count - upper), measure->symbol)
				.text);
	else if (count > 2 && spread.deviation > UNSTEADY * spread.mean)
		text_addf(&note, "The trials range from %s to %s.",
			  units_approximate(spread.min, measure->symbol).text,
			  units_approximate(spread.max, measure->symbol).text);
	else
		return 0;
	flag = upper ? FLAG_BIMODAL : FLAG_UNSTABLE;
	note_add(cell, cause_name(flag), note.data);
	return 1U << flag;
}

/* Each flag is explained by the first trial that has it. */
static void put_judgement(json_object *cell, json_object *trials, json_object *typical,
			  const struct measure *measure)
{
	auto_json json_object *words = json_new_object();
	json_object *failure = NULL;
	unsigned int flags = 0;
	enum status status;

	json_put(words, "notes", json_new_array());
	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);
		unsigned int own = flags_from_json(json_get(trial, "flags"));

		if (own & ~flags)
			add_notes(words, trial);
		flags |= own;
		if (!failure && status_of(trial) == STATUS_FAILED)
			failure = trial;
	}
	if (!flags)
		add_notes(words, typical);
	flags |= check_steadiness(trials, measure, words);
	status = typical || flags_status(flags) == STATUS_INVALID ? flags_status(flags)
								  : STATUS_FAILED;
	/* Some number was had, but not from every trial. */
	if (failure && status == STATUS_VALID)
		status = STATUS_SUSPECT;
	json_put_string(cell, "status", status_names[status]);
	json_copy(cell, failure, "error");
	json_put(cell, "flags", flags_to_json(flags));
	json_copy_all(cell, words);
}

/* The worst of those trials that gave a number. */
static enum wire wire_of(json_object *trials)
{
	enum wire worst = WIRE_COUNT;

	for (enum wire wire = 0; wire < WIRE_COUNT; wire++)
		for (size_t i = 0; i < json_length(trials); i++)
			if (status_of(json_at(trials, i)) != STATUS_FAILED &&
			    !strcmp(json_get_string(json_at(trials, i), "wire"), wire_names[wire]))
				worst = wire;
	return worst == WIRE_COUNT ? WIRE_UNKNOWN : worst;
}

static void move_to_end(json_object *object, const char *key)
{
	json_object *member = json_object_get(json_get(object, key));

	json_object_object_del(object, key);
	if (member)
		json_put(object, key, member);
}

void summarise(json_object *cell, json_object *outcome)
{
	json_object *trials = json_get(cell, "trials");
	json_object *measures = describe_measures(trials);
	const struct measure *measure =
		&measure_table[json_get(measures, "latency_seconds") ? MEASURE_LATENCY
								     : MEASURE_THROUGHPUT];
	json_object *typical = typical_trial(
		trials, measure, json_get_double(json_get(measures, measure->name), "value"));

	put_judgement(cell, trials, typical, measure);
	json_put_string(cell, "wire", wire_names[wire_of(trials)]);
	json_copy(cell, typical ? typical : json_at(trials, 0), "limited_by");
	json_copy(cell, typical, "resolved");
	json_copy(cell, typical, "cpus");
	json_put(cell, "measures", measures);
	json_put_string(cell, "verdict", verdict_names[verdict_of(outcome)]);
	json_copy(cell, outcome, "comparison");
	move_to_end(cell, "trials");
	move_to_end(cell, "reruns");
}
