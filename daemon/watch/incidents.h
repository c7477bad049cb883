/*
 * The one list of what is wrong. It holds every open incident and the latest that ended, and logs
 * them. incident_saver.c has the store keep them, but the list needs no store to work.
 */
#pragma once

#include "daemon/store/store_thread.h"
#include "watch/finding.h"
#include "watch/movements.h"

#define ENDED_IN_MEMORY 1000

struct live_incident {
	struct incident incident;
	struct earlier_episodes earlier;
	unsigned int unreported; /* seconds since a detector last spoke for it */
	uint64_t collected;      /* up to when its movements are in it */
	bool unsaved;
	TAILQ_ENTRY(live_incident) link;
};

struct usual_level {
	char *subject, *json;
	bool unsaved;
};

struct incidents {
	TAILQ_HEAD(live_incidents, live_incident) all; /* the latest to be opened first */
	uint64_t opened[INCIDENT_KINDS];
	LIST_OF(struct usual_level) levels;
	/*
	 * Rises when incidents or usual levels have been loaded, or an incident was accepted. Each
	 * detector must then be set to what incidents_find() says of its subject.
	 */
	uint64_t revision;
	uint64_t loads; /* how often it was the former */
	struct timer timer;
	struct incident_saver *saver;

	/* Optional: one has opened or ended. */
	void (*changed)(struct incidents *incidents);
};

/* Loads what the store has, unless the disk hangs. */
void incidents_init(struct incidents *incidents, struct store_thread *store);

/* Queues the last save. Free it only once the store's thread has stopped. */
void incidents_stop(struct incidents *incidents);
void incidents_free(struct incidents *incidents);

/*
 * Opens, updates, reopens or ends the incident of that subject and kind. Call it at least every few
 * seconds while the finding is open, even with no news, and once when it has closed: an incident
 * that nobody speaks for ends as unwatched. @movements may be NULL. Returns the incident if it is
 * open, for what a finding cannot say.
 */
struct incident *incidents_report(struct incidents *incidents, const struct subject *subject,
				  enum incident_kind kind, const struct finding *finding,
				  const struct movements *movements);

/* The latest of that subject and kind, open or not; or NULL. */
const struct incident *incidents_find(const struct incidents *incidents,
				      const struct subject *subject, enum incident_kind kind);
const struct incident *incidents_find_id(const struct incidents *incidents, const char *id);

/* Adds @fault to the latest incident of that subject and kind, if they were at the same time. */
void incidents_explain(struct incidents *incidents, const struct subject *subject,
		       enum incident_kind kind, const struct fault *fault);

/* Takes an open fault from every incident: it has turned out to be elsewhere. */
void incidents_withdraw(struct incidents *incidents, const struct fault *fault);

/* Ends the open incident of that subject and kind, if there is one, as unwatched. */
void incidents_abandon(struct incidents *incidents, const struct subject *subject,
		       enum incident_kind kind);

/* Ends an open one, whose level its detector is to take as usual. -ENOENT or -EPERM if not. */
int incidents_accept(struct incidents *incidents, const char *id, struct error *error);

/* Adds copies, and sorts @list. */
void incidents_list(const struct incidents *incidents, const struct incident_filter *filter,
		    incident_list *list);
void incidents_list_open(const struct incidents *incidents, incident_list *list);

/* Takes over one that an earlier daemon stored. Call it with the latest first. */
void incidents_adopt(struct incidents *incidents, struct incident *stored);
