/* The events in the store. */
#pragma once

#include "daemon/store/store.h"
#include "watch/event.h"

/*
 * The id of the restart to come, which is no event yet. It begins when the daemon was last known to
 * live, and is @killed until the daemon stops in order.
 */
#define NEXT_RESTART "next-restart"

/* Replaces those of the same ids. */
int event_log_save(struct store *store, const event_list *events, struct error *error);

/* Those that have not ended, with NEXT_RESTART. */
int event_log_read_open(struct store *store, event_list *events, struct error *error);

/* The newest @limit. What is open is for the daemon to say, which may have ended it. */
int event_log_read_ended(struct store *store, const struct event_filter *filter, size_t limit,
			 event_list *events, struct error *error);
