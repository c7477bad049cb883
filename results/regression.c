#include "results/regression.h"

void regression_end(struct regression **regression)
{
	if (*regression)
		regression_free(*regression);
	free(*regression);
	*regression = NULL;
}

static bool has_terms(const struct regression_terms *terms)
{
	return terms->limits.known || terms->min_throughput;
}

void regression_infer_terms(struct regression *regression)
{
	struct regression_terms *terms = &regression->terms;
	const char *name = regression->report.name;

	if (has_terms(terms))
		return;
	string_set(&terms->found_by, name);
	/* Only a tolerance lets a single sample of an import regress. */
	if (regression->sample.repeats == 1)
		terms->tolerance = sample_main_measure(&regression->sample)->threshold;
	for_each_judged_measure(measure) {
		const struct measure_finding *finding =
			outcome_finding(&regression->report.outcome, measure);

		if (finding->verdict != VERDICT_REGRESSED)
			continue;
		if (!finding->under_minimum) {
			measured_set(&terms->limits, finding->measure, finding->limit);
		} else if (name && finding->limit > 0 && finding->limit < (double)INT64_MAX) {
			terms->min_throughput = (uint64_t)finding->limit;
			string_set(&terms->required_by, name);
		}
	}
}

static uint64_t beyond_limits(const struct regression_terms *terms, const struct sample *sample)
{
	uint64_t beyond = 0;

	for_each_judged_measure(measure)
		if (measure_is_beyond(measure, sample_value(sample, measure),
				      measured_get(&terms->limits, measure_id(measure))))
			beyond |= measure_bit(measure);
	return beyond;
}

static bool is_under(const struct sample *sample, uint64_t minimum)
{
	const struct measure *measure = sample_main_measure(sample);

	return !measure->lower_is_better && sample_value(sample, measure) < (double)minimum;
}

static void require(struct regression_terms *terms, uint64_t minimum, const char *name)
{
	terms->min_throughput = minimum;
	string_set(&terms->required_by, name);
}

static bool is_section(const struct sweep_source *source, const char *name)
{
	return names_find(&source->sections, or_empty(name)) < source->sections.count;
}

/* The config file has the last word, but one of its sections does not overrule another. */
static bool overrules(const struct sweep_source *source, const char *name)
{
	return source->origin == AS_CONFIGURED &&
	       (!strcasecmp(source->name, or_empty(name)) || !is_section(source, name));
}

/* A name that is no section's has only its requests to say what it requires. */
static bool restates_minimum(const struct sweep_source *source, const char *name)
{
	return overrules(source, name) ||
	       (!strcmp(source->name, or_empty(name)) && !is_section(source, name));
}

static void drop_terms_met(struct regression_terms *terms, const struct sweep_source *source,
			   const struct cell_result *result)
{
	terms->limits.known &= beyond_limits(terms, &result->sample);
	for_each_judged_measure(measure) {
		enum verdict verdict = outcome_finding(&result->outcome, measure)->verdict;

		if (overrules(source, terms->found_by) && verdict != VERDICT_REGRESSED &&
		    verdict != VERDICT_TOO_NOISY)
			terms->limits.known &= ~measure_bit(measure);
	}
	if (!is_under(&result->sample, terms->min_throughput) ||
	    restates_minimum(source, terms->required_by))
		require(terms, 0, NULL);
}

/* A limit stays as it was found, so that no later request can move it. */
static void add_terms_missed(struct regression_terms *terms, const struct sweep_source *source,
			     const struct cell_result *result)
{
	uint64_t minimum = source->criteria.min_throughput;

	if (!terms->limits.known) {
		string_set(&terms->found_by, source->name);
		terms->tolerance = source->criteria.tolerance;
	}
	for_each_judged_measure(measure)
		if (!(terms->limits.known & measure_bit(measure)))
			measured_set(&terms->limits, measure_id(measure),
				     measured_get(&result->limits, measure_id(measure)));
	if (is_under(&result->sample, minimum) && minimum > terms->min_throughput)
		require(terms, minimum, source->name);
}

static void note_result(struct regression *regression, const struct sweep_source *source,
			const struct cell_result *result)
{
	struct regression_report *report = &regression->report;

	if (!report->first_sweep) {
		string_set(&report->first_sweep, source->id);
		report->since = source->started;
	}
	string_set(&report->sweep, source->id);
	string_set(&report->name, source->name);
	report->time = source->started;
	report->imported = source->imported;
	outcome_free(&report->outcome);
	struct_copy(outcome, &report->outcome, &result->outcome);
	sample_free(&regression->sample);
	struct_copy(sample, &regression->sample, &result->sample);
}

void regression_update(struct regression **regression, const struct sweep_source *source,
		       const struct cell_result *result)
{
	*regression = *regression ? *regression : must_calloc(1, sizeof(**regression));
	drop_terms_met(&(*regression)->terms, source, result);
	if (result->outcome.verdict == VERDICT_REGRESSED) {
		add_terms_missed(&(*regression)->terms, source, result);
		note_result(*regression, source, result);
	}
	if (!has_terms(&(*regression)->terms))
		regression_end(regression);
}

uint64_t regression_lasting(const struct regression *regression,
			    const struct assessment *assessment)
{
	const struct sample *sample = &assessment->sample;
	uint64_t lasting = regression ? beyond_limits(&regression->terms, sample) : 0;

	if (regression && is_under(sample, regression->terms.min_throughput) &&
	    is_under(sample, assessment->criteria.min_throughput))
		lasting |= measure_bit(sample_main_measure(sample));
	return lasting;
}

bool regression_includes(const struct regression *regression, const struct sample *sample)
{
	return regression && (beyond_limits(&regression->terms, sample) ||
			      is_under(sample, regression->terms.min_throughput));
}

void regression_rebase(struct regression **standing, const struct baseline *baseline,
		       const struct environment *environment, bool accepted)
{
	struct regression *regression = *standing;
	auto_struct(outcome) outcome = { 0 };
	struct assessment assessment;

	if (!regression || (!accepted && !regression->terms.limits.known))
		return;
	if (accepted)
		require(&regression->terms, 0, NULL);
	assessment = (struct assessment){
		.sample = regression->sample,
		.environment = *environment,
		.baseline = *baseline,
		.criteria = { fmax(regression->terms.tolerance, 0),
			      regression->terms.min_throughput },
	};
	outcome = assessment_outcome(&assessment);
	/* A noisy pin is no evidence that the cell is well. */
	if (!accepted && outcome.verdict == VERDICT_TOO_NOISY)
		return;
	regression->terms.limits = assessment_limits(&assessment);
	outcome_free(&regression->report.outcome);
	struct_copy(outcome, &regression->report.outcome, &outcome);
	if (!has_terms(&regression->terms))
		regression_end(standing);
}
