/* A sweep as it stands now, from memory or from the store, to be read a cell at a time. */
#pragma once

#include "daemon/store/archive.h"
#include "daemon/sweeps/queue.h"

/* Starts zeroed. */
struct view {
	struct sweep head; /* all but the cells; shares nothing with the sweep */
	size_t next;

	struct live_sweep *sweep;    /* NULL if it is read from the store, and so on that thread */
	struct trial_totals *totals; /* of each of its cells, when the view was opened */
	int64_t number;
};

/* Without @details the head is only what a list shows. */
void view_of(struct view *view, struct live_sweep *sweep, bool details);

/* Returns 1 if it has filled in @cell, and 0 after the last. A sweep in memory needs no @store. */
int view_next_cell(struct view *view, struct store *store, struct cell *cell, struct error *error);
void view_close(struct view *view);

/* Adds why the store lacks some of @sweep, if it is in trouble. */
void view_note_unsaved(const struct queue *queue, const struct live_sweep *sweep,
		       struct sweep_heading *heading);

/*
 * Appends the headings of the sweeps that are only in memory, or of @all that are there, and leaves
 * in @selection what the store is to add.
 */
void view_list_memory(const struct queue *queue, struct selection *selection, bool all,
		      struct sweep_headings *headings);

/* Brings those of @headings up to date whose sweeps are in memory. */
void view_update_list(const struct queue *queue, struct sweep_headings *headings);
