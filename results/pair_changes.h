/* Whether each pair of a rail has got worse from one result to another, beyond noise. */
#pragma once

#include "results/mesh.h"

enum aspect {
	ASPECT_DELIVERY, /* whether any trial gave a number that is not invalid */
	ASPECT_THROUGHPUT,
	ASPECT_LOSS,
	ASPECT_RETRANSMITS,
	ASPECT_RTT,
	ASPECTS
};

#define for_each_aspect(aspect) for (enum aspect aspect = 0; (aspect) < ASPECTS; (aspect)++)

/* NULL for delivery. */
const struct measure *aspect_measure(enum aspect aspect);

enum trend {
	TREND_UNKNOWN, /* one of the results has no trial that counts */
	TREND_NO_WORSE,
	TREND_UNCLEAR, /* noise may explain it, or may hide it */
	TREND_WORSE,
};

struct aspect_change {
	enum trend trend;
	double before, after; /* the median trial, and the best */
	bool repeated;        /* the second is of several trials */
};

struct pair_change {
	const struct mesh_pair *before, *after;
	size_t host[ROLE_COUNT];
	struct aspect_change aspect[ASPECTS];
};

struct pair_changes {
	size_t count;
	struct pair_change *item;
};

/* Fills in the aspects of the pairs of one rail. @tolerance is 0 for the default thresholds. */
void pair_changes_judge(struct pair_changes *pairs, double tolerance);
