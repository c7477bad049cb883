#include "results/assessment.h"

#include <stdio.h>

#include "results/cliffs.h"

#define DEVIATIONS 3
#define TOO_NOISY 0.2

/* With three failures needed, a sweep of many cells raises hardly more false alarms than one. */
#define AGREEING_RERUNS 2
#define SPARE_RERUNS 2

/* A CPU's speed drifts with its neighbours, for hours on end, so that reruns agree in vain. */
#define HOST_DRIFT 0.5

/* One measure of one sample against its level. */
struct check {
	enum verdict verdict;
	struct level level;
	double value, limit;
	bool under_minimum;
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
	double minimum = measure->lower_is_better ? 0 : (double)assessment->criteria.min_throughput;
	struct check check = {
		.verdict = minimum > 0 ? VERDICT_OK : VERDICT_NO_BASELINE,
		.level = baseline_level(&assessment->baseline, measure, assessment->sample.asleep),
		.value = sample_value(sample, measure),
		.limit = NAN,
	};

	if (isnan(check.value) ||
	    (measure_id(measure) == MEASURE_LOSS && !sample->paced && check.level.value > OVERLOAD))
		return (struct check){ .verdict = VERDICT_NOT_JUDGED };
	if (check.level.count)
		compare_with_level(&check, assessment, measure);
	if (minimum > 0)
		check.limit = fmax(check.limit, minimum);
	check.under_minimum = check.value < minimum;
	if (check.under_minimum) {
		check.verdict = VERDICT_REGRESSED;
		check.doubt = NULL;
	}
	return check;
}

static uint64_t looks_worse(const struct assessment *assessment, const struct sample *sample)
{
	uint64_t worse = 0;

	for_each_judged_measure(measure)
		if (examine(assessment, sample, measure).verdict == VERDICT_REGRESSED)
			worse |= measure_bit(measure);
	return worse;
}

static uint64_t still_worse(const struct assessment *assessment)
{
	return looks_worse(assessment, &assessment->sample) & ~assessment->cleared;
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
	       (still_worse(assessment) & ~assessment->lasting);
}

void assessment_take_rerun(struct assessment *assessment, const struct sample *sample)
{
	if (sample->refusal) {
		assessment->inconclusive++;
		return;
	}
	assessment->cleared |= ~looks_worse(assessment, sample);
	assessment->agreed += still_worse(assessment) != 0;
}

static struct quantity spell(const struct measure *measure, double value)
{
	struct quantity percent;

	if (*measure->symbol != '%')
		return units_approximate(value, measure->symbol);
	snprintf(percent.text, sizeof(percent.text), "%.3g%%", 100 * value);
	return percent;
}

static void explain(struct text *text, const struct assessment *assessment,
		    const struct measure *measure, const struct check *check)
{
	double level = check->level.value;

	text_addf(text, " %s is %s", measure->title, spell(measure, check->value).text);
	if (check->under_minimum)
		text_addf(text, ", under min_throughput; the limit is %s%s%s",
			  spell(measure, (double)assessment->criteria.min_throughput).text,
			  check->level.count ? ", and the baseline " : "",
			  check->level.count ? spell(measure, level).text : "");
	else if (check->level.count && level > 0 && measure->leads)
		text_addf(text, ", %.1f%% %s the baseline of %s; the threshold is %.1f%%",
			  100 * fabs(check->value / level - 1),
			  check->value < level ? "below" : "above", spell(measure, level).text,
			  100 * fabs(check->limit / level - 1));
	else if (check->level.count)
		text_addf(text, "; the baseline is %s, and the limit %s",
			  spell(measure, level).text, spell(measure, check->limit).text);
	else if (!isnan(check->limit))
		text_addf(text, "; the limit is %s", spell(measure, check->limit).text);
	text_addf(text, ".%s%s", check->doubt ? " " : "", or_empty(check->doubt));
}

static void add_finding(struct comparison *comparison, const struct measure *measure,
			const struct check *check)
{
	*list_append(&comparison->findings) = (struct measure_finding){
		.measure = measure_id(measure),
		.verdict = check->verdict,
		.value = check->value,
		.baseline = check->level.value,
		.limit = check->limit,
		.under_minimum = check->under_minimum,
		.doubt = check->doubt ? must_strdup(check->doubt) : NULL,
		.change_ratio =
			check->level.value > 0 ? check->value / check->level.value - 1 : NAN,
		.threshold_ratio =
			check->level.value > 0 ? fabs(check->limit / check->level.value - 1) : NAN,
	};
}

/* The main measure gives the verdict, unless another has regressed, which is then named first. */
static enum verdict add_findings(struct comparison *comparison, const struct assessment *assessment,
				 struct text *summary)
{
	enum verdict verdict = VERDICT_NOT_JUDGED;
	auto_text struct text in_order = { 0 };

	for_each_judged_measure(measure) {
		struct check check = examine(assessment, &assessment->sample, measure);
		bool leads = measure == sample_main_measure(&assessment->sample);
		bool worse = check.verdict == VERDICT_REGRESSED;
		bool cleared = worse && (assessment->cleared & measure_bit(measure));

		if (check.verdict == VERDICT_NOT_JUDGED)
			continue;
		if (leads || worse)
			explain(worse && !cleared ? summary : &in_order, assessment, measure,
				&check);
		if (cleared) {
			text_add(&in_order, " A rerun was in order.");
			check.verdict = VERDICT_OK;
		}
		if (verdict != VERDICT_REGRESSED && (leads || check.verdict == VERDICT_REGRESSED))
			verdict = check.verdict;
		add_finding(comparison, measure, &check);
	}
	text_add(summary, text_string(&in_order));
	return verdict;
}

/* The host may be to blame, so this is no regression; but neither is the limit met. */
static void add_missed_minimum(struct comparison *comparison, const struct assessment *assessment,
			       struct text *summary)
{
	for_each_judged_measure(measure) {
		struct check check = {
			.verdict = VERDICT_NOT_JUDGED,
			.level.value = NAN,
			.value = measured_get(&assessment->sample.disturbed, measure_id(measure)),
			.limit = (double)assessment->criteria.min_throughput,
			.under_minimum = true,
		};

		if (measure->lower_is_better || !(check.value < check.limit))
			continue;
		explain(summary, assessment, measure, &check);
		add_finding(comparison, measure, &check);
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

	if (assessment->inconclusive && assessment->agreed < AGREEING_RERUNS && !lasts) {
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
	if (summary.length)
		add_missed_minimum(&outcome.comparison, assessment, &summary);
	else
		outcome.verdict = add_findings(&outcome.comparison, assessment, &summary);
	if (outcome.verdict == VERDICT_REGRESSED)
		outcome.verdict = confirm(assessment, &summary);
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

	relative.criteria.min_throughput = 0;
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
	cell_summarise(cell);
	list_for_each(statistics, &cell->measures)
		if (measure_table[statistics->measure].metric && cell->status != STATUS_INVALID)
			measured_set(&result.shown, statistics->measure, statistics->value);
	cell_drop_summary(cell);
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
