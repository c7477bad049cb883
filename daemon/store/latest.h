/* The table of the latest results of named sweeps. results/latest.h decides what it holds. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/update.h"

/* So that an import looks for no row that cannot be there, and saves none that must go. */
struct latest_tally {
	int64_t unmet;  /* at most so many rows of its name are yet to come up */
	size_t added;   /* of its cells that are new and have not regressed */
	size_t surplus; /* of those */
};

/* These are parts of a transaction. @standing says whether the cell's history is regressed. */
struct latest_tally latest_begin(struct store *store, const struct sweep_source *source);
void latest_save(struct store *store, const struct sweep_update *update,
		 const struct new_result *new, bool standing, struct latest_tally *tally);
void latest_conclude(struct store *store, const struct sweep_update *update,
		     const struct latest_tally *tally);
void latest_clear_regressed(struct store *store, int64_t series);
void latest_expire(struct store *store, uint64_t cutoff);

/* Makes store->latest anew, if those have changed it. */
void latest_refresh(struct store *store);
