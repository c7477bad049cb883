/* A sweep as it stands now, from memory or from the store, to be read a cell at a time. */
#pragma once

#include "daemon/store/archive.h"
#include "daemon/sweeps/queue.h"

/* Starts zeroed. */
struct view {
	json_object *head; /* all but the cells */
	size_t next;

	struct live_sweep *sweep;
	size_t trials;

	struct store *store;
	int64_t number;
};

/* Without @details the head is only what a list shows. */
void view_of(struct view *view, struct live_sweep *sweep, bool details);
int view_open(struct view *view, struct queue *queue, const char *id, bool details,
	      struct error *error);

/* Leaves *@cell NULL after the last. */
int view_next_cell(struct view *view, json_object **cell, struct error *error);
void view_close(struct view *view);

#define auto_view __attribute__((cleanup(view_close)))

/* The headings of all sweeps, saved or not. If the store fails, those in memory are still added. */
int view_list(struct queue *queue, struct selection selection, json_object *headings,
	      struct error *error);
