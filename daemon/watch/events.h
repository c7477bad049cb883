/*
 * Records pauses, sweeps, reloads and restarts. It holds those that last and the latest that ended,
 * and has the store keep them. It needs no store to work, but to know of a restart.
 */
#pragma once

#include "daemon/sweeps/queue.h"
#include "watch/event.h"

#define ENDED_EVENTS_IN_MEMORY 1000

struct live_event {
	struct event event;
	uint64_t key;
	bool seen; /* by the look that is in progress */
	bool unsaved, saving;
	TAILQ_ENTRY(live_event) link;
};

TAILQ_HEAD(live_events, live_event);

struct events {
	const struct queue *queue;      /* and through it the paths, the pauses and the store */
	uint64_t started;               /* wall clock */
	struct live_events open, ended; /* the latest first */
	size_t ended_count;
	bool stopped;

	struct job load, save;
	event_list in_transit; /* the running job's */
	uint64_t generation;   /* of the store that was loaded; 0 if none was */
	uint64_t saved_at;
	struct timer timer;
};

void events_init(struct events *events, const struct queue *queue, uint64_t started);

/* Begins and ends events to match what the host does now. */
void events_observe(struct events *events);

void events_note_reload(struct events *events);

/* Adds copies of those in memory. */
void events_list(const struct events *events, const struct event_filter *filter, event_list *list);

/* Ends all but the pauses, and queues the last save. Free it once the store's thread has stopped.
 */
void events_stop(struct events *events);
void events_free(struct events *events);
