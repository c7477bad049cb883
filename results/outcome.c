#include "results/outcome.h"

#include "common/text.h"

const char *const verdict_names[VERDICT_COUNT] = {
	[VERDICT_OK] = "ok",
	[VERDICT_REGRESSED] = "regressed",
	[VERDICT_IMPROVED] = "improved",
	[VERDICT_TOO_NOISY] = "too_noisy",
	[VERDICT_NO_BASELINE] = "no_baseline",
	[VERDICT_NOT_JUDGED] = "not_judged",
};

const char *const basis_names[BASIS_COUNT] = { "history", "pinned", "given" };

const struct measure_finding *outcome_finding(const struct outcome *outcome,
					      const struct measure *measure)
{
	static const struct measure_finding none = {
		MEASURE_NONE, VERDICT_NOT_JUDGED, NAN, NAN, NAN, false, false, NULL, NAN, NAN
	};

	list_for_each(finding, &outcome->comparison.findings)
		if (finding->measure == measure_id(measure))
			return finding;
	return &none;
}

const struct measure *outcome_regressed_measure(const struct outcome *outcome)
{
	for_each_measure(measure)
		if (outcome->verdict == VERDICT_REGRESSED && measure->word &&
		    outcome_finding(outcome, measure)->verdict == VERDICT_REGRESSED)
			return measure;
	return NULL;
}

const struct limit_check *outcome_limit(const struct outcome *outcome, enum limit_state state)
{
	list_for_each(check, &outcome->comparison.limits)
		if (check->state == state && check->id < LIMIT_COUNT)
			return check;
	return NULL;
}

/* Release 89a8047 lists no limits, and has only the one minimum. */
enum limit_id outcome_limit_passed(const struct outcome *outcome,
				   const struct measure_finding *finding)
{
	list_for_each(check, &outcome->comparison.limits)
		if (finding->over_maximum && check->measure == finding->measure &&
		    (check->state == LIMIT_MISSED || check->state == LIMIT_UNCONFIRMED))
			return check->id;
	return finding->under_minimum ? LIMIT_THROUGHPUT : LIMIT_COUNT;
}

const struct measure_finding *outcome_unproven_finding(const struct outcome *outcome)
{
	list_for_each(finding, &outcome->comparison.findings)
		if (outcome->verdict == VERDICT_NOT_JUDGED && finding->verdict != VERDICT_OK &&
		    finding_is_beyond_limit(finding))
			return finding;
	return NULL;
}

bool outcome_is_unproven(const struct outcome *outcome)
{
	return outcome_unproven_finding(outcome) ||
	       (outcome->verdict == VERDICT_NOT_JUDGED && outcome_limit(outcome, LIMIT_UNMEASURED));
}

void host_changes_describe(const struct host_changes *changes, struct text *text)
{
	list_for_each(change, changes)
		text_addf(text, "%s%s from %s to %s", change > changes->item ? "; " : "",
			  or_empty(change->what), change->before ? change->before : "none",
			  change->after ? change->after : "none");
}
