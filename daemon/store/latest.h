/* The latest result of each cell of each named sweep, which is what the metrics show. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/sweeps/sweep.h"

/* Of cells that are neither regressed nor of a [sweep] section. Those are all kept. */
#define MAX_LATEST 500

/* These are parts of a transaction. @result is a cell's. */
void latest_add(struct store *store, const struct live_sweep *sweep, int64_t number,
		json_object *identity, json_object *result);
void latest_conclude(struct store *store, const struct live_sweep *sweep, int64_t number);
void latest_pardon(struct store *store, int64_t series);
void latest_expire(struct store *store, uint64_t cutoff);

/*
 * Brings store->latest up to date, if those have changed it: [{"name", "path", "cell", "time",
 * "peer", "transport", "imported", "regressed", "regressed_measure", "valid", "throughput_bps",
 * "baseline_bps", "latency_seconds", "baseline_seconds", "loss_ratio"}]
 */
void latest_refresh(struct store *store);
