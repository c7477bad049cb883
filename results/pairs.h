/* Which hosts to measure against each other, and which host their results speak against. Pure
 * functions. */
#pragma once

#include "common/json.h"

/* After so many rounds every host has met every other. */
size_t rounds_for(size_t hosts);

/* Whom @host meets in that round; itself if it sits the round out. */
size_t round_partner(size_t hosts, size_t round, size_t host);

/* One direction between two hosts, on one path. */
struct pairing {
	size_t from, to;
	double rate; /* 0 if it gave no number that counts */
	json_object *about;
	bool slow, explained;
};

struct culprit {
	size_t host;
	double sends, receives; /* its median rates; NAN in a direction that is not slow */
};

/* Starts zeroed. */
struct rail {
	size_t count;
	struct pairing *pairings;

	double reference; /* what sound pairs reach */
	size_t culprit_count;
	struct culprit *culprits;
};

/* Takes over pairing.about. */
void rail_add(struct rail *rail, struct pairing pairing);
void rail_drop_host(struct rail *rail, size_t host);

/* Sorts the pairings, keeps the best of each that was repeated, and finds who is to blame. */
void rail_judge(struct rail *rail, size_t hosts, double tolerance);

/* After judging; NULL if it was not measured. */
const struct pairing *rail_find(const struct rail *rail, size_t from, size_t to);
void rail_free(struct rail *rail);
