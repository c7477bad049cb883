/* One path at one setting: its trials, what they come to together, and its verdict. */
#pragma once

#include "results/identity.h"
#include "results/outcome.h"
#include "results/trial.h"

/* Of one measure over a cell's trials. */
struct cell_measure {
	enum measure_id measure;
	double value; /* the median */
	double mean, std, min, max;
	uint64_t n;
};

struct cell {
	struct identity identity;
	char *host; /* in a merged sweep: where its shard ran */
	struct trials trials, reruns;
	struct outcome outcome;

	/* What cell_summarise() derives from the trials. */
	enum status status;
	char *error;
	unsigned int flags;
	struct notes notes;
	enum wire wire;
	enum bottleneck limited_by;
	struct setup *setup;
	LIST_OF(struct cell_measure) measures;
};

DECLARE_SHAPE(cell);

/* One without trials or a verdict. Takes over @identity. */
struct cell cell_make(struct identity identity);

/* Anew, whenever its trials have changed. */
void cell_summarise(struct cell *cell);
void cell_drop_summary(struct cell *cell);

/* Appends an object of the members of a cell's JSON that cell_summarise() derives from these. */
void cell_print_summary(struct text *text, const struct trials *trials);

struct cell_json {
	const char *identity, *summary, *outcome; /* each an object */
	const char *trials, *reruns;              /* objects with commas between */
};

/* The text that to_json() gives for the whole cell, without parsing its parts. */
void cell_join_json(struct text *text, const struct cell_json *parts);

/* If it has no such measure, n is 0 and the rest NAN. */
const struct cell_measure *cell_statistics(const struct cell *cell, enum measure_id id);

/* The loss-free rate of a search, the latency of an import that has one, or else the throughput. */
const struct measure *cell_leading_measure(const struct cell *cell);
