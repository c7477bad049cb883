#include "results/assessment.h"

#include "results/cliffs.h"

#define DEVIATIONS 3
#define TOO_NOISY 0.2

/* With three failures needed, a sweep of many cells raises hardly more false alarms than one. */
#define AGREEING_RERUNS 2
#define SPARE_RERUNS 2

/* A CPU's speed drifts with its neighbours, for hours on end, so that reruns agree in vain. */
#define HOST_DRIFT 0.5

/* One measure of one sample against its level, and then against the request's limits. */
struct check {
	enum verdict verdict;
	struct level level;
	double value, limit;
	bool asked;           /* the request has a limit on it that could be checked */
	enum limit_id passed; /* the limit that it is beyond; LIMIT_COUNT for none */
	double bound;         /* of that */
	const char *doubt;
};

/* An import cannot be rerun. Its repeats stand in for that, unless it is given a tolerance. */
static const char *doubt_of(const struct check *check, const struct assessment *assessment,
			    const struct measure *measure)
{
	const struct sample *sample = &assessment->sample;
	double best = measure->lower_is_better ? sample->low : sample->high;

	if (!sample->repeats || assessment->criteria.tolerance > 0)
		return NULL;
	if (sample->repeats == 1)
		return "One sample can be an outlier, so this is only noted; use repeats, or give "
		       "a tolerance.";
	return check->verdict == VERDICT_REGRESSED &&
			       !measure_is_beyond(measure, best, check->limit)
		       ? "Some repeats are in order, so this is only noted."
		       : NULL;
}

static void compare_with_level(struct check *check, const struct assessment *assessment,
			       const struct measure *measure)
{
	bool asleep = assessment->sample.asleep;
	double least = measure_least_distance(measure, assessment->criteria.tolerance);
	double noise = DEVIATIONS * check->level.noise * sqrt(1 + 1 / (double)check->level.count);
	double level = measure_score(measure, check->level.value, asleep);
	double gain = measure_score(measure, check->value, asleep) - level;
	double allowed = fmax(least, noise);
	bool drifts = assessment->sample.host_bound && !assessment->criteria.tolerance &&
		      !measure->lower_is_better && gain < -allowed;

	if (drifts)
		allowed = fmax(allowed, -log1p(-HOST_DRIFT));
	check->limit = measure_value(measure, level - allowed, asleep);
	check->verdict = VERDICT_OK;
	if (fabs(gain) > allowed) {
		check->verdict = gain < 0 ? VERDICT_REGRESSED : VERDICT_IMPROVED;
		check->doubt = doubt_of(check, assessment, measure);
	} else if (drifts) {
		check->doubt = "A CPU set the pace, and its speed drifts, so this is only noted; "
			       "give a tolerance.";
	} else if (noise > fmax(least, -log1p(-TOO_NOISY))) {
		check->verdict = VERDICT_TOO_NOISY;
	}
	if (check->doubt)
		check->verdict = VERDICT_TOO_NOISY;
}

static struct check examine(const struct assessment *assessment, const struct sample *sample,
			    const struct measure *measure)
{
	struct check check = {
		.verdict = VERDICT_NO_BASELINE,
		.level = baseline_level(&assessment->baseline, measure, assessment->sample.asleep),
		.value = sample_value(sample, measure),
		.limit = NAN,
		.passed = LIMIT_COUNT,
	};

	if (isnan(check.value) || (measure_id(measure) == MEASURE_LOSS && !sample->paced &&
				   check.level.value > OVERLOAD)) {
		check.verdict = VERDICT_NOT_JUDGED;
		check.level = (struct level){ 0, NAN, NAN };
	}
	if (check.level.count)
		compare_with_level(&check, assessment, measure);
	return check;
}

uint64_t sample_limits_in(const struct sample *sample, const struct limits *limits,
			  enum limit_state state)
{
	uint64_t found = 0;

	for_each_limit(id)
		if (!isnan(limits_get(limits, id)) &&
		    sample_check_limit(sample, id, limits_get(limits, id)).state == state)
			found |= limit_bit(id);
	return found;
}

static uint64_t looks_worse(const struct assessment *assessment, const struct sample *sample)
{
	uint64_t worse = sample_limits_in(sample, &assessment->criteria.limits, LIMIT_MISSED);

	for_each_judged_measure(measure)
		if (sample->values.known & measure_bit(measure) &&
		    examine(assessment, sample, measure).verdict == VERDICT_REGRESSED)
			worse |= measure_bit(measure);
	return worse;
}

static uint64_t still_worse(const struct assessment *assessment)
{
	return looks_worse(assessment, &assessment->sample) & ~assessment->cleared;
}

/* The limits on what was counted, and that no rerun can undo. */
static uint64_t certain_limits(void)
{
	uint64_t certain = 0;

	for_each_limit(id)
		if (limit_table[id].pooling == POOL_SUM)
			certain |= limit_bit(id);
	return certain;
}

struct assessment assessment_begin(const struct cell *cell, const struct sweep *sweep,
				   struct criteria criteria)
{
	return (struct assessment){ .sample = sample_of_trials(&cell->identity, &cell->trials),
				    .environment = environment_of(cell, sweep),
				    .criteria = criteria };
}

bool assessment_wants_rerun(const struct assessment *assessment)
{
	return assessment->agreed < AGREEING_RERUNS && assessment->inconclusive <= SPARE_RERUNS &&
	       !assessment->sample.refusal &&
	       (still_worse(assessment) & ~(assessment->lasting | certain_limits()));
}

void assessment_take_rerun(struct assessment *assessment, const struct sample *sample)
{
	uint64_t unknown = sample_limits_in(sample, &assessment->criteria.limits, LIMIT_UNMEASURED);

	if (sample->refusal || unknown & still_worse(assessment) & ~certain_limits()) {
		assessment->inconclusive++;
		return;
	}
	assessment->cleared |= ~(looks_worse(assessment, sample) | certain_limits());
	assessment->agreed += (still_worse(assessment) & ~certain_limits()) != 0;
}

static bool reruns_fell_short(const struct assessment *assessment)
{
	return assessment->inconclusive && assessment->agreed < AGREEING_RERUNS;
}

static void add_limits(struct comparison *comparison, const struct assessment *assessment)
{
	for_each_limit(id) {
		double bound = limits_get(&assessment->criteria.limits, id);
		struct limit_check check = sample_check_limit(&assessment->sample, id, bound);

		if (check.state == LIMIT_MISSED && assessment->cleared & limit_bit(id))
			check.state = LIMIT_MET_ON_RERUN;
		else if (check.state == LIMIT_MISSED && reruns_fell_short(assessment) &&
			 !((assessment->lasting | certain_limits()) & limit_bit(id)))
			check.state = LIMIT_UNCONFIRMED;
		if (!isnan(bound))
			*list_append(&comparison->limits) = check;
	}
}

/* Returns whether it stands against the cell. */
static bool apply_limit(struct check *check, const struct limit_check *limit, bool stands_already)
{
	bool stands = limit->state == LIMIT_MISSED || limit->state == LIMIT_UNCONFIRMED;

	if (!stands && limit->state != LIMIT_MET && limit->state != LIMIT_MET_ON_RERUN)
		return false;
	if (check->verdict == VERDICT_NOT_JUDGED || check->verdict == VERDICT_NO_BASELINE) {
		check->verdict = VERDICT_OK;
		check->value = limit->value;
	}
	check->asked = true;
	if (!limit_is_beyond(limit->id, limit->bound, check->limit))
		check->limit = limit->bound;
	if (limit->state == LIMIT_MET || stands_already)
		return stands;
	check->verdict = VERDICT_REGRESSED;
	check->doubt = NULL;
	check->value = limit->value;
	check->passed = limit->id;
	check->bound = limit->bound;
	return stands;
}

/* Returns whether it looked worse, and reruns have cleared it of all that. */
static bool apply_limits(struct check *check, const struct comparison *comparison,
			 const struct assessment *assessment, const struct measure *measure)
{
	bool fell = check->verdict == VERDICT_REGRESSED &&
		    !(assessment->cleared & measure_bit(measure));
	bool stands = false;

	list_for_each(limit, &comparison->limits)
		if (limit->measure == measure_id(measure))
			stands |= apply_limit(check, limit, stands);
	if (fell && !stands)
		check->passed = LIMIT_COUNT;
	return check->verdict == VERDICT_REGRESSED && !fell && !stands;
}

static void explain(struct text *text, const struct measure *measure, const struct check *check)
{
	double level = check->level.value;

	text_add_all(text, " ",
		     check->passed == LIMIT_LOSS && measure_id(measure) == MEASURE_LOSS
			     ? "Loss"
			     : measure->title,
		     " is ", measure_text(measure, check->value).text);
	if (check->passed < LIMIT_COUNT)
		text_addf(text, ", %s %s; the limit is %s%s%s", limit_side(check->passed),
			  limit_names[check->passed], measure_text(measure, check->bound).text,
			  check->level.count ? ", and the baseline " : "",
			  check->level.count ? measure_text(measure, level).text : "");
	else if (check->level.count && level > 0 && measure->leads)
		text_addf(text, ", %.1f%% %s the baseline of %s; the threshold is %.1f%%",
			  100 * fabs(check->value / level - 1),
			  check->value < level ? "below" : "above",
			  measure_text(measure, level).text, 100 * fabs(check->limit / level - 1));
	else if (check->level.count)
		text_addf(text, "; the baseline is %s, and the limit %s",
			  measure_text(measure, level).text,
			  measure_text(measure, check->limit).text);
	else if (!isnan(check->limit))
		text_addf(text, "; the limit is %s", measure_text(measure, check->limit).text);
	text_add_all(text, ".", check->doubt ? " " : "", or_empty(check->doubt));
}

static void add_finding(struct comparison *comparison, const struct measure *measure,
			const struct check *check)
{
	bool passed = check->passed < LIMIT_COUNT;

	*list_append(&comparison->findings) = (struct measure_finding){
		.measure = measure_id(measure),
		.verdict = check->verdict,
		.value = check->value,
		.baseline = check->level.value,
		.limit = check->limit,
		.under_minimum = passed && !limit_table[check->passed].is_maximum,
		.over_maximum = passed && limit_table[check->passed].is_maximum,
		.doubt = check->doubt ? must_strdup(check->doubt) : NULL,
		.change_ratio =
			check->level.value > 0 ? check->value / check->level.value - 1 : NAN,
		.threshold_ratio =
			check->level.value > 0 ? fabs(check->limit / check->level.value - 1) : NAN,
	};
}

static uint64_t measures_in_question(const struct comparison *comparison,
				     const struct assessment *assessment)
{
	uint64_t measures = assessment->sample.values.known;

	list_for_each(limit, &comparison->limits)
		measures |= measure_bit(&measure_table[limit->measure]);
	return measures;
}

/* The main measure gives the verdict, unless another has regressed, which is then named first. */
static enum verdict add_findings(struct comparison *comparison, const struct assessment *assessment,
				 struct text *summary)
{
	enum verdict verdict = VERDICT_NOT_JUDGED;
	auto_text struct text in_order = { 0 };
	bool asked = false;

	for_each_measure_in(measure, measures_in_question(comparison, assessment)) {
		struct check check = examine(assessment, &assessment->sample, measure);
		bool cleared = apply_limits(&check, comparison, assessment, measure);
		bool leads = measure == sample_main_measure(&assessment->sample);
		bool worse = check.verdict == VERDICT_REGRESSED;

		if (check.verdict == VERDICT_NOT_JUDGED)
			continue;
		if (leads || worse || check.asked)
			explain(worse && !cleared ? summary : &in_order, measure, &check);
		if (cleared) {
			text_add(&in_order, " A rerun was in order.");
			check.verdict = VERDICT_OK;
		}
		if (verdict != VERDICT_REGRESSED && (leads || check.verdict == VERDICT_REGRESSED))
			verdict = check.verdict;
		asked |= check.asked;
		add_finding(comparison, measure, &check);
	}
	text_add(summary, text_string(&in_order));
	return verdict == VERDICT_NO_BASELINE && asked ? VERDICT_OK : verdict;
}

/* The host may be to blame, so this is no regression; but neither are the limits met. */
static void add_disturbed_findings(struct comparison *comparison,
				   const struct assessment *assessment, struct text *summary)
{
	for_each_measure_in(measure, measures_in_question(comparison, assessment)) {
		struct check check = examine(assessment, &assessment->sample, measure);

		apply_limits(&check, comparison, assessment, measure);
		if (check.passed == LIMIT_COUNT)
			continue;
		check.verdict = VERDICT_NOT_JUDGED;
		explain(summary, measure, &check);
		add_finding(comparison, measure, &check);
	}
}

static void explain_unchecked(const struct comparison *comparison, struct text *summary)
{
	list_for_each(check, &comparison->limits) {
		const struct limit *limit = &limit_table[check->id];

		if (check->state == LIMIT_UNMEASURED)
			text_addf(summary, " %s could not be checked: %s.", limit->name,
				  limit->unmeasured);
		else if (check->state == LIMIT_INAPPLICABLE)
			text_addf(summary, " %s does not apply: %s.", limit->name,
				  limit->inapplicable);
	}
}

static void add_baseline(struct comparison *comparison, const struct assessment *assessment,
			 struct text *summary)
{
	const struct baseline *baseline = &assessment->baseline;
	size_t count =
		baseline_level(baseline, sample_main_measure(&assessment->sample), false).count;
	struct baseline_used *used;

	if (!count)
		return;
	used = comparison->baseline = must_calloc(1, sizeof(*used));
	used->basis = baseline->basis;
	used->baseline_sweeps = count;
	string_set(&used->since, baseline->sweep);
	used->host_changes = environment_changes(&baseline->environment, &assessment->environment);
	if (count == 1 && !assessment->sample.refusal)
		text_add(summary, " The baseline is one sweep, so this is provisional.");
	if (!used->host_changes.count)
		return;
	text_add(summary, " Changed since the baseline: ");
	host_changes_describe(&used->host_changes, summary);
	text_add(summary, ".");
}

static enum verdict confirm(const struct assessment *assessment, struct text *summary)
{
	bool lasts = still_worse(assessment) & assessment->lasting;
	unsigned int flags = assessment->sample.flags;

	if (reruns_fell_short(assessment) && !lasts &&
	    !(still_worse(assessment) & certain_limits())) {
		text_add(summary, " Too few reruns could be judged to confirm that.");
		return VERDICT_NOT_JUDGED;
	}
	if (assessment->agreed)
		text_addf(summary, " %u reruns agreed.", assessment->agreed);
	if (lasts)
		text_add(summary, " It has not recovered since an earlier sweep.");
	if (flags) {
		text_add(summary, " Likely cause: ");
		flags_describe(flags, summary);
		text_add(summary, ".");
	}
	return VERDICT_REGRESSED;
}

struct outcome assessment_outcome(const struct assessment *assessment)
{
	struct outcome outcome = { .verdict = VERDICT_NOT_JUDGED };
	auto_text struct text summary = { 0 };

	text_add(&summary, or_empty(assessment->sample.refusal));
	add_limits(&outcome.comparison, assessment);
	if (summary.length)
		add_disturbed_findings(&outcome.comparison, assessment, &summary);
	else
		outcome.verdict = add_findings(&outcome.comparison, assessment, &summary);
	if (outcome.verdict == VERDICT_REGRESSED)
		outcome.verdict = confirm(assessment, &summary);
	else if (outcome_limit(&outcome, LIMIT_UNMEASURED))
		outcome.verdict = VERDICT_NOT_JUDGED;
	explain_unchecked(&outcome.comparison, &summary);
	add_baseline(&outcome.comparison, assessment, &summary);
	if (outcome.verdict == VERDICT_NO_BASELINE && assessment->baseline_unreadable) {
		outcome.verdict = VERDICT_NOT_JUDGED;
		text_add(&summary, " The store, which has the baselines, cannot be read.");
	}
	string_set(&outcome.comparison.summary, text_trim(summary.data));
	return outcome;
}

struct measured assessment_limits(const struct assessment *assessment)
{
	struct assessment relative = *assessment;
	struct measured limits = { 0 };
	uint64_t worse;

	relative.criteria.limits = (struct limits){ 0 };
	worse = still_worse(&relative);
	for_each_judged_measure(measure)
		if (worse & measure_bit(measure))
			measured_set(&limits, measure_id(measure),
				     examine(&relative, &relative.sample, measure).limit);
	return limits;
}

struct cell_result assessment_end(struct assessment *assessment, struct cell *cell)
{
	struct assessment usual = *assessment;
	struct cell_result result = {
		.outcome = assessment_outcome(assessment),
		.sample = assessment->sample,
		.environment = assessment->environment,
		.limits = assessment_limits(assessment),
		.disproved = looks_worse(assessment, &assessment->sample) & assessment->cleared,
	};

	usual.criteria.tolerance = 0;
	result.rests_on_tolerance = still_worse(&usual) != still_worse(assessment);
	outcome_free(&cell->outcome);
	cell->outcome = result.outcome;
	baseline_free(&assessment->baseline);
	*assessment = (struct assessment){ 0 };
	return result;
}

void assessment_free(struct assessment *assessment)
{
	sample_free(&assessment->sample);
	environment_free(&assessment->environment);
	baseline_free(&assessment->baseline);
}

void cell_result_free(struct cell_result *result)
{
	sample_free(&result->sample);
	environment_free(&result->environment);
}

bool sample_is_worse(const struct sample *sample, const struct baseline *baseline, double tolerance)
{
	struct assessment assessment = { .sample = *sample,
					 .baseline = *baseline,
					 .criteria.tolerance = tolerance };

	assessment.sample.repeats = 0;
	return looks_worse(&assessment, sample);
}

void sweep_assess(struct sweep *sweep, const struct digests *given, struct criteria criteria)
{
	struct size_curves curves = { 0 };

	memset(sweep->heading.verdicts, 0, sizeof(sweep->heading.verdicts));
	list_for_each(cell, &sweep->cells) {
		struct assessment assessment = assessment_begin(cell, sweep, criteria);

		if (given)
			assessment.baseline = baseline_given(given, &cell->identity);
		size_curves_add(&curves, &cell->identity, &assessment.sample);
		outcome_free(&cell->outcome);
		cell->outcome = assessment_outcome(&assessment);
		sweep->heading.verdicts[cell->outcome.verdict]++;
		assessment_free(&assessment);
	}
	size_curves_finish(&curves, &sweep->details.cliffs);
}
