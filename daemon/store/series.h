/* Cells over time, as the API shows them. Each function appends to an array. */
#pragma once

#include "daemon/store/store.h"
#include "results/measures.h"

/* NULL stands for any. */
struct series_filter {
	const char *path, *cell, *peer;
};

/* The identities of up to @limit cells, the latest measured first. */
int series_list(struct store *store, struct series_filter filter, size_t limit,
		json_object *identities, struct error *error);

/* The last @limit points, oldest first: {"sweep", "time", "value", "verdict", "host_changes"} */
int series_points(struct store *store, json_object *identity, const struct measure *measure,
		  size_t limit, json_object *points, struct error *error);

/* Identities, each with the outcome that found it regressed, and when that first happened. */
int series_regressed(struct store *store, json_object *regressions, struct error *error);
