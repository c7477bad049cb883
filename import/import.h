/* Makes one sweep of what other tools have printed. It touches nothing shared, and may run on any
 * thread. */
#pragma once

#include "results/sweep.h"

#define MAX_IMPORT_SIZE (64 * MIB)

struct trial_place {
	size_t cell, trial;
};

/* Starts zeroed. */
struct import {
	struct sweep sweep;
	struct criteria criteria;
	json_object *positions;  /* of its cells, by key */
	struct known_row *known; /* the same, of some recent rows */
	size_t rows, surplus; /* all that were read, and those beyond MAX_REPEATS of their cell */
	size_t trials;        /* those that were kept, with reruns */
	LIST_OF(struct trial_place) order; /* of those made of rows */
	struct error excess;               /* a limit that was passed */

	struct variant *variants; /* by cell */
	size_t variant_count;
	struct pairs arguments; /* the text of each value of OPTION_ARGUMENTS */

	json_object *marks; /* the source of each measurement that can be told from others */
	uint64_t sources, execution; /* the latter is the source of a command that we ran, or 0 */
	struct run_summary {
		uint64_t digest, origin; /* the latter names its process, or is 0 */
		double rarity; /* how unlikely a true repeat is to print the same, in bits */
		size_t rows, held, trials, surplus;
	} run; /* of the run that is being read */
	bool has_copies;
	struct row *held; /* what servers have printed, until all clients are read */
	size_t held_count;
};

/* @request may have a "name", "labels" and a "tolerance". */
int import_begin(struct import *import, json_object *request, struct error *error);

/*
 * Adds each row of @content as a trial of its cell, and rewrites @content in doing so. @command
 * made it, or is NULL. After a failure the import is only fit to be freed.
 */
int import_read(struct import *import, const char *source, struct text *content,
		const char *command, struct error *error);

/* Hands over the sweep, whose cells are yet to be summarised and judged. */
struct sweep import_finish(struct import *import);

/* Likewise, judged with no history. */
struct sweep import_conclude(struct import *import);
void import_free(struct import *import);

#define auto_import __attribute__((cleanup(import_free)))

/* For the readers of formats. */

/* Replaces what import_begin() was given. */
int import_describe(struct import *import, json_object *request, struct error *error);

static inline struct cell *import_cell(const struct import *import, size_t index)
{
	return &import->sweep.cells.item[index];
}

/* Takes over @identity. SIZE_MAX if there is no room for it, or no such cell. */
size_t import_provide_cell(struct import *import, struct identity identity);
size_t import_find_cell(const struct import *import, const struct cell_key *key);

/* Counts a row of the cell, and returns whether there is room to keep it. */
bool import_has_room(struct import *import, size_t cell, bool wrong);

/* What differs from one run to the next is listed: "7.4, 7.5". */
void import_add_fact(struct import *import, const char *name, const char *value);
void import_add_library(struct import *import, const char *name, const char *version);
void import_add_format(struct import *import, const char *format);
void import_add_note(struct import *import, const char *format, ...) printf_like(2, 3);
