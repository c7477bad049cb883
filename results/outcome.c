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
		MEASURE_NONE, VERDICT_NOT_JUDGED, NAN, NAN, NAN, false, NULL, NAN, NAN
	};

	list_for_each(finding, &outcome->comparison.findings)
		if (finding->measure == measure_id(measure))
			return finding;
	return &none;
}

const struct measure *outcome_regressed_measure(const struct outcome *outcome)
{
	for_each_judged_measure(measure)
		if (outcome->verdict == VERDICT_REGRESSED &&
		    outcome_finding(outcome, measure)->verdict == VERDICT_REGRESSED)
			return measure;
	return NULL;
}

bool outcome_is_unproven(const struct outcome *outcome)
{
	list_for_each(finding, &outcome->comparison.findings)
		if (finding->under_minimum && finding->verdict != VERDICT_OK)
			return outcome->verdict == VERDICT_NOT_JUDGED;
	return false;
}

void host_changes_describe(const struct host_changes *changes, struct text *text)
{
	list_for_each(change, changes)
		text_addf(text, "%s%s from %s to %s", change > changes->item ? "; " : "",
			  or_empty(change->what), change->before ? change->before : "none",
			  change->after ? change->after : "none");
}
