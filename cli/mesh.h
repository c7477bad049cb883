/* A full-mesh test: the hosts of a group measure each other, and results are kept by path. */
#pragma once

#include "cli/host_group.h"
#include "results/pairs.h"

/* A pair that a daemon would not measure. That says nothing of its link. */
struct refused_pair {
	size_t from, to; /* the second is SIZE_MAX if it was to send to all */
	struct error reason;
};

struct mesh {
	/* Set by the caller. */
	struct host_group group;
	json_object *request; /* of each sweep, but for its peer */
	const char *holder;   /* of the pause that the hosts may be under */
	double tolerance;

	struct names paths;
	LIST_OF(struct rail) rails; /* one for each of those */
	size_t rounds, retest_rounds;
	bool all_at_once; /* pairs then share their links, so no single one is called slow */
	LIST_OF(struct refused_pair) refused;
};

/* Runs at most @rounds, and then retests what looked slow. */
void mesh_run_rounds(struct mesh *mesh, size_t rounds);

/* Every host sends to every other, in one trial that begins after @start_in. */
void mesh_run_all_at_once(struct mesh *mesh, uint64_t start_in);

size_t mesh_count_hosts(const struct mesh *mesh);
void mesh_free(struct mesh *mesh);
