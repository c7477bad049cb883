/* Incidents and usual levels in the store. */
#pragma once

#include "daemon/store/store.h"
#include "watch/incident.h"

/* @levels has JSON by subject. */
int incident_rows_save(struct store *store, const incident_list *incidents,
		       const struct pairs *levels, struct error *error);

/* Adds at most @limit, the latest first. */
int incident_rows_select(struct store *store, const struct incident_filter *filter, size_t limit,
			 incident_list *found, struct error *error);

int incident_rows_read_levels(struct store *store, struct pairs *levels, struct error *error);
