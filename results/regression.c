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
	return terms->limits.known || terms->required.asked;
}

/* A @bound of NAN drops the limit. */
static void require(struct regression_terms *terms, enum limit_id id, double bound,
		    const char *name)
{
	limits_set(&terms->required, id, bound);
	string_set(&terms->required_by[id], name);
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
		if (!finding->under_minimum)
			measured_set(&terms->limits, finding->measure, finding->limit);
		else if (name && finding->limit > 0)
			require(terms, LIMIT_THROUGHPUT, finding->limit, name);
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

static uint64_t misses(const struct sample *sample, const struct limits *limits)
{
	return sample_limits_in(sample, limits, LIMIT_MISSED);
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
static bool restates_limits(const struct sweep_source *source, const char *name)
{
	return overrules(source, name) ||
	       (!strcmp(source->name, or_empty(name)) && !is_section(source, name));
}

/* A result that lacks the figure shows nothing. */
static bool meets(const struct sample *sample, const struct limits *limits, enum limit_id id)
{
	enum limit_state state = sample_check_limit(sample, id, limits_get(limits, id)).state;

	return state == LIMIT_MET || state == LIMIT_INAPPLICABLE;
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
	for_each_limit(id)
		if (meets(&result->sample, &terms->required, id) ||
		    restates_limits(source, terms->required_by[id]))
			require(terms, id, NAN, NULL);
}

/* A limit stays as it was found, so that no later request can move it. */
static void add_terms_missed(struct regression_terms *terms, const struct sweep_source *source,
			     const struct cell_result *result)
{
	if (!terms->limits.known) {
		string_set(&terms->found_by, source->name);
		terms->tolerance = source->criteria.tolerance;
	}
	for_each_judged_measure(measure)
		if (!(terms->limits.known & measure_bit(measure)))
			measured_set(&terms->limits, measure_id(measure),
				     measured_get(&result->limits, measure_id(measure)));
	list_for_each(check, &result->outcome.comparison.limits) {
		double standing = limits_get(&terms->required, check->id);

		if (check->state == LIMIT_MISSED &&
		    (isnan(standing) || limit_is_beyond(check->id, standing, check->bound)))
			require(terms, check->id, check->bound, source->name);
	}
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
	if (!*regression && result->outcome.verdict != VERDICT_REGRESSED)
		return;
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

	if (!regression)
		return 0;
	return beyond_limits(&regression->terms, sample) |
	       misses(sample, &regression->terms.required);
}

bool regression_includes(const struct regression *regression, const struct sample *sample)
{
	return regression && (beyond_limits(&regression->terms, sample) ||
			      misses(sample, &regression->terms.required));
}

void regression_rebase(struct regression **standing, const struct baseline *baseline,
		       const struct environment *environment, bool accepted)
{
	struct regression *regression = *standing;
	auto_struct(outcome) outcome = { 0 };
	struct assessment assessment;

	if (!regression || (!accepted && !regression->terms.limits.known))
		return;
	for_each_limit(id)
		if (accepted)
			require(&regression->terms, id, NAN, NULL);
	assessment = (struct assessment){
		.sample = regression->sample,
		.environment = *environment,
		.baseline = *baseline,
		.criteria = { fmax(regression->terms.tolerance, 0), regression->terms.required },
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
