/* The latest result of each cell of each named sweep, which is what the metrics show. */
#pragma once

#include "results/regression.h"

/* Of cells that are neither regressed nor of a [sweep] section. Those are all kept. */
#define MAX_LATEST 500

struct latest_numbers {
	char *peer;
	bool imported, valid;
	struct measured shown;
	double baseline_bps, baseline_seconds;
	enum measure_id regressed_measure;
};

struct latest {
	char *name;
	struct cell_key key; /* its transport is "" if the sweep has expired */
	int64_t order;       /* of its sweep */
	uint64_t time;
	bool regressed;
	struct latest_numbers numbers;

	enum { LATEST_KEPT, LATEST_LEFT_OUT, LATEST_SURPLUS } fate;
};

struct latest_list {
	size_t count;
	struct latest *item;
};

DECLARE_SHAPE(latest_numbers);
DECLARE_SHAPE(latest);

void latest_list_free(struct latest_list *all);

/* @previous is what the name had of the cell, or NULL; @standing, whether its history is regressed.
 */
struct latest latest_of(const struct sweep_source *source, const struct cell *cell,
			const struct cell_result *result, const struct latest *previous,
			bool standing);

/* Sets the fate of each, now that the sweep of that @order is over. It is @whole if it ran all. */
void latest_decide(struct latest_list *all, const struct sweep_source *source, int64_t order,
		   bool whole);

/* Whether that will drop a sweep's next cell, after @added like it: new, and not regressed. */
bool latest_is_full(const struct sweep_source *source, size_t added);

/* Whether the cell's regression goes with @latest, since no sweep is left that could end it. */
bool latest_ends_regression(const struct latest_list *all, const struct latest *latest);
