/* Loads and saves the histories of cells. results/history.h decides what happens to them. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/update.h"

/* Gives @assessment what the cell's history has for it, or says that it is unreadable. */
void history_recall(struct store *store, const struct cell_key *key, struct assessment *assessment);

/* The same within a transaction, which many cells can share. */
void history_recall_within(struct store *store, const struct cell_key *key,
			   struct assessment *assessment);

/* Fills in those that are only named. */
int history_resolve_baselines(struct store *store, struct digests *baselines, struct error *error);

/* -EPERM if the sweep has no use as a pin. */
int history_pin(struct store *store, const char *id, bool pinned, struct error *error);

/* Fails as a pin would, and changes nothing. */
int history_check_pin(struct store *store, int64_t number, struct error *error);

/* The rest are parts of a transaction. */

/* Returns the number of the cell's series. *@standing says whether it is regressed. */
int64_t history_add(struct store *store, const struct sweep_source *source,
		    const struct new_result *cell, bool *standing);

/* Returns how many series it has removed, of at most @limit. */
int64_t history_expire(struct store *store, uint64_t cutoff, int64_t limit);
