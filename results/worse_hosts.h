/*
 * Which hosts of a rail have got worse in one aspect. A pair that is worse accuses its sender and
 * its receiver alike; this finds the one that explains it, so that a mere partner is not named.
 */
#pragma once

#include "results/pair_changes.h"

/* A host as a sender, or as a receiver. */
struct host_side {
	bool worse;
	enum trend otherwise; /* if it is not: by its pairs with those that are not either */
};

struct host_sides {
	struct host_side side[ROLE_COUNT];
};

/* @changed says for each host whether anything on it has. The caller frees the array. */
struct host_sides *worse_hosts(const struct pair_changes *pairs, enum aspect aspect,
			       const bool *changed, size_t hosts);
