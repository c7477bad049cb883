/* What a cell is compared with. */
#pragma once

#include "results/environment.h"
#include "results/sample.h"

#define BASELINE_SAMPLES 10

/* All that a baseline needs of a sample. */
struct baseline_sample {
	struct measured values, noise;
};

/* Zeroed, it is an empty history. */
struct baseline {
	enum basis basis;
	LIST_OF(struct baseline_sample) samples; /* the last few, oldest first */
	struct measured best;           /* of a history: the best that their median has ever been */
	char *sweep;                    /* the last one that was at the baseline's level */
	struct environment environment; /* that sweep's */
	struct names set_aside; /* of a history: the pinned sweeps of a level that was given up */
	struct names accepted;  /* of a history: the sweeps with which it began anew */
};

DECLARE_SHAPE(baseline);

/* Leaves out a sample that is not clean. @environment may be NULL. */
void baseline_add(struct baseline *baseline, const struct sample *sample, const char *sweep,
		  const struct environment *environment);

struct level {
	size_t count; /* 0 if there is no level */
	double value;
	double noise; /* between sweeps, as a deviation of scores */
};

struct level baseline_level(const struct baseline *baseline, const struct measure *measure,
			    bool asleep);

/* All that a baseline needs of a sweep, in a small part of its size. A request can carry it. */
struct digest_sample {
	char *key; /* the cell's */
	struct baseline_sample sample;
};

struct digest_environment {
	char *route;
	struct environment environment;
};

struct digest {
	char *id;
	bool only_named; /* the store is yet to fill it in */
	LIST_OF(struct digest_sample) samples;
	LIST_OF(struct digest_environment) environments;
};

struct digests {
	size_t count;
	struct digest *item;
};

DECLARE_SHAPE(digest);

struct digest digest_of(const struct sweep *sweep);
void digest_add(struct digest *digest, const struct identity *identity, const struct sample *sample,
		const struct environment *environment);

/* These take over @digest, and index it. */
void digest_replace(struct digest *old, struct digest digest);
void digests_add(struct digests *digests, struct digest digest);
void digests_free(struct digests *digests);

struct baseline baseline_given(const struct digests *digests, const struct identity *identity);
