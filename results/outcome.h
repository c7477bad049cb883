/* How a cell compares with its baseline. */
#pragma once

#include "common/shape.h"
#include "results/measures.h"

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

/* What a request asks of its cells. Each is 0 if it was not asked for. */
struct criteria {
	double tolerance;
	uint64_t min_throughput;
};

/* Of one measure. */
struct measure_finding {
	enum measure_id measure;
	enum verdict verdict;
	double value, baseline;
	double limit; /* the worst value that is in order */
	bool under_minimum;
	char *doubt; /* why a change is only noted */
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
	struct baseline_used *baseline; /* NULL if there was none */
	char *summary;                  /* NULL if the cell was never compared */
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

/* Whether it is under min_throughput without a verdict, because the host disturbed it. */
bool outcome_is_unproven(const struct outcome *outcome);

struct text;

/* "mtu of eth0 from 1500 to 9000; kernel from 6.1 to 6.6" */
void host_changes_describe(const struct host_changes *changes, struct text *text);
