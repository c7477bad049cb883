#include "daemon/sweeps/summary.h"

#include <math.h>
#include <string.h>

#include "common/statistics.h"
#include "daemon/ports/wire.h"
#include "daemon/sweeps/flags.h"

static enum status status_of(json_object *trial)
{
	return json_get(trial, "error") ? STATUS_FAILED
					: flags_status(flags_from_json(json_get(trial, "flags")));
}

static json_object *describe_measure(json_object *trials, const char *name)
{
	auto_free double *values = must_calloc(json_length(trials), sizeof(double));
	json_object *measure = json_new_object();
	struct spread spread;
	size_t count = 0;

	for (size_t i = 0; i < json_length(trials); i++) {
		values[count] = json_get_double(json_get(json_at(trials, i), "measures"), name);
		count += !isnan(values[count]);
	}
	spread = spread_of(values, count);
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
		json_object *own = json_get(json_at(trials, i), "measures");

		if (!own)
			continue;
		json_object_object_foreach(own, name, value)
			if (value && !json_get(measures, name))
				json_put(measures, name, describe_measure(trials, name));
	}
	return measures;
}

/* The trial whose throughput is nearest the cell's speaks for it where no median can. */
static json_object *typical_trial(json_object *trials, double median)
{
	json_object *typical = NULL;
	double nearest = INFINITY;

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);
		double distance = fabs(
			json_get_double(json_get(trial, "measures"), "throughput_bps") - median);

		if (distance < nearest) {
			nearest = distance;
			typical = trial;
		}
	}
	return typical;
}

static void add_notes(json_object *notes, json_object *trial)
{
	json_object *own = json_get(trial, "notes");

	for (size_t i = 0; i < json_length(own); i++) {
		bool known = false;

		for (size_t j = 0; j < json_length(notes); j++)
			known |= json_object_equal(json_at(notes, j), json_at(own, i));
		if (!known)
			json_append(notes, json_object_get(json_at(own, i)));
	}
}

static void borrow(json_object *cell, json_object *trial, const char *key)
{
	if (json_get(trial, key))
		json_put(cell, key, json_object_get(json_get(trial, key)));
}

/* Each flag is explained by the first trial that has it. */
static void put_judgement(json_object *cell, json_object *trials, json_object *typical)
{
	json_object *notes = json_new_array(), *failure = NULL;
	unsigned int flags = 0;
	enum status status;

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *trial = json_at(trials, i);
		unsigned int own = flags_from_json(json_get(trial, "flags"));

		if (own & ~flags)
			add_notes(notes, trial);
		flags |= own;
		if (!failure && status_of(trial) == STATUS_FAILED)
			failure = trial;
	}
	if (!flags)
		add_notes(notes, typical);
	status = typical ? flags_status(flags) : STATUS_FAILED;
	/* Some number was had, but not from every trial. */
	if (failure && status == STATUS_VALID)
		status = STATUS_SUSPECT;
	json_put_string(cell, "status", status_names[status]);
	borrow(cell, failure, "error");
	json_put(cell, "flags", flags_to_json(flags));
	json_put(cell, "notes", notes);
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

void summarise(json_object *cell, json_object *trials)
{
	json_object *measures = describe_measures(trials);
	json_object *typical = typical_trial(
		trials, json_get_double(json_get(measures, "throughput_bps"), "value"));

	put_judgement(cell, trials, typical);
	json_put_string(cell, "wire", wire_names[wire_of(trials)]);
	borrow(cell, typical ? typical : json_at(trials, 0), "limited_by");
	borrow(cell, typical, "resolved");
	borrow(cell, typical, "cpus");
	json_put(cell, "measures", measures);
}
