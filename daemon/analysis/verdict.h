/* Compares a sample with a baseline. Pure functions. */
#pragma once

#include "daemon/analysis/baseline.h"

enum verdict {
	VERDICT_OK,
	VERDICT_REGRESSED,
	VERDICT_IMPROVED,
	VERDICT_TOO_NOISY,
	VERDICT_NO_BASELINE,
	VERDICT_NOT_JUDGED,
	VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];

/* Of a cell or an outcome. */
enum verdict verdict_of(json_object *object);

/* Each is 0 if it was not asked for. */
struct criteria {
	double tolerance;
	uint64_t min_throughput;
};

struct hearing {
	json_object *sample, *baseline, *circumstances;
	struct criteria criteria;
	bool forgetful; /* there may be a baseline, but it cannot be read */

	/* What reruns have added. */
	unsigned int agreed, inconclusive;
	unsigned int cleared; /* a bit for each measure that one of them found in order */
	bool lasting;         /* the cell was regressed already, so it needs none */
};

bool hearing_wants_rerun(const struct hearing *hearing);
void hearing_take_rerun(struct hearing *hearing, json_object *sample);

/* {"verdict", "comparison"}. If no rerun was tried, the sample is taken at its word. */
json_object *hearing_outcome(const struct hearing *hearing);

/* Whether the sample looked worse, and a rerun did not. It then belongs in no history. */
bool hearing_disproved_sample(const struct hearing *hearing);

void hearing_free(struct hearing *hearing);

/* Whether it is back within the limits by which @outcome found a regression from a baseline. */
bool sample_has_recovered(json_object *sample, json_object *outcome);

/* By the default thresholds, with @other as the only baseline. */
bool sample_is_worse(json_object *sample, json_object *other);
