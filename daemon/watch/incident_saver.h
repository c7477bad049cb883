/* Loads incidents and usual levels whenever the store has opened, and saves what has changed. */
#pragma once

#include "daemon/watch/incidents.h"

/* free() it once the store's thread has stopped. */
struct incident_saver *incident_saver_create(struct incidents *incidents,
					     struct store_thread *store);

/* Once a second. */
void incident_saver_poll(struct incident_saver *saver);

/* Saves now, and not when that is next due. */
void incident_saver_hurry(struct incident_saver *saver);
