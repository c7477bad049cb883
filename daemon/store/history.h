/* Loads and saves the histories of cells. results/history.h decides what happens to them. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/update.h"
#include "results/history.h"

/* Gives @assessment what the cell's history has for it, or says that it is unreadable. */
void history_recall(struct store *store, const struct cell_key *key, struct assessment *assessment);

/* Fills in those that are only named. */
int history_resolve_baselines(struct store *store, struct digests *baselines, struct error *error);

/* -EPERM if the sweep has no use as a pin. */
int history_pin(struct store *store, const char *id, bool pinned, struct error *error);

/* Fails as a pin would, and changes nothing. */
int history_check_pin(struct store *store, int64_t number, struct error *error);

/* The rest are parts of a transaction. */

struct series_row {
	int64_t number; /* 0 for a cell that the store has not seen */
	struct history history;
};

struct series_row history_load(struct store *store, const struct cell_key *key, bool with_pins);

/* Brings @series up to date, in the store too. */
void history_add(struct store *store, const struct sweep_source *source,
		 const struct new_result *new, struct series_row *series);

/* Returns how many series it has removed, of at most @limit. */
int64_t history_expire(struct store *store, uint64_t cutoff, int64_t limit);
