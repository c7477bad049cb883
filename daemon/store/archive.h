/* Sweeps in the store. A function that takes an error gives -EIO if the store fails it. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/sweeps/sweep.h"

/* Adds what the store lacks of @sweep. On failure the store's trouble says why. */
int archive_save(struct store *store, struct live_sweep *sweep);

/* The same in steps, within one transaction. archive_advance() says whether it had a row to add. */
struct saved archive_begin(struct store *store, const struct live_sweep *sweep);
bool archive_advance(struct store *store, const struct live_sweep *sweep, struct saved *saved);
int archive_finish(struct store *store, struct live_sweep *sweep, struct saved saved);

bool archive_has(const struct store *store, const struct live_sweep *sweep);

/* 0 if the store has nothing of it. */
int64_t archive_number_of(const struct store *store, const struct live_sweep *sweep);

/* Within a transaction. -ENOENT if there is none. */
int archive_look_up(struct store *store, const char *id, int64_t *number, struct error *error);

/* @head gets the heading, and the details if they are wanted. */
int archive_read(struct store *store, const char *id, bool details, int64_t *number,
		 json_object **head, struct error *error);

/* Leaves *@cell NULL beyond the last. */
int archive_read_cell(struct store *store, int64_t number, size_t position, json_object **cell,
		      struct error *error);

struct selection {
	const char *before; /* an id, or NULL for the newest */
	const char *name;   /* NULL for any */
	bool pinned;
	size_t limit;
};

/* Appends headings, newest first. */
int archive_list(struct store *store, const struct selection *selection, json_object *headings,
		 struct error *error);

/* Removes some of what was last saved before @cutoff and is not pinned. Returns whether more may
 * be. */
bool archive_expire(struct store *store, uint64_t cutoff);
