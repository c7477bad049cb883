/* The table of the latest results of named sweeps. results/latest.h decides what it holds. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/update.h"

/* These are parts of a transaction. @standing says whether the cell's history is regressed. */
void latest_save(struct store *store, const struct sweep_update *update,
		 const struct new_result *cell, bool standing);
void latest_conclude(struct store *store, const struct sweep_update *update);
void latest_clear_regressed(struct store *store, int64_t series);
void latest_expire(struct store *store, uint64_t cutoff);

/* Makes store->latest anew, if those have changed it. */
void latest_refresh(struct store *store);
