/* Makes one sweep of what other tools have printed. It touches nothing shared, and may run on any
 * thread. */
#pragma once

#include "common/list.h"
#include "daemon/sweeps/sweep.h"

#define MAX_IMPORT_SIZE (64 * MIB)

/* Starts zeroed. */
struct import {
	struct live_sweep *sweep;
	json_object *positions;  /* of its cells, by key */
	struct known_row *known; /* the same, of some recent rows */
	size_t rows, surplus; /* all that were read, and those beyond MAX_REPEATS of their cell */
	struct error excess;  /* a limit that was passed */

	struct variant *variants; /* by cell */
	size_t variant_count;
	struct pairs arguments; /* the text of each value of OPTION_ARGUMENTS */

	json_object *marks; /* the source of each measurement that can be told from others */
	uint64_t sources, execution; /* the latter is the source of a command that we ran, or 0 */
	struct run_summary {
		uint64_t digest, origin;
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

/* The sweep, whose cells are yet to be judged. */
struct live_sweep *import_finish(struct import *import);

/* Likewise, judged with no history and in the form that the API gives. */
json_object *import_conclude(struct import *import);
void import_free(struct import *import);

#define auto_import __attribute__((cleanup(import_free)))

/* For the readers of formats. */

/* @identity has a "path", a "transport" and a "cell". SIZE_MAX if there is no room for it. */
size_t import_provide_cell(struct import *import, json_object *identity);
size_t import_find_cell(const struct import *import, const char *key);

/* Counts a row of the cell, and returns whether there is room to keep it. */
bool import_has_room(struct import *import, size_t cell, bool wrong);

/* Takes back the latest trials. */
void import_drop_trials(struct import *import, size_t count);

/* What differs from one run to the next is listed: "7.4, 7.5". @group may be NULL. */
void import_add_fact(struct import *import, const char *group, const char *name, const char *value);
void import_add_format(struct import *import, const char *format);
void import_add_note(struct import *import, const char *format, ...) printf_like(2, 3);
