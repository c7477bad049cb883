/* Compares a cell's sample with its baseline, takes the reruns that it asks for, and gives a
 * verdict. */
#pragma once

#include "results/baseline.h"

/* A cell can be worse in a measure, against its baseline, or by a limit. One set holds both. */
static inline uint64_t limit_bit(enum limit_id id)
{
	return UINT64_C(1) << (MEASURE_COUNT + id);
}

_Static_assert(MEASURE_COUNT + LIMIT_COUNT <= 64, "a set has a bit for each measure and limit");

/* Those of @limits that are in that @state for @sample. */
uint64_t sample_limits_in(const struct sample *sample, const struct limits *limits,
			  enum limit_state state);

struct assessment {
	struct sample sample;
	struct environment environment;
	struct criteria criteria;

	/* The caller brings these. */
	struct baseline baseline;
	bool baseline_unreadable;
	uint64_t lasting; /* what was regressed already, and so needs no rerun */

	/* What reruns have added. */
	unsigned int agreed, inconclusive;
	uint64_t cleared; /* what one of them found in order */
};

/* What a verdict leaves for the cell's history. */
struct cell_result {
	struct outcome outcome; /* the cell's, which owns it */
	struct sample sample;
	struct environment environment;
	struct measured limits;  /* of the measures that have regressed from the baseline */
	bool disproved;          /* the sample looked worse, and a rerun did not */
	bool rests_on_tolerance; /* the default thresholds disagree about what has regressed */
};

/* Of a cell of @sweep, whose cells are not looked at. */
struct assessment assessment_begin(const struct cell *cell, const struct sweep *sweep,
				   struct criteria criteria);

bool assessment_wants_rerun(const struct assessment *assessment);
void assessment_take_rerun(struct assessment *assessment, const struct sample *sample);

/* If no rerun was tried, the sample is taken at its word. */
struct outcome assessment_outcome(const struct assessment *assessment);
struct measured assessment_limits(const struct assessment *assessment);

/* Gives @cell its outcome, and frees @assessment. */
struct cell_result assessment_end(struct assessment *assessment, struct cell *cell);

void assessment_free(struct assessment *assessment);
void cell_result_free(struct cell_result *result);

/* Without the doubt that a single sample raises. A @tolerance of 0 gives the default thresholds. */
bool sample_is_worse(const struct sample *sample, const struct baseline *baseline,
		     double tolerance);

/* Gives each cell its verdict with no rerun, against @given or nothing, and finds the cliffs. */
void sweep_assess(struct sweep *sweep, const struct digests *given, struct criteria criteria);
