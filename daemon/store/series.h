/* Cells over time, as the API shows them. */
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

/* The names of all paths and imports that have a cell. */
int series_list_paths(struct store *store, struct names *paths, struct error *error);

/* Of series->measure, in the cell's last @limit sweeps. */
int series_read(struct store *store, const struct cell_key *key, size_t limit,
		struct series *series, struct error *error);

typedef void regressed_fn(void *context, const struct regressed_cell *cell);

int series_for_each_regressed(struct store *store, regressed_fn *take, void *context,
			      struct error *error);
