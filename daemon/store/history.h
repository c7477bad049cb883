/* What the store remembers of each cell for its next verdict: a baseline, pins, a regression. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/sweeps/sweep.h"

/* Of its pinned sweeps if it has any, else of its history. *@baseline may be left NULL. */
int history_baseline(struct store *store, json_object *identity, json_object **baseline,
		     bool *regressed);

int history_digest(struct store *store, const char *id, json_object **digest, struct error *error);

/*
 * A pin at the level of a regression accepts it. -EPERM if it has no use as a pin.
 */
int history_pin(struct store *store, const char *id, bool pinned, struct error *error);

/* Parts of a transaction. The first takes a cell's result or NULL, and returns the number of its
 * series. */
int64_t history_add(struct store *store, const struct sweep *sweep, json_object *identity,
		    json_object *result);
void history_expire(struct store *store, uint64_t cutoff);
