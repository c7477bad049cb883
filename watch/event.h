/* An event: something that was done to a host on purpose, and explains a gap in its traffic. */
#pragma once

#include "common/shape.h"

enum event_kind {
	EVENT_PAUSE,
	EVENT_SWEEP,
	EVENT_RESTART,
	EVENT_RELOAD,
	EVENT_PEER_RESTART,
	EVENT_KINDS
};

/* Times are of the wall clock, in whole milliseconds. What does not apply is empty. */
struct event {
	char id[32];
	enum event_kind kind;
	uint64_t began, ended; /* the latter is 0 while it lasts */

	char *holder; /* of a pause */
	bool keep_warm;
	uint64_t until;     /* when that expires */
	char *sweep, *name; /* of this host's own sweep */
	char *by;           /* the host whose sweep has rested this one */
	char *peer;         /* that has reloaded or stopped */
	bool killed;        /* before a restart; JSON has the opposite, "orderly" */
	char *summary;
};

DECLARE_SHAPE(event);

typedef LIST_OF(struct event) event_list;

#define EVENTS_ROUTE "/api/v1/events"

/* The body of that route. */
struct event_page {
	event_list events;
	char *next;        /* the route of the older ones */
	char *store_error; /* why older ones may be missing */
};

DECLARE_SHAPE(event_page);

/* Those that overlap a window. */
struct event_filter {
	uint64_t since, until;
	char before[32]; /* an id, or empty */
};

bool event_matches(const struct event *event, const struct event_filter *filter);

/* Tells it from other events that last at the same time. */
uint64_t event_key(const struct event *event);

/*
 * Gives it its id and summary. Ids sort as events began, and a pause that outlives its daemon has
 * the same in the next.
 */
void event_name(struct event *event);

void event_end(struct event *event, uint64_t time);

/* The end of one that was open when its daemon was last known to be @alive, and is over by @start.
 */
uint64_t event_orphan_end(const struct event *event, uint64_t alive, uint64_t start);

/* Takes over from @stored what @list has no version of, and puts the newest first. */
void event_list_merge(event_list *list, event_list *stored);
