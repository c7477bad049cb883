/* Has the hosts of a group measure each other, and keeps the results by path. */
#pragma once

#include "cli/host_group.h"
#include "results/pairs.h"

/* A pair that a daemon would not measure. That says nothing of its link. */
struct omission {
	size_t from, to; /* the second is SIZE_MAX if it was to send to all */
	struct error reason;
};

struct tournament {
	/* Set by the caller. */
	struct host_group group;
	json_object *request; /* of each sweep, but for its peer */
	double tolerance;

	struct names paths;
	struct rail *rails; /* one for each of those */
	size_t rounds, retest_rounds;
	size_t omission_count;
	struct omission *omissions;
};

/* Plays at most @rounds, and then retests what looked slow. */
void tournament_play(struct tournament *tournament, size_t rounds);

/* Every host sends to every other, in one trial that begins after @start_in. */
void tournament_melee(struct tournament *tournament, uint64_t start_in);

size_t tournament_count_present(const struct tournament *tournament);
void tournament_free(struct tournament *tournament);
