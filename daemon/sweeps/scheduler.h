/* Queues the configured sweeps when they are due, and expires old ones. */
#pragma once

#include "daemon/sweeps/queue.h"

struct schedule {
	struct schedule_config config; /* without its request */
	uint64_t fired, due;           /* wall clock; 0 and NEVER if not */
	uint64_t skipped;              /* turns that queued no sweep */
};

struct scheduler {
	const struct config *config;
	struct queue *queue;
	char host[256];
	size_t count;
	struct schedule *schedules;
	struct timer timer, expiry;
	uint64_t looked; /* the wall clock when the timer last fired */
	uint64_t believed,
		believed_at; /* the wall clock that expiry goes by, and the uptime then */
};

void scheduler_init(struct scheduler *scheduler, const struct config *config, struct queue *queue);

/* Whenever the configuration has changed. */
void scheduler_configure(struct scheduler *scheduler);

/* Whenever the pauses have. */
void scheduler_wake(struct scheduler *scheduler);
void scheduler_free(struct scheduler *scheduler);
