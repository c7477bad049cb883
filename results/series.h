/* One measure of a cell over time, as /api/v1/history shows it. */
#pragma once

#include "results/regression.h"

struct series_point {
	char *sweep;
	uint64_t time;
	double value;
	enum verdict verdict;
	unsigned int flags;
	struct host_changes host_changes; /* since the point before */
	bool pinned, accepted;

	/* Of the series' measure, as it was judged then. */
	enum verdict measure_verdict;
	double baseline, limit;
};

/* A sweep that gave the cell no sample. */
struct series_gap {
	char *sweep;
	uint64_t time;
	char *reason;
	struct host_changes host_changes; /* since the point before */
};

/* Where a new level begins, and the medians around it. */
struct step {
	uint64_t index;
	double before, after;

	/* Of that point, in a cell's series. */
	char *sweep;
	uint64_t time;
	struct host_changes host_changes;
};

struct steps {
	size_t count;
	struct step *item;
};

struct series {
	enum measure_id measure;
	LIST_OF(struct series_point) points; /* oldest first */
	struct steps changes;
	LIST_OF(struct series_gap) gaps;
	bool more_points;      /* older ones were left out */
	struct names measures; /* all that these sweeps have of the cell */
	struct regressed_cell *regression;
};

struct identities {
	size_t count;
	struct identity *item;
};

DECLARE_SHAPE(step);
DECLARE_SHAPE(series);

/* In a series of finite numbers. They have no sweep, and so own nothing but their array. */
struct steps steps_find(const double *values, size_t count);

void series_find_steps(struct series *series);
