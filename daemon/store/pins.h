/* Pinning a sweep as a baseline, and what that does to its cells' histories and regressions. */
#pragma once

#include "daemon/store/store.h"

/* -EPERM if it has no use as a pin. */
int pins_set(struct store *store, const char *id, bool pinned, struct error *error);
