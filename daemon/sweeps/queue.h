/* The sweeps of this daemon. They run one at a time, in order, while warm traffic rests. */
#pragma once

#include "daemon/paths/paths.h"
#include "daemon/sweeps/sweep.h"
#include "daemon/sweeps/trial.h"

#define MAX_QUEUED 64

TAILQ_HEAD(sweep_list, sweep);

struct queue {
	struct paths *paths;
	struct sweep_list sweeps; /* oldest first */
	size_t waiting;

	struct sweep *current; /* has the host, until its last trial has let go */
	uint64_t epoch;        /* of the paths when it began */
	struct trial trial;
	json_object *disturbed; /* the record of the trial that is being run again */
	struct timer timer;

	/* Optional. */
	void (*ended)(void *context, const struct sweep *sweep);
	void *context;
};

void queue_init(struct queue *queue, struct paths *paths);

/* Marks what has not finished as interrupted. */
void queue_shut(struct queue *queue);
void queue_free(struct queue *queue);

/* Takes over @sweep, also when it refuses it. */
int queue_submit(struct queue *queue, struct sweep *sweep, struct error *error);

/* The sweep is over at once, with the trials that it has. */
void queue_cancel(struct queue *queue, struct sweep *sweep);

struct sweep *queue_find(const struct queue *queue, const char *id);
