/* What the store remembers of each cell for its next verdict: a baseline and a regression. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/sweeps/sweep.h"

/* Gives @hearing the cell's baseline and what has lasted of its regression, or makes it forgetful.
 */
void history_recall(struct store *store, json_object *identity, struct hearing *hearing);

/* Replaces each id among a sweep's @baselines by the digest of that sweep. */
int history_resolve_baselines(struct store *store, json_object *baselines, struct error *error);

/* The rest are parts of a transaction. */

struct old_history {
	int64_t series; /* 0 if the cell is new */
	json_object *baseline, *regression;
};

struct old_history history_load(struct store *store, int64_t series);
void history_save(struct store *store, const struct old_history *history);
void old_history_free(struct old_history *history);

#define auto_history __attribute__((cleanup(old_history_free)))

/* The one in force: of the cell's pinned sweeps if it has any, else of its history. */
json_object *history_baseline(struct store *store, const struct old_history *history);

/* Takes a cell's result or NULL, and returns the number of its series. */
int64_t history_add(struct store *store, const struct live_sweep *sweep, json_object *identity,
		    json_object *result);

void history_gather_digest(struct store *store, int64_t sweep, json_object *digest);

/* Returns how many series it has removed, of at most @limit. */
int64_t history_expire(struct store *store, uint64_t cutoff, int64_t limit);
