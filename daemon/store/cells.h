/* The cells of a stored sweep, which has that @number. These give -EIO if the store fails them. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/update.h"

/* Returns 1 if it has filled in @cell, and 0 beyond the last. */
int cells_read(struct store *store, int64_t number, size_t position, struct cell *cell,
	       struct error *error);

/* In a reply each cell's JSON has a line of its own, with commas between. */
void cells_begin_line(struct text *lines, bool first);
void cells_add_line(struct text *lines, const struct cell *cell, bool first);

/* Appends cells from *@position on, which it moves, until @lines has @bytes or none is left. */
int cells_read_json(struct store *store, int64_t number, size_t *position, size_t bytes,
		    struct text *lines, struct error *error);

/* The JSON of the cell that was saved last. Starts zeroed. */
struct cell_texts {
	struct text identity, outcome, summary, trials, reruns;
	struct text line;          /* all those, if the sweep is imported or large */
	struct text circumstances; /* of @environment */
	struct environment environment;
};

void cell_texts_free(struct cell_texts *texts);

/* These are parts of a transaction. */
void cells_save_trial(struct store *store, int64_t number, const struct new_trial *new);
void cells_save_result(struct store *store, const struct sweep_update *update,
		       const struct new_result *new, int64_t series, struct cell_texts *texts);
