#include "results/history.h"

/* Fewer pins than this say too little of the noise to tell a lower level from it. */
#define TELLING_PINS 3

void past_results_free(struct past_results *results)
{
	list_release(results, past_result_free);
}

void history_free(struct history *history)
{
	baseline_free(&history->baseline);
	regression_end(&history->regression);
	past_results_free(&history->pins);
}

/* A tolerance also ends the allowance for a CPU's drift. */
static bool is_worse_than(const struct sample *sample, const struct sample *other, double tolerance)
{
	auto_struct(baseline) baseline = { .basis = BASIS_PINNED };

	baseline_add(&baseline, other, NULL, NULL);
	return sample_is_worse(
		sample, &baseline,
		fmin(tolerance > 0 ? tolerance : 1, sample_main_measure(sample)->threshold));
}

/* A pin in which the cell had moved hides the older ones, unless they show the same move. */
static bool hides(const struct past_result *newer, const struct past_result *older)
{
	enum verdict verdict = newer->outcome.verdict;

	return (verdict == VERDICT_REGRESSED || verdict == VERDICT_IMPROVED) &&
	       (older->outcome.verdict != verdict ||
		is_worse_than(&newer->sample, &older->sample, 0) ||
		is_worse_than(&older->sample, &newer->sample, 0));
}

static bool is_set_aside(const struct history *history, const struct past_result *pin)
{
	const struct names *set_aside = &history->baseline.set_aside;

	return names_find(set_aside, pin->sweep) < set_aside->count;
}

/* Of the pins but for that of sweep @without, or else of the history. */
static struct baseline baseline_in_force(const struct history *history, int64_t without)
{
	const struct past_result *chosen[BASELINE_SAMPLES];
	struct baseline baseline = { .basis = BASIS_PINNED };
	size_t count = 0;

	list_for_each(pin, &history->pins) {
		if (pin->order == without || !sample_is_clean(&pin->sample) ||
		    is_set_aside(history, pin))
			continue;
		if (count == BASELINE_SAMPLES || (count && hides(chosen[count - 1], pin)))
			break;
		chosen[count++] = pin;
	}
	if (!count)
		struct_copy(baseline, &baseline, &history->baseline);
	while (count--)
		baseline_add(&baseline, &chosen[count]->sample, chosen[count]->sweep,
			     &chosen[count]->environment);
	return baseline;
}

void history_inform(const struct history *history, struct assessment *assessment)
{
	assessment->baseline = baseline_in_force(history, 0);
	assessment->lasting = regression_lasting(history->regression, assessment);
}

/*
 * Nobody runs an unnamed request again, so nothing would end a regression that only its terms find.
 * An import has no reruns, and needs a tolerance in their place.
 */
bool result_is_one_off(const struct cell_result *result, const struct sweep_source *source)
{
	return source->has_given_baseline ||
	       (!*source->name && !source->imported &&
		(source->criteria.limits.asked || result->rests_on_tolerance));
}

void history_take(struct history *history, const struct sweep_source *source,
		  const struct cell_result *result)
{
	if (result->outcome.verdict == VERDICT_NOT_JUDGED)
		return;
	regression_update(&history->regression, source, result);
	if (!history->regression && !result->disproved)
		baseline_add(&history->baseline, &result->sample, source->id, &result->environment);
}

static bool is_pinned(const struct history *history, const struct past_result *result)
{
	list_for_each(pin, &history->pins)
		if (pin->order == result->order)
			return true;
	return false;
}

/* With enough evidence for a verdict or without. */
static bool fell_at_the_time(const struct past_result *result)
{
	for_each_judged_measure(measure) {
		const struct measure_finding *finding = outcome_finding(&result->outcome, measure);

		if ((finding->verdict == VERDICT_REGRESSED || finding->doubt) &&
		    !finding_is_beyond_limit(finding) &&
		    measure_is_beyond(measure, finding->value, finding->baseline))
			return true;
	}
	return false;
}

/* Than the baseline that was in force @before it was pinned. */
static bool is_lower(const struct history *history, const struct past_result *pin,
		     const struct baseline *before)
{
	if (!is_pinned(history, pin) || !sample_is_clean(&pin->sample))
		return false;
	if (history->regression)
		return regression_includes(history->regression, &pin->sample);
	return fell_at_the_time(pin) || (sample_is_worse(&pin->sample, before, 0) &&
					 (before->samples.count >= TELLING_PINS ||
					  sample_is_worse(&pin->sample, &history->baseline, 0)));
}

bool history_minds_pin(const struct history *history, const struct past_result *pin)
{
	auto_struct(baseline) before = baseline_in_force(history, pin->order);

	return history->regression || is_set_aside(history, pin) || is_lower(history, pin, &before);
}

static bool is_in_order(const struct history *history, const struct sample *sample,
			const struct baseline *before)
{
	return history->regression
		       ? !regression_includes(history->regression, sample)
		       : !sample_is_worse(sample, before, sample_main_measure(sample)->threshold);
}

/* An old dip from which the cell came back is not its level now, unless it has fallen there again.
 */
static bool accepts_level(const struct history *history, const struct past_result *pin,
			  const struct past_results *recent)
{
	auto_struct(baseline) before = baseline_in_force(history, pin->order);

	if (!is_lower(history, pin, &before))
		return false;
	if (history->regression && !is_worse_than(&pin->sample, &history->regression->sample, 0))
		return true;
	list_for_each(later, recent)
		if (later->order > pin->order && is_in_order(history, &later->sample, &before))
			return false;
	return true;
}

/* All that knows the better level goes, or the regression would be back once this pin is gone. */
static void begin_anew(struct history *history, const struct past_result *pin)
{
	double tolerance = history->regression ? history->regression->terms.tolerance : 0;
	struct baseline baseline = { .basis = BASIS_HISTORY };

	list_for_each(other, &history->pins)
		if (is_worse_than(&pin->sample, &other->sample, tolerance))
			names_add(&baseline.set_aside, other->sweep);
	baseline_add(&baseline, &pin->sample, pin->sweep, &pin->environment);
	names_swap(&baseline.accepted, &history->baseline.accepted);
	names_add_once(&baseline.accepted, pin->sweep);
	baseline_free(&history->baseline);
	history->baseline = baseline;
}

static void stop_setting_aside(struct history *history, const struct past_result *pin)
{
	auto_names struct names others = { 0 };
	struct names *set_aside = &history->baseline.set_aside;

	for (size_t i = 0; i < set_aside->count; i++)
		if (strcmp(set_aside->name[i], pin->sweep) != 0)
			names_add(&others, set_aside->name[i]);
	names_swap(set_aside, &others);
}

/* What is left of a regression after a level was accepted began when the cell fell from that. */
static void redate(struct regression *regression, const struct past_results *recent)
{
	const struct past_result *first = NULL;

	list_for_each(result, recent) {
		if (regression_includes(regression, &result->sample))
			first = result;
		else if (first)
			break;
	}
	if (!first)
		return;
	string_set(&regression->report.first_sweep, first->sweep);
	regression->report.since = first->time;
}

void history_take_pin(struct history *history, const struct past_result *pin,
		      const struct past_results *recent)
{
	const struct environment *environment = &(struct environment){ 0 };
	bool accepted = accepts_level(history, pin, recent);
	auto_struct(baseline) baseline = { 0 };

	stop_setting_aside(history, pin);
	if (accepted)
		begin_anew(history, pin);
	list_for_each(result, recent)
		if (history->regression &&
		    !strcmp(result->sweep, or_empty(history->regression->report.sweep)))
			environment = &result->environment;
	baseline = baseline_in_force(history, 0);
	regression_rebase(&history->regression, &baseline, environment, accepted);
	if (accepted)
		redate(history->regression, recent);
}
