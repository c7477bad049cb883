/*
 * The sweeps in memory: those that wait, the one that runs while warm traffic rests, and those that
 * the store does not have whole yet.
 */
#pragma once

#include "daemon/store/update.h"
#include "daemon/sweeps/sweep_executor.h"

#define MAX_QUEUED 64

TAILQ_HEAD(sweep_list, live_sweep);

struct pending_save {
	struct live_sweep *sweep;
	struct sweep_update update;
	bool saved;
};

struct queue {
	struct store_thread *store;
	struct sweep_list sweeps; /* oldest first */
	size_t waiting;
	struct sweep_executor executor;

	/* Is queued at each change, so any job that is queued later finds that change saved. */
	struct job save;
	LIST_OF(struct pending_save) saves;
	struct timer retry;

	/* Optional. */
	void (*ended)(void *context, const void *sweep);
	void *context;
};

void queue_init(struct queue *queue, struct paths *paths, struct store_thread *store);

/* Marks what has not finished as interrupted. */
void queue_shut(struct queue *queue);

/* After the store's thread has stopped. */
void queue_free(struct queue *queue);

/* Takes over @sweep, also when it refuses it: with -EBUSY if it is full, or -EPERM if paused. */
int queue_submit(struct queue *queue, struct live_sweep *sweep, struct error *error);

/* The sweep is over at once, with the trials that it has. The caller must hold a reference. */
void queue_cancel(struct queue *queue, struct live_sweep *sweep);

/* Interrupts the sweeps that a new pause does not admit. */
void queue_yield(struct queue *queue);

static inline const struct pauses *queue_pauses(const struct queue *queue)
{
	return queue->executor.paths->lock.pauses;
}

struct live_sweep *queue_find(const struct queue *queue, const char *id);

/* Whether a sweep of that name waits or runs. */
bool queue_has_name(const struct queue *queue, const char *name);

/* The sweep that has the host, until its last trial has let go; or NULL. */
static inline struct live_sweep *queue_current(const struct queue *queue)
{
	return queue->executor.sweep;
}
