/* The expiry of what the watch has stored. */
#pragma once

#include "daemon/store/store.h"

/* Removes a little of what was over before @cutoff, or thins a few series. True if more may be
 * left. */
bool watch_expire(struct store *store, uint64_t cutoff, uint64_t now);
