/*
 * When trouble begins and ends, by Page's cumulative sum. Each interval brings evidence for
 * trouble, or against it. The sum of that never falls below 0, and where it last was 0 is the
 * likeliest start. Once the trouble is taken as proved, the same test runs the other way.
 */
#pragma once

#include "watch/finding.h"

/* A mean in the making. */
struct weighted_sum {
	double sum, weight;
};

struct episode_step {
	uint64_t from, to;
	double evidence; /* above 0 for trouble */
	struct weighted_sum size;
};

/* Starts zeroed. */
struct episode {
	struct finding finding;
	double score;
	struct weighted_sum counted, pending; /* up to the last trouble, and since */
	struct weighted_sum recent;
	uint64_t quiet;       /* time that was measured since then */
	uint64_t ended;       /* the one before */
	unsigned int returns; /* how many in a row came back soon */
};

/* While it is not open. Opens it at that much @proof. */
void episode_suspect(struct episode *episode, const struct episode_step *step, double proof);

/* For a detector that has its own test. @all spans the trouble so far. */
void episode_open(struct episode *episode, const struct episode_step *all);

/* While it is open. Closes it at that much @proof, once it has been quiet for @hold as well. */
void episode_follow(struct episode *episode, const struct episode_step *step, double proof,
		    uint64_t hold);

/* Carries on an incident of an earlier daemon. */
void episode_resume(struct episode *episode, const struct incident *incident, uint64_t now);
