/* How a cell compares with its baseline. */
#pragma once

#include "results/limits.h"

enum verdict {
	VERDICT_OK,
	VERDICT_REGRESSED,
	VERDICT_IMPROVED,
	VERDICT_TOO_NOISY,
	VERDICT_NO_BASELINE,
	VERDICT_NOT_JUDGED,
	VERDICT_COUNT
};

enum basis { BASIS_HISTORY, BASIS_PINNED, BASIS_GIVEN, BASIS_COUNT };

extern const char *const verdict_names[VERDICT_COUNT], *const basis_names[BASIS_COUNT];

/* What a request asks of its cells. Starts zeroed. */
struct criteria {
	double tolerance; /* 0 for the default thresholds */
	struct limits limits;
};

/* Of one measure. */
struct measure_finding {
	enum measure_id measure;
	enum verdict verdict;
	double value, baseline;
	double limit;                     /* the worst value that is in order */
	bool under_minimum, over_maximum; /* of a limit that the request set */
	char *doubt;                      /* why a change is only noted */
	double change_ratio, threshold_ratio;
};

struct host_change {
	char *what, *before, *after;
};

struct host_changes {
	size_t count;
	struct host_change *item;
};

struct baseline_used {
	enum basis basis;
	uint64_t baseline_sweeps;
	char *since; /* the last sweep that was at its level */
	struct host_changes host_changes;
};

struct comparison {
	LIST_OF(struct measure_finding) findings;
	LIST_OF(struct limit_check) limits; /* those that the request set */
	struct baseline_used *baseline;     /* NULL if there was none */
	char *summary;                      /* NULL if the cell was never compared */
};

struct outcome {
	enum verdict verdict;
	struct comparison comparison;
};

DECLARE_SHAPE(host_change);
DECLARE_SHAPE(outcome);

/* If it has no such finding, one that is not_judged and has NAN throughout. */
const struct measure_finding *outcome_finding(const struct outcome *outcome,
					      const struct measure *measure);

/* The measure that its verdict is about: the first that has regressed; NULL if none has. */
const struct measure *outcome_regressed_measure(const struct outcome *outcome);

static inline bool finding_is_beyond_limit(const struct measure_finding *finding)
{
	return finding->under_minimum || finding->over_maximum;
}

/* The first of its limits that is in that @state; NULL if none is. */
const struct limit_check *outcome_limit(const struct outcome *outcome, enum limit_state state);

/* The limit that @finding is beyond; LIMIT_COUNT if there is none. */
enum limit_id outcome_limit_passed(const struct outcome *outcome,
				   const struct measure_finding *finding);

/* Without a verdict: its first finding that is beyond a limit. NULL if there is none. */
const struct measure_finding *outcome_unproven_finding(const struct outcome *outcome);

/* Whether it has no verdict, and either is beyond a limit or lacks the figure for one. */
bool outcome_is_unproven(const struct outcome *outcome);

struct text;

/* "mtu of eth0 from 1500 to 9000; kernel from 6.1 to 6.6" */
void host_changes_describe(const struct host_changes *changes, struct text *text);
