/* Sweeps in the store. A function that takes an error gives -EIO if the store fails it. */
#pragma once

#include "daemon/store/cells.h"
#include "daemon/store/history.h"
#include "daemon/store/latest.h"

/* -ESTALE if the store was opened anew since @update was made. */
int archive_save(struct store *store, struct sweep_update *update, struct error *error);

/* Its steps, within a transaction, for a caller that comes by the results one at a time. */
struct result_saver {
	struct store *store;
	const struct sweep_update *update; /* its heading and details are saved only at the end */
	struct cell_texts texts;
	struct latest_tally tally;
};

struct result_saver archive_begin(struct store *store, struct sweep_update *update);

/* Takes over @series. */
void archive_add_result(struct result_saver *saver, const struct new_result *new,
			struct series_row series);
void archive_end(struct result_saver *saver);

/* Within a transaction. -ENOENT if there is none. */
int archive_look_up(struct store *store, const char *id, int64_t *number, struct error *error);

/* @head gets the heading, the details if they are wanted, and no cells. */
int archive_read(struct store *store, const char *id, bool details, int64_t *number,
		 struct sweep *head, struct error *error);

struct selection {
	const char *before; /* an id, or NULL for the newest */
	const char *name;   /* NULL for any */
	bool pinned;
	size_t limit;
};

/* Appends headings, newest first. */
int archive_list(struct store *store, const struct selection *selection,
		 struct sweep_headings *headings, struct error *error);

/* Removes a little of what was saved before @cutoff and is not pinned. True if more may be left. */
bool archive_expire(struct store *store, uint64_t cutoff);
