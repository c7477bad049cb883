/* The hosts of a group measure each other, each by a sweep that its own daemon runs. */
#pragma once

#include "cli/host_group.h"
#include "results/mesh_judge.h"

/* A pair that a daemon would not measure. */
struct refused_pair {
	size_t host[ROLE_COUNT]; /* the receiver is NO_HOST if it was to send to all */
	struct error reason;
};

struct mesh {
	/* Set by the caller. */
	struct host_group group;
	struct mesh_result result;
	struct mesh_terms terms;
	json_object *request; /* of each sweep, but for its peer */
	const char *holder;   /* of the pause that the hosts may be under */
	uint64_t duration;    /* of a first trial */
	uint64_t repeats;
	uint64_t listed; /* a bit for each setting of which the request has several values */
	bool duplex;     /* the first of two hosts has them send to each other at once */
	uint64_t time_for_a_rail; /* no retest begins that would end later; 0 for no limit */

	uint64_t spent;    /* of that time */
	uint64_t overhead; /* the most that a sweep of one rail has taken beyond its trials */
	LIST_OF(struct refused_pair) refused;
};

/* Runs at most @rounds, and then retests what looked bad. */
void mesh_run_rounds(struct mesh *mesh, size_t rounds);

/* Every host sends to every other, in one trial that begins after @start_in. */
void mesh_run_all_at_once(struct mesh *mesh, uint64_t start_in);

size_t mesh_count_hosts(const struct mesh *mesh);
void mesh_free(struct mesh *mesh);

#define NO_RAIL SIZE_MAX

/* What a host has run a sweep for. */
struct sweep_purpose {
	size_t host, peer; /* the second is NO_HOST if each cell must say */
	size_t rail;       /* of a retest; else NO_RAIL */
	enum trial_kind kind;
};

/* Moves that sweep into the result. */
void mesh_take_sweep(struct mesh *mesh, const struct sweep_purpose *purpose);
