#include "results/old/regression.h"

#include <string.h>

/* Release 89a8047 stored no terms, and its last findings stand in for them. */
static json_object *terms_from_findings(json_object *regression)
{
	json_object *terms = json_new_object(),
		    *limits = json_put(terms, "limits", json_new_object());
	const char *name = json_get_string(regression, "name");

	json_put_string(terms, "found_by", name);
	for_each_judged_measure(measure) {
		json_object *finding = old_outcome_finding(regression, measure);
		double limit = json_get_double(finding, "limit");

		if (verdict_of(finding) != VERDICT_REGRESSED)
			continue;
		if (!json_get_bool(finding, "under_minimum")) {
			json_put_double(limits, measure->name, limit);
		} else if (*name) {
			json_put_double(terms, "min_throughput", limit);
			json_put_string(terms, "required_by", name);
		}
	}
	return terms;
}

static json_object *terms_of(json_object *regression)
{
	json_object *terms = json_get(regression, "terms");

	return json_get(terms, "limits") ? json_object_get(terms) : terms_from_findings(regression);
}

static bool has_limits(json_object *terms)
{
	return json_object_object_length(json_members(json_get(terms, "limits")));
}

static unsigned int beyond_limits(json_object *terms, json_object *sample)
{
	unsigned int beyond = 0;

	for_each_judged_measure(measure)
		if (measure_is_beyond(measure, old_sample_value(sample, measure),
				      json_get_double(json_get(terms, "limits"), measure->name)))
			beyond |= measure_bit(measure);
	return beyond;
}

static bool is_under(json_object *sample, double minimum)
{
	const struct measure *measure = old_sample_main_measure(sample);

	return !measure->lower_is_better && old_sample_value(sample, measure) < minimum;
}

static bool is_under_minimum(json_object *terms, json_object *sample)
{
	return is_under(sample, json_get_double(terms, "min_throughput"));
}

static void drop_minimum(json_object *terms)
{
	json_object_object_del(terms, "min_throughput");
	json_object_object_del(terms, "required_by");
}

/* The config file has the last word, but one of its sections does not overrule another. */
static bool overrules(const struct live_sweep *sweep, const char *name)
{
	return sweep->origin == AS_CONFIGURED &&
	       (!strcasecmp(sweep_name(sweep), name) || !sweep_knows_section(sweep, name));
}

/* A name that is no section's has only its requests to say what it requires. */
static bool restates_minimum(const struct live_sweep *sweep, const char *name)
{
	return overrules(sweep, name) ||
	       (!strcmp(sweep_name(sweep), name) && !sweep_knows_section(sweep, name));
}

static void drop_terms_met(json_object *terms, const struct live_sweep *sweep, json_object *result)
{
	json_object *sample = json_get(result, "sample"), *outcome = json_get(result, "outcome");
	unsigned int beyond = beyond_limits(terms, sample);

	for_each_judged_measure(measure) {
		enum verdict verdict = verdict_of(old_outcome_finding(outcome, measure));

		if (!(beyond & measure_bit(measure)) ||
		    (overrules(sweep, json_get_string(terms, "found_by")) &&
		     verdict != VERDICT_REGRESSED && verdict != VERDICT_TOO_NOISY))
			json_object_object_del(json_get(terms, "limits"), measure->name);
	}
	if (!is_under_minimum(terms, sample) ||
	    restates_minimum(sweep, json_get_string(terms, "required_by")))
		drop_minimum(terms);
}

/* A limit stays as it was found, so that no later request can move it. */
static void add_terms_missed(json_object *terms, const struct live_sweep *sweep,
			     json_object *result)
{
	double minimum = (double)sweep->criteria.min_throughput;

	if (!has_limits(terms)) {
		json_put(terms, "found_by", json_object_new_string(sweep_name(sweep)));
		json_put_double(terms, "tolerance", sweep->criteria.tolerance);
	}
	json_for_each(json_get(result, "limits"), name, limit)
		if (!json_get(json_get(terms, "limits"), name))
			json_put(json_get(terms, "limits"), name, json_object_get(limit));
	if (is_under(json_get(result, "sample"), minimum) &&
	    !(json_get_double(terms, "min_throughput") >= minimum)) {
		json_put_double(terms, "min_throughput", minimum);
		json_put_string(terms, "required_by", sweep_name(sweep));
	}
}

static void note_result(json_object **regression, const struct live_sweep *sweep,
			json_object *result)
{
	if (!*regression) {
		*regression = json_new_object();
		json_put_string(*regression, "first_sweep", sweep->id);
		json_put_time(*regression, "since", sweep->started);
	}
	json_put_string(*regression, "sweep", sweep->id);
	json_put_time(*regression, "time", sweep->started);
	json_object_object_del(*regression, "name");
	json_put_string(*regression, "name", sweep_name(sweep));
	json_put_bool(*regression, "imported", sweep->import);
	json_copy_all(*regression, json_get(result, "outcome"));
	json_copy(*regression, result, "sample");
}

static void set_terms(json_object **regression, json_object *terms)
{
	if (has_limits(terms) || json_get(terms, "min_throughput"))
		json_put(*regression, "terms", json_object_get(terms));
	else
		json_unref(regression);
}

void old_regression_update(json_object **regression, const struct live_sweep *sweep,
			   json_object *result)
{
	auto_json json_object *terms = terms_of(*regression);

	drop_terms_met(terms, sweep, result);
	if (verdict_of(json_get(result, "outcome")) == VERDICT_REGRESSED) {
		add_terms_missed(terms, sweep, result);
		note_result(regression, sweep, result);
	}
	set_terms(regression, terms);
}

unsigned int old_regression_lasting(json_object *regression, const struct hearing *hearing)
{
	auto_json json_object *terms = terms_of(regression);
	unsigned int lasting = beyond_limits(terms, hearing->sample);

	if (is_under_minimum(terms, hearing->sample) &&
	    is_under(hearing->sample, (double)hearing->criteria.min_throughput))
		lasting |= measure_bit(old_sample_main_measure(hearing->sample));
	return lasting;
}

bool old_regression_includes(json_object *regression, json_object *sample)
{
	auto_json json_object *terms = terms_of(regression);

	return beyond_limits(terms, sample) || is_under_minimum(terms, sample);
}

/* The last sample of an old regression may be a single one, which a tolerance had vouched for. */
static struct criteria criteria_of(json_object *terms, json_object *sample)
{
	double tolerance = json_get_double(terms, "tolerance"),
	       minimum = json_get_double(terms, "min_throughput");

	if (!(tolerance > 0))
		tolerance = json_get_u64(sample, "repeats") == 1
				    ? old_sample_main_measure(sample)->threshold
				    : 0;
	return (struct criteria){ tolerance, minimum > 0 ? (uint64_t)minimum : 0 };
}

void old_regression_rebase(json_object **regression, json_object *baseline,
			   json_object *circumstances, bool accepted)
{
	auto_json json_object *terms = terms_of(*regression), *outcome = NULL;
	struct hearing hearing = { .sample = json_get(*regression, "sample"),
				   .baseline = baseline,
				   .circumstances = circumstances };

	if (!*regression || (!accepted && !has_limits(terms)))
		return;
	if (accepted)
		drop_minimum(terms);
	hearing.criteria = criteria_of(terms, hearing.sample);
	outcome = hearing_outcome(&hearing);
	/* A noisy pin is no evidence that the cell is well. */
	if (!accepted && verdict_of(outcome) == VERDICT_TOO_NOISY)
		return;
	json_put(terms, "limits", hearing_limits(&hearing));
	if (verdict_of(outcome) == VERDICT_REGRESSED)
		json_copy_all(*regression, outcome);
	set_terms(regression, terms);
}

void old_regression_show(json_object *regression, json_object *entry)
{
	const struct measure *measure = old_outcome_regressed_measure(regression);

	json_for_each(regression, name, value)
		if (strcmp(name, "sample") != 0 && strcmp(name, "terms") != 0)
			json_put(entry, name, json_object_get(value));
	json_put_string(entry, "regressed_measure", measure ? measure->name : NULL);
}
