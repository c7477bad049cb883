/* Compares a sample with a baseline. Pure functions. */
#pragma once

#include "results/old/baseline.h"
#include "results/sweep.h"

/* Of a cell or an outcome. */
enum verdict verdict_of(json_object *object);

struct hearing {
	json_object *sample, *baseline, *circumstances;
	struct criteria criteria;
	bool forgetful; /* there may be a baseline, but it cannot be read */

	/* What reruns have added. */
	unsigned int agreed, inconclusive;
	unsigned int cleared; /* a bit for each measure that one of them found in order */
	unsigned int lasting; /* and for each that was regressed already, and so needs none */
};

bool hearing_wants_rerun(const struct hearing *hearing);
void hearing_take_rerun(struct hearing *hearing, json_object *sample);

/* {"verdict", "comparison"}. If no rerun was tried, the sample is taken at its word. */
json_object *hearing_outcome(const struct hearing *hearing);

/* Whether the sample looked worse, and a rerun did not. It then belongs in no history. */
bool hearing_disproved_sample(const struct hearing *hearing);

/* By measure, for those that have regressed from the baseline: the worst value that is in order. */
json_object *hearing_limits(const struct hearing *hearing);

/* Whether the default thresholds would disagree about what has regressed. */
bool hearing_rests_on_tolerance(const struct hearing *hearing);

void hearing_free(struct hearing *hearing);

/* These read a cell or an outcome. NULL if it has no such finding. */
json_object *old_outcome_finding(json_object *outcome, const struct measure *measure);

/* The measure that its verdict is about: the first that has regressed; NULL if none has. */
const struct measure *old_outcome_regressed_measure(json_object *outcome);

/* Whether it is under min_throughput without a verdict, because the host disturbed it. */
bool old_outcome_is_unproven(json_object *outcome);

/* Whether it was worse than its baseline allows, with enough evidence for a verdict or without. */
bool old_outcome_fell(json_object *outcome);

/* By the default thresholds and without any doubt, with @other as the only baseline. */
bool old_sample_is_worse(json_object *sample, json_object *other);
