/* What the standing regressions come to for each path: how many, since when, and whose fault. */
#pragma once

#include "results/regression.h"
#include "watch/incident.h"

struct standing_regression {
	char *path, *transport, *cell, *peer;
	bool imported;
	bool lasted; /* more than one sweep has found it */
	uint64_t since;
	double excess; /* by what factor it misses its limit */
	char *summary;
	char *json; /* as the API lists it, or NULL. A tree would take ten times the memory */
};

DECLARE_SHAPE(standing_regression);

typedef LIST_OF(struct standing_regression) standing_list;

struct standing_regression standing_regression_of(const struct regressed_cell *cell);

/* To one peer, or to none. */
struct regressed_path {
	const struct standing_regression *worst; /* an import's only if all are */
	size_t cells;
	uint64_t since;
	bool lasted, own_lasted; /* some cell has; one that is not imported has */
};

typedef LIST_OF(struct regressed_path) regressed_paths;

/* @cell must outlive @paths. */
void regressed_paths_add(regressed_paths *paths, const struct standing_regression *cell);

/* This host's only on evidence enough to drain it. */
enum blame regressed_path_blame(const regressed_paths *all, const struct regressed_path *path);

/* The worst cell with its summary, and how many more there are. The caller frees it. */
char *regressed_path_cause(const struct regressed_path *path);
