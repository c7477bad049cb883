#include "results/old/verdict.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "common/units.h"
#include "results/old/circumstances.h"

#define DEVIATIONS 3
#define TOO_NOISY 0.2

/* With three failures needed, a sweep of many cells raises hardly more false alarms than one. */
#define AGREEING_RERUNS 2
#define SPARE_RERUNS 2

/* A CPU's speed drifts with its neighbours, for hours on end, so that reruns agree in vain. */
#define HOST_DRIFT 0.5

/* A cell that usually loses more at full rate only shows how much faster its sender is. */
#define OVERLOAD 0.01

struct old_finding {
	enum verdict verdict;
	struct old_level level;
	double value;
	double limit; /* the worst value that is in order */
	bool under_minimum;
	const char *doubt; /* why a change is only noted */
};

enum verdict verdict_of(json_object *object)
{
	enum verdict verdict = 0;

	while (verdict < VERDICT_NOT_JUDGED &&
	       strcmp(verdict_names[verdict], json_get_string(object, "verdict")) != 0)
		verdict++;
	return verdict;
}

static double least_distance(const struct measure *measure, double tolerance)
{
	double least =
		tolerance > 0 && measure->leads ? tolerance : fmax(measure->threshold, tolerance);

	return measure->lower_is_better ? log1p(least) : -log1p(-least);
}

/* An import cannot be rerun. Its repeats stand in for that, unless a tolerance takes it at its
 * word. */
static const char *doubt_of(const struct old_finding *finding, const struct hearing *hearing,
			    const struct measure *measure)
{
	uint64_t repeats = json_get_u64(hearing->sample, "repeats");
	bool some_in_order = measure->lower_is_better
				     ? json_get_double(hearing->sample, "low") <= finding->limit
				     : json_get_double(hearing->sample, "high") >= finding->limit;

	if (!repeats || hearing->criteria.tolerance > 0)
		return NULL;
	if (repeats == 1)
		return "One sample can be an outlier, so this is only noted; use repeats, or give "
		       "a tolerance.";
	return finding->verdict == VERDICT_REGRESSED && some_in_order
		       ? "Some repeats are in order, so this is only noted."
		       : NULL;
}

static void compare_with_level(struct old_finding *finding, const struct hearing *hearing,
			       const struct measure *measure)
{
	bool asleep = json_get_bool(hearing->sample, "asleep");
	double least = least_distance(measure, hearing->criteria.tolerance);
	double noise =
		DEVIATIONS * finding->level.noise * sqrt(1 + 1 / (double)finding->level.count);
	double level = measure_score(measure, finding->level.value, asleep);
	double gain = measure_score(measure, finding->value, asleep) - level;
	double allowed = fmax(least, noise);
	bool drifts = json_get_bool(hearing->sample, "host_bound") &&
		      !hearing->criteria.tolerance && !measure->lower_is_better && gain < -allowed;

	if (drifts)
		allowed = fmax(allowed, -log1p(-HOST_DRIFT));
	finding->limit = measure_value(measure, level - allowed, asleep);
	finding->verdict = VERDICT_OK;
	if (fabs(gain) > allowed) {
		finding->verdict = gain < 0 ? VERDICT_REGRESSED : VERDICT_IMPROVED;
		finding->doubt = doubt_of(finding, hearing, measure);
	} else if (drifts) {
		finding->doubt = "A CPU set the pace, and its speed drifts, so this is only noted; "
				 "give a tolerance.";
	} else if (noise > fmax(least, -log1p(-TOO_NOISY))) {
		finding->verdict = VERDICT_TOO_NOISY;
	}
	if (finding->doubt)
		finding->verdict = VERDICT_TOO_NOISY;
}

static struct old_finding examine(const struct hearing *hearing, json_object *sample,
				  const struct measure *measure)
{
	double minimum = measure->lower_is_better ? 0 : (double)hearing->criteria.min_throughput;
	struct old_finding finding = {
		.verdict = minimum > 0 ? VERDICT_OK : VERDICT_NO_BASELINE,
		.level = old_baseline_level(hearing->baseline, measure,
					    json_get_bool(hearing->sample, "asleep")),
		.value = old_sample_value(sample, measure),
		.limit = NAN,
	};

	if (isnan(finding.value) ||
	    (measure == &measure_table[MEASURE_LOSS] && !json_get_bool(sample, "paced") &&
	     finding.level.value > OVERLOAD))
		return (struct old_finding){ .verdict = VERDICT_NOT_JUDGED };
	if (finding.level.count)
		compare_with_level(&finding, hearing, measure);
	if (minimum > 0)
		finding.limit = fmax(finding.limit, minimum);
	finding.under_minimum = finding.value < minimum;
	if (finding.under_minimum)
		finding.verdict = VERDICT_REGRESSED;
	return finding;
}

static unsigned int looks_worse(const struct hearing *hearing, json_object *sample)
{
	unsigned int worse = 0;

	for_each_judged_measure(measure)
		if (examine(hearing, sample, measure).verdict == VERDICT_REGRESSED)
			worse |= measure_bit(measure);
	return worse;
}

static unsigned int still_worse(const struct hearing *hearing)
{
	return looks_worse(hearing, hearing->sample) & ~hearing->cleared;
}

bool hearing_wants_rerun(const struct hearing *hearing)
{
	return hearing->agreed < AGREEING_RERUNS && hearing->inconclusive <= SPARE_RERUNS &&
	       (still_worse(hearing) & ~hearing->lasting);
}

void hearing_take_rerun(struct hearing *hearing, json_object *sample)
{
	if (json_get(sample, "refusal")) {
		hearing->inconclusive++;
		return;
	}
	hearing->cleared |= ~looks_worse(hearing, sample);
	hearing->agreed += still_worse(hearing) != 0;
}

static struct quantity spell(const struct measure *measure, double value)
{
	struct quantity percent;

	if (*measure->symbol != '%')
		return units_approximate(value, measure->symbol);
	snprintf(percent.text, sizeof(percent.text), "%.3g%%", 100 * value);
	return percent;
}

static void explain(struct text *text, const struct measure *measure,
		    const struct old_finding *finding)
{
	double level = finding->level.value;

	text_addf(text, " %s is %s", measure->title, spell(measure, finding->value).text);
	if (finding->under_minimum)
		text_add(text, ", under min_throughput");
	if (finding->level.count && level > 0 && measure->leads)
		text_addf(text, ", %.1f%% %s the baseline of %s; the threshold is %.1f%%",
			  100 * fabs(finding->value / level - 1),
			  finding->value < level ? "below" : "above", spell(measure, level).text,
			  100 * fabs(finding->limit / level - 1));
	else if (finding->level.count)
		text_addf(text, "; the baseline is %s, and the limit %s",
			  spell(measure, level).text, spell(measure, finding->limit).text);
	else if (!isnan(finding->limit))
		text_addf(text, "; the limit is %s", spell(measure, finding->limit).text);
	text_addf(text, ".%s%s", finding->doubt ? " " : "", finding->doubt ? finding->doubt : "");
}

static json_object *finding_to_json(const struct old_finding *finding)
{
	json_object *object = json_new_object();
	double level = finding->level.value;

	json_put_string(object, "verdict", verdict_names[finding->verdict]);
	json_put_double(object, "value", finding->value);
	json_put_double(object, "baseline", level);
	json_put_double(object, "limit", finding->limit);
	if (finding->under_minimum)
		json_put_bool(object, "under_minimum", true);
	json_put_string(object, "doubt", finding->doubt);
	json_put_double(object, "change_ratio", finding->value / level - 1);
	json_put_double(object, "threshold_ratio", fabs(finding->limit / level - 1));
	return object;
}

/* The main measure gives the verdict, unless another has regressed, which is then named first. */
static enum verdict put_findings(json_object *comparison, const struct hearing *hearing,
				 struct text *summary)
{
	json_object *measures = json_put(comparison, "measures", json_new_object());
	enum verdict verdict = VERDICT_NOT_JUDGED;
	auto_text struct text in_order = { 0 };

	for_each_judged_measure(measure) {
		struct old_finding finding = examine(hearing, hearing->sample, measure);
		bool leads = measure == old_sample_main_measure(hearing->sample);
		bool worse = finding.verdict == VERDICT_REGRESSED;
		bool cleared = worse && (hearing->cleared & measure_bit(measure));

		if (finding.verdict == VERDICT_NOT_JUDGED)
			continue;
		if (leads || worse)
			explain(worse && !cleared ? summary : &in_order, measure, &finding);
		if (cleared) {
			text_add(&in_order, " A rerun was in order.");
			finding.verdict = VERDICT_OK;
		}
		if (leads || finding.verdict == VERDICT_REGRESSED)
			verdict = finding.verdict;
		json_put(measures, measure->name, finding_to_json(&finding));
	}
	text_add(summary, text_string(&in_order));
	return verdict;
}

/* The host may be to blame, so this is no regression; but neither is the limit met. */
static void put_missed_minimum(json_object *comparison, const struct hearing *hearing,
			       struct text *summary)
{
	for_each_judged_measure(measure) {
		struct old_finding finding = {
			.verdict = VERDICT_NOT_JUDGED,
			.level.value = NAN,
			.value = json_get_double(json_get(hearing->sample, "disturbed"),
						 measure->name),
			.limit = (double)hearing->criteria.min_throughput,
			.under_minimum = true,
		};

		if (measure->lower_is_better || !(finding.value < finding.limit))
			continue;
		explain(summary, measure, &finding);
		json_put(json_provide(comparison, "measures", json_new_object), measure->name,
			 finding_to_json(&finding));
	}
}

static void put_baseline(json_object *comparison, const struct hearing *hearing,
			 struct text *summary)
{
	json_object *baseline = hearing->baseline, *changes;
	size_t count =
		old_baseline_level(baseline, old_sample_main_measure(hearing->sample), false).count;

	if (!count)
		return;
	json_copy(comparison, baseline, "basis");
	json_put_u64(comparison, "baseline_sweeps", count);
	json_put_string(comparison, "since", json_get_string(baseline, "sweep"));
	changes = json_put(
		comparison, "host_changes",
		circumstances_changes(json_get(baseline, "circumstances"), hearing->circumstances));
	if (count == 1 && json_get(hearing->sample, "values"))
		text_add(summary, " The baseline is one sweep, so this is provisional.");
	if (!json_length(changes))
		return;
	text_add(summary, " Changed since the baseline: ");
	circumstances_describe(changes, summary);
	text_add(summary, ".");
}

static enum verdict confirm(const struct hearing *hearing, struct text *summary)
{
	json_object *flags = json_get(hearing->sample, "flags");
	bool lasts = still_worse(hearing) & hearing->lasting;

	if (hearing->inconclusive && hearing->agreed < AGREEING_RERUNS && !lasts) {
		text_add(summary, " Too few reruns could be judged to confirm that.");
		return VERDICT_NOT_JUDGED;
	}
	if (hearing->agreed)
		text_addf(summary, " %u reruns agreed.", hearing->agreed);
	if (lasts)
		text_add(summary, " It has not recovered since an earlier sweep.");
	for (size_t i = 0; i < json_length(flags); i++)
		text_addf(summary, "%s%s%s",
			  i ? ", " : " Likely cause: ", json_scalar(json_at(flags, i)),
			  i + 1 == json_length(flags) ? "." : "");
	return VERDICT_REGRESSED;
}

json_object *hearing_outcome(const struct hearing *hearing)
{
	json_object *outcome = json_new_object(), *comparison = json_new_object();
	enum verdict verdict = VERDICT_NOT_JUDGED;
	auto_text struct text summary = { 0 };

	text_add(&summary, json_get_string(hearing->sample, "refusal"));
	if (summary.length) {
		put_missed_minimum(comparison, hearing, &summary);
	} else {
		verdict = put_findings(comparison, hearing, &summary);
		if (verdict == VERDICT_REGRESSED)
			verdict = confirm(hearing, &summary);
	}
	put_baseline(comparison, hearing, &summary);
	if (verdict == VERDICT_NO_BASELINE && hearing->forgetful) {
		verdict = VERDICT_NOT_JUDGED;
		text_add(&summary, " The store, which has the baselines, cannot be read.");
	}
	json_put_string(comparison, "summary", text_trim(summary.data));
	json_put_string(outcome, "verdict", verdict_names[verdict]);
	json_put(outcome, "comparison", comparison);
	return outcome;
}

bool hearing_disproved_sample(const struct hearing *hearing)
{
	return looks_worse(hearing, hearing->sample) & hearing->cleared;
}

json_object *hearing_limits(const struct hearing *hearing)
{
	struct hearing relative = *hearing;
	json_object *limits = json_new_object();

	relative.criteria.min_throughput = 0;
	for_each_judged_measure(measure)
		if (still_worse(&relative) & measure_bit(measure))
			json_put_double(limits, measure->name,
					examine(&relative, hearing->sample, measure).limit);
	return limits;
}

bool hearing_rests_on_tolerance(const struct hearing *hearing)
{
	struct hearing usual = *hearing;

	usual.criteria.tolerance = 0;
	return still_worse(&usual) != still_worse(hearing);
}

void hearing_free(struct hearing *hearing)
{
	json_unref(&hearing->sample);
	json_unref(&hearing->baseline);
	json_unref(&hearing->circumstances);
}

json_object *old_outcome_finding(json_object *outcome, const struct measure *measure)
{
	return json_get(json_get(json_get(outcome, "comparison"), "measures"), measure->name);
}

const struct measure *old_outcome_regressed_measure(json_object *outcome)
{
	for_each_judged_measure(measure)
		if (verdict_of(outcome) == VERDICT_REGRESSED &&
		    verdict_of(old_outcome_finding(outcome, measure)) == VERDICT_REGRESSED)
			return measure;
	return NULL;
}

bool old_outcome_is_unproven(json_object *outcome)
{
	for_each_judged_measure(measure) {
		json_object *finding = old_outcome_finding(outcome, measure);

		if (json_get_bool(finding, "under_minimum") && verdict_of(finding) != VERDICT_OK)
			return verdict_of(outcome) == VERDICT_NOT_JUDGED;
	}
	return false;
}

bool old_outcome_fell(json_object *outcome)
{
	for_each_judged_measure(measure) {
		json_object *finding = old_outcome_finding(outcome, measure);

		if ((verdict_of(finding) == VERDICT_REGRESSED || json_get(finding, "doubt")) &&
		    !json_get_bool(finding, "under_minimum") &&
		    measure_is_beyond(measure, json_get_double(finding, "value"),
				      json_get_double(finding, "baseline")))
			return true;
	}
	return false;
}

/* A tolerance that is given ends all doubt. */
bool old_sample_is_worse(json_object *sample, json_object *other)
{
	auto_json json_object *baseline = baseline_create("pinned");
	struct hearing hearing = { .sample = sample,
				   .baseline = baseline,
				   .criteria.tolerance =
					   old_sample_main_measure(sample)->threshold };

	old_baseline_add(baseline, other, "", NULL);
	return looks_worse(&hearing, sample);
}
