#include "results/baseline.h"

#include "common/statistics.h"

/* Nobody chose the sweeps of a history, so one odd sweep must not be able to make its median. */
#define LEAST_HISTORY 3

#define AT_LEVEL 0.02

/* A few sweeps may agree by chance, so the noise is at least that between the trials of one. */
struct level baseline_level(const struct baseline *baseline, const struct measure *measure,
			    bool asleep)
{
	double values[BASELINE_SAMPLES], scores[BASELINE_SAMPLES], within[BASELINE_SAMPLES];
	enum measure_id id = measure_id(measure);
	double best = measured_get(&baseline->best, id), median;
	size_t count = 0;

	for (size_t i = 0; i < MIN(baseline->samples.count, BASELINE_SAMPLES); i++) {
		const struct baseline_sample *sample = &baseline->samples.item[i];

		values[count] = measured_get(&sample->values, id);
		scores[count] = measure_score(measure, values[count], asleep);
		within[count] = fmax(measured_get(&sample->noise, id), 0);
		count += values[count] >= 0;
	}
	if (count < (baseline->basis == BASIS_HISTORY ? LEAST_HISTORY : 1))
		return (struct level){ 0, NAN, NAN };
	median = median_of(values, count);
	return (struct level){
		count,
		measure->lower_is_better ? fmin(median, best) : fmax(median, best),
		fmax(successive_deviation(scores, count), median_of(within, count)),
	};
}

static bool is_below_level(const struct baseline *baseline, const struct sample *sample)
{
	const struct measure *measure = sample_main_measure(sample);

	return measure_score(measure, sample_value(sample, measure), false) <
	       measure_score(measure, baseline_level(baseline, measure, false).value, false) +
		       log1p(-AT_LEVEL);
}

void baseline_add(struct baseline *baseline, const struct sample *sample, const char *sweep,
		  const struct environment *environment)
{
	struct baseline_sample *oldest = baseline->samples.item;

	if (!sample_is_clean(sample))
		return;
	if (baseline->samples.count >= BASELINE_SAMPLES)
		memmove(oldest, oldest + 1, --baseline->samples.count * sizeof(*oldest));
	*list_append(&baseline->samples) =
		(struct baseline_sample){ sample->values, sample->noise };
	if (baseline->basis == BASIS_HISTORY) {
		/* Its level only ever gets better, so a slow decline cannot take it along. */
		for_each_judged_measure(measure)
			measured_set(&baseline->best, measure_id(measure),
				     baseline_level(baseline, measure, false).value);
		if (is_below_level(baseline, sample))
			return;
	}
	string_set(&baseline->sweep, sweep);
	environment_free(&baseline->environment);
	struct_copy(environment, &baseline->environment,
		    environment ? environment : &(const struct environment){ 0 });
}

/* The cells of a path to one peer have the same environment, but for the GPU's. */
static char *route_of(const struct identity *identity)
{
	struct text route = { 0 };

	text_addf(&route, "%s%s%s%s", identity->key.path, identity->peer ? " " : "",
		  or_empty(identity->peer), identity_setting(identity, "gpu") ? " gpu" : "");
	return route.data;
}

static struct digest_environment *find_route(const struct digest *digest, const char *route)
{
	list_for_each(entry, &digest->environments)
		if (!strcmp(or_empty(entry->route), route))
			return entry;
	return NULL;
}

void digest_add(struct digest *digest, const struct identity *identity, const struct sample *sample,
		const struct environment *environment)
{
	auto_free char *route = route_of(identity);
	struct digest_environment *entry;
	struct text key = { 0 };

	if (!sample_is_clean(sample))
		return;
	cell_key_format(&identity->key, &key);
	*list_append(&digest->samples) =
		(struct digest_sample){ key.data, { sample->values, sample->noise } };
	entry = find_route(digest, route);
	entry = entry ? entry : list_append(&digest->environments);
	string_set(&entry->route, route);
	environment_free(&entry->environment);
	struct_copy(environment, &entry->environment, environment);
}

struct digest digest_of(const struct sweep *sweep)
{
	struct digest digest = { 0 };

	string_set(&digest.id, sweep->heading.id);
	list_for_each(cell, &sweep->cells) {
		auto_struct(sample) sample = sample_of_trials(&cell->identity, &cell->trials);
		auto_struct(environment) environment = environment_of(cell, sweep);

		digest_add(&digest, &cell->identity, &sample, &environment);
	}
	return digest;
}

static int by_key(const void *a, const void *b)
{
	return strcmp(or_empty(((const struct digest_sample *)a)->key),
		      or_empty(((const struct digest_sample *)b)->key));
}

void digest_replace(struct digest *old, struct digest digest)
{
	if (digest.samples.count)
		qsort(digest.samples.item, digest.samples.count, sizeof(struct digest_sample),
		      by_key);
	digest_free(old);
	*old = digest;
}

void digests_add(struct digests *digests, struct digest digest)
{
	digest_replace(list_append(digests), digest);
}

void digests_free(struct digests *digests)
{
	list_release(digests, digest_free);
}

struct baseline baseline_given(const struct digests *digests, const struct identity *identity)
{
	struct baseline baseline = { .basis = BASIS_GIVEN };
	auto_free char *route = route_of(identity);
	auto_text struct text key = { 0 };

	cell_key_format(&identity->key, &key);
	list_for_each(digest, digests) {
		const struct digest_environment *entry = find_route(digest, route);
		const struct digest_sample *found =
			digest->samples.count ? bsearch(&(struct digest_sample){ .key = key.data },
							digest->samples.item, digest->samples.count,
							sizeof(*found), by_key)
					      : NULL;

		if (found)
			baseline_add(&baseline,
				     &(struct sample){ .values = found->sample.values,
						       .noise = found->sample.noise },
				     digest->id, entry ? &entry->environment : NULL);
	}
	return baseline;
}
