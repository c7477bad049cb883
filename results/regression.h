/* A cell's standing regression: what begins it, and what ends it. It is NULL while there is none.
 */
#pragma once

#include "results/assessment.h"

enum sweep_origin {
	AD_HOC,
	AS_CONFIGURED, /* it runs a [sweep NAME] as that stands */
	VARIED,        /* it runs one with changes */
};

/* The sweep that a result is of. It owns nothing. */
struct sweep_source {
	const char *id, *name; /* "" for no name */
	uint64_t started;
	bool imported, has_given_baseline;
	enum sweep_origin origin;
	struct criteria criteria;
	struct names sections; /* every [sweep NAME] that the config file had at the time */
};

/* What the cell must meet again, and which sweeps asked for that. */
struct regression_terms {
	struct measured limits;
	double tolerance;
	char *found_by;
	struct limits required;
	char *required_by[LIMIT_COUNT];
};

/* As the API shows it, beside the cell's identity. */
struct regression_report {
	char *first_sweep; /* that found it */
	uint64_t since;
	char *sweep, *name; /* the last that did, whose outcome this is */
	uint64_t time;
	bool imported;
	struct outcome outcome;
};

struct regression {
	struct regression_report report;
	struct sample sample; /* the last */
	struct regression_terms terms;
};

/* An entry of /api/v1/regressions. */
struct regressed_cell {
	struct identity identity;
	struct regression_report report;
	enum measure_id regressed_measure;
	bool acceptable; /* its last result can be a baseline, so a pin of that would end it */
};

DECLARE_SHAPE(regression);
DECLARE_SHAPE(regressed_cell);

void regression_end(struct regression **regression);

/* For one that was stored without terms, as release 89a8047 does: its findings stand in. */
void regression_infer_terms(struct regression *regression);

/* Takes a result that has a verdict. */
void regression_update(struct regression **regression, const struct sweep_source *source,
		       const struct cell_result *result);

/* The measures and limits by which the sample of @assessment looks worse, and is known to be. */
uint64_t regression_lasting(const struct regression *regression,
			    const struct assessment *assessment);

/* Whether @sample fails its terms. */
bool regression_includes(const struct regression *regression, const struct sample *sample);

/*
 * Judges its last sample again, after a pin has changed the @baseline. If the pin has @accepted a
 * level, only a further fall from that one remains a regression.
 */
void regression_rebase(struct regression **regression, const struct baseline *baseline,
		       const struct environment *environment, bool accepted);
