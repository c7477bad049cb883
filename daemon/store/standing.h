/* The standing regressions, and the loop's copy of them. */
#pragma once

#include "daemon/store/store.h"

/* Of more than this, the copy lacks the JSON, and cannot stand in for the store. */
#define MOST_STANDING_SHOWN 1000

/* The first @with_json get theirs. */
int standing_read(struct store *store, size_t with_json, standing_list *cells, struct error *error);

/* Reads them anew into store->standing, if a transaction has said that they may have changed. */
void standing_refresh(struct store *store);

void standing_free(struct standing *standing);
