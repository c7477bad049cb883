/* Which hosts to measure against each other, and which of them is at fault. */
#pragma once

#include "results/trial.h"

/* After so many rounds every host has met every other. */
size_t rounds_for(size_t hosts);

/* Whom @host meets in that round; itself if it sits the round out. */
size_t round_partner(size_t hosts, size_t round, size_t host);

/* What the cell of a pair said beside its rate. */
struct pair_evidence {
	char *sweep;
	enum status status;
	struct names flags;
	enum wire wire;
	char *error;
};

DECLARE_SHAPE(pair_evidence);

/* One direction between two hosts, on one path. */
struct pair_result {
	size_t from, to;
	double rate; /* 0 if it gave no number that counts */
	struct pair_evidence evidence;
	bool slow, explained;
};

struct host_fault {
	size_t host;
	double sends, receives; /* its median rates; NAN in a direction that is not slow */
};

/* Starts zeroed. */
struct rail {
	LIST_OF(struct pair_result) pairs;

	double reference; /* what healthy pairs reach */
	LIST_OF(struct host_fault) faults;
};

/* Takes over pair.evidence. */
void rail_add(struct rail *rail, struct pair_result pair);
void rail_drop_host(struct rail *rail, size_t host);

/* Sorts the pairs, keeps the best of each that was repeated, and finds who is to blame. */
void rail_judge(struct rail *rail, size_t hosts, double tolerance);

/* After judging; NULL if it was not measured. */
const struct pair_result *rail_find(const struct rail *rail, size_t from, size_t to);
void rail_free(struct rail *rail);
