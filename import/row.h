/* One result of another tool, in our units, and how it becomes a trial. */
#pragma once

#include "import/copies.h"
#include "import/options.h"

/* What tells cells apart, besides their size. */
enum trait {
	TRAIT_BENCHMARK,
	TRAIT_TABLE,
	TRAIT_DATATYPE,
	TRAIT_REDOP,
	TRAIT_ROOT,
	TRAIT_SCOPE,
	TRAIT_IN_PLACE,
	TRAIT_MEMORY,
	TRAIT_PROTOCOL,
	TRAIT_DIRECTION,
	TRAIT_STREAMS,
	TRAIT_RATE,
	TRAIT_RANKS,
	TRAIT_NODES,
	TRAIT_COUNT
};

/* The tools' units in ours, which are bits per second and seconds. */
#define MEGABYTES 8e6
#define MEBIBYTES (8.0 * MIB)
#define GIGABYTES 8e9
#define GIGABITS ((double)GIGABIT)
#define MICROSECONDS 1e-6

#define WRONG_VALUES "The tool found wrong values."

#define TRAIT_SIZE 48

struct row {
	const char *tool;
	uint64_t size;                       /* 0 for a benchmark that has none */
	char trait[TRAIT_COUNT][TRAIT_SIZE]; /* empty where unknown */
	struct tool_options options;
	struct measured measures; /* one that the tool printed as nan is known to be that */
	const char *fault;        /* a sentence on what the tool found wrong; NULL if nothing */
	const char *note;         /* one for the import's notes; NULL if none */
	struct mark marks[3];
	bool begins_run;  /* of a row that is held */
	bool from_server; /* which knows less, so that its client's row is preferred */
};

const char *trait_name(enum trait trait);

/* A count of 0 is unknown. */
void row_set(struct row *row, enum trait trait, const char *value);
void row_set_count(struct row *row, enum trait trait, uint64_t count);
void row_measure(struct row *row, enum measure_id figure, double value);

static inline bool row_has(const struct row *row, enum measure_id id)
{
	return row->measures.known >> id & 1;
}

/* What it is judged on; NAN if it has nothing. */
double row_result(const struct row *row);

/* A hash of its settings and its result, to tell whether a run was printed twice. */
uint64_t row_digest(const struct row *row);

void row_import(const struct row *row, struct import *import);

/* Those from servers, once no more is to be read. */
void rows_import_held(struct import *import);

/* For a tool that says only at its end that some values were wrong. */
void rows_condemn(struct import *import, size_t first_trial, const char *fault);

/*
 * "size=64K benchmark=osu_bw memory=gpu": its settings, less what is usual and what @shown
 * lacks. A setting whose absence means the default is never left out for @shown's sake.
 */
void imported_cell_name(const struct identity *identity, const struct identity *shown,
			struct text *name);

/* Gives it the name that all of its settings make. */
void imported_cell_rename(struct identity *identity);
