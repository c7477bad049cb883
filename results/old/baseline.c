#include "results/old/baseline.h"

#include <math.h>
#include <string.h>

#include "common/statistics.h"
#include "common/text.h"
#include "results/old/circumstances.h"

/* Nobody chose the sweeps of a history, so one odd sweep must not be able to make its median. */
#define LEAST_HISTORY 3

#define AT_LEVEL 0.02

json_object *baseline_create(const char *basis)
{
	json_object *baseline = json_new_object();

	json_put_string(baseline, "basis", basis);
	return baseline;
}

static bool is_history(json_object *baseline)
{
	return !strcmp(json_get_string(baseline, "basis"), "history");
}

/* A few sweeps may agree by chance, so the noise is at least that between the trials of one. */
struct old_level old_baseline_level(json_object *baseline, const struct measure *measure,
				    bool asleep)
{
	double values[BASELINE_SAMPLES], scores[BASELINE_SAMPLES], within[BASELINE_SAMPLES];
	double best = json_get_double(json_get(baseline, "best"), measure->name), median;
	json_object *samples = json_get(baseline, "samples");
	size_t count = 0;

	for (size_t i = 0; i < MIN(json_length(samples), BASELINE_SAMPLES); i++) {
		json_object *sample = json_at(samples, i);

		values[count] = old_sample_value(sample, measure);
		scores[count] = measure_score(measure, values[count], asleep);
		within[count] = fmax(json_get_double(json_get(sample, "noise"), measure->name), 0);
		count += !isnan(values[count]);
	}
	if (count < (is_history(baseline) ? LEAST_HISTORY : 1))
		return (struct old_level){ 0, NAN, NAN };
	median = median_of(values, count);
	return (struct old_level){
		count,
		measure->lower_is_better ? fmin(median, best) : fmax(median, best),
		fmax(successive_deviation(scores, count), median_of(within, count)),
	};
}

/* The level of a history only ever gets better, so a slow decline cannot take it along. */
static void ratchet(json_object *baseline)
{
	json_object *best = json_provide(baseline, "best", json_new_object);

	for_each_judged_measure(measure)
		json_put_double(best, measure->name,
				old_baseline_level(baseline, measure, false).value);
}

void old_baseline_add(json_object *baseline, json_object *sample, const char *sweep,
		      json_object *circumstances)
{
	const struct measure *measure = old_sample_main_measure(sample);
	json_object *samples, *kept;

	if (!old_sample_is_clean(sample))
		return;
	samples = json_provide(baseline, "samples", json_new_array);
	if (json_length(samples) >= BASELINE_SAMPLES)
		json_object_array_del_idx(samples, 0, 1);
	kept = json_append(samples, json_new_object());
	json_copy(kept, sample, "values");
	json_copy(kept, sample, "noise");
	if (is_history(baseline)) {
		ratchet(baseline);
		if (measure_score(measure, old_sample_value(sample, measure), false) <
		    measure_score(measure, old_baseline_level(baseline, measure, false).value,
				  false) +
			    log1p(-AT_LEVEL))
			return;
	}
	json_put_string(baseline, "sweep", sweep);
	json_put(baseline, "circumstances", json_object_get(circumstances));
}

void cell_key(json_object *cell, struct text *key)
{
	text_addf(key, "%s %s %s", json_get_string(cell, "path"),
		  json_get_string(cell, "transport"), json_get_string(cell, "cell"));
}

/* The cells of a path to one peer have the same circumstances, but for the GPU's. */
static const char *route_of(json_object *cell, struct text *route)
{
	text_add(route, json_get_string(cell, "path"));
	if (json_get(cell, "peer"))
		text_addf(route, " %s", json_get_string(cell, "peer"));
	if (json_get(json_get(cell, "settings"), "gpu"))
		text_add(route, " gpu");
	return route->data;
}

void old_digest_add(json_object *digest, json_object *cell, json_object *sample,
		    json_object *circumstances)
{
	json_object *samples = json_provide(digest, "samples", json_new_object), *kept;
	auto_text struct text key = { 0 }, route = { 0 };

	if (!old_sample_is_clean(sample))
		return;
	cell_key(cell, &key);
	kept = json_put(samples, key.data, json_new_object());
	json_copy(kept, sample, "values");
	json_copy(kept, sample, "noise");
	json_put(json_provide(digest, "circumstances", json_new_object), route_of(cell, &route),
		 json_object_get(circumstances));
}

json_object *old_digest_of(json_object *sweep)
{
	json_object *digest = json_new_object(), *cells = json_get(sweep, "cells");

	json_copy(digest, sweep, "id");
	json_put(digest, "samples", json_new_object());
	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *cell = json_at(cells, i);
		auto_json json_object *sample = sample_of(cell, json_get(cell, "trials"));
		auto_json json_object *circumstances =
			circumstances_of(cell, json_get(sweep, "host"), json_get(sweep, "labels"));

		old_digest_add(digest, cell, sample, circumstances);
	}
	return digest;
}

json_object *baseline_from_digests(json_object *digests, json_object *cell)
{
	json_object *baseline = baseline_create("given");
	auto_text struct text key = { 0 }, route = { 0 };

	route_of(cell, &route);
	cell_key(cell, &key);
	for (size_t i = 0; i < json_length(digests); i++) {
		json_object *digest = json_at(digests, i);

		old_baseline_add(baseline, json_get(json_get(digest, "samples"), key.data),
				 json_get_string(digest, "id"),
				 json_get(json_get(digest, "circumstances"), route.data));
	}
	return baseline;
}
