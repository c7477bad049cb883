/* Cells over time, as the API shows them. Each function appends to a list. */
#pragma once

#include "daemon/store/store.h"
#include "results/series.h"

/* NULL stands for any. */
struct series_filter {
	const char *path, *cell, *peer;
};

/* Up to @limit cells, the latest measured first. */
int series_list(struct store *store, struct series_filter filter, size_t limit,
		struct identities *identities, struct error *error);

/* The last @limit points of series->measure. */
int series_read(struct store *store, const struct cell_key *key, size_t limit,
		struct series *series, struct error *error);

int series_regressed(struct store *store, struct regressed_cells *cells, struct error *error);
