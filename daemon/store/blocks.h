/* The blocks of time series in the store. All of these go within a transaction. */
#pragma once

#include "common/file.h"
#include "daemon/store/store.h"
#include "watch/resample.h"

/* One with the start and tag of a saved block is a later state of that, and replaces it. */
void blocks_save(struct store *store, const struct timeseries_key *key,
		 const struct blocks *blocks);

/* Appends those that overlap @window, unless @blocks has a copy. False for an unknown @key. */
bool blocks_read(struct store *store, const struct timeseries_key *key, struct time_window window,
		 struct blocks *blocks);

/* Appends the scopes in which the kind and name of @key have blocks. */
void blocks_list_scopes(struct store *store, const struct timeseries_key *key,
			struct names *scopes);

/* Moves a few that have aged into a coarser tier. True if more may be left. */
bool blocks_thin(struct store *store, uint64_t now);

/* Removes up to @limit that ended before @cutoff, and returns how many. */
int64_t blocks_expire(struct store *store, uint64_t cutoff, int64_t limit);
