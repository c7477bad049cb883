/*
 * The one list of what is wrong. It holds every open incident and the latest that ended, logs
 * them, and has the store keep them. It needs no store to work.
 */
#pragma once

#include "daemon/store/store_thread.h"
#include "watch/finding.h"
#include "watch/movements.h"

struct live_incident {
	struct incident incident;
	struct earlier_episodes earlier;
	uint64_t reported;  /* when a detector last spoke for it */
	uint64_t collected; /* up to when its movements are in it */
	uint64_t changes, saved_changes;
	TAILQ_ENTRY(live_incident) link;
};

struct incidents {
	struct store_thread *store;
	TAILQ_HEAD(live_incidents, live_incident) all; /* the latest to be opened first */
	size_t count;
	uint64_t opened[INCIDENT_KINDS];
	/*
	 * Rises when incidents or usual levels have been loaded, or an incident was accepted. Each
	 * detector must then be set to what incidents_find() says of its subject.
	 */
	uint64_t revision;
	struct timer timer;
	struct incident_saver *saver;
};

void incidents_init(struct incidents *incidents, struct store_thread *store);

/* Queues the last save. Free it only once the store's thread has stopped. */
void incidents_stop(struct incidents *incidents);
void incidents_free(struct incidents *incidents);

/*
 * Opens, updates, reopens or ends the incident of that subject and kind. Call it at least every few
 * seconds while the finding is open, even with no news, and once when it has closed: an incident
 * that nobody speaks for ends as unwatched. @movements may be NULL.
 */
void incidents_report(struct incidents *incidents, const struct subject *subject,
		      enum incident_kind kind, const struct finding *finding,
		      const struct movements *movements);

/* The latest of that subject and kind, open or not; or NULL. */
const struct incident *incidents_find(const struct incidents *incidents,
				      const struct subject *subject, enum incident_kind kind);

/* Ends the open incidents of a subject as unwatched. */
void incidents_abandon(struct incidents *incidents, const struct subject *subject);

/* Ends an open one, whose level its detector is to take as usual. -ENOENT or -EBUSY if it cannot.
 */
int incidents_accept(struct incidents *incidents, const char *id, struct error *error);

/* Adds copies of the open ones. */
void incidents_list_open(const struct incidents *incidents, incident_list *list);
