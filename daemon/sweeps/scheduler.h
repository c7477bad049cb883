/* Queues the configured sweeps when they are due. */
#pragma once

#include "daemon/sweeps/queue.h"

struct schedule {
	struct schedule_config config; /* without its request */
	uint64_t fired, due;           /* wall clock; 0 and NEVER if not */
	uint64_t skipped;              /* turns that queued no sweep */
};

struct last_run {
	char name[NAME_SIZE];
	uint64_t fired;
};

struct scheduler {
	const struct config *config;
	struct queue *queue;
	char host[256];
	size_t count;
	struct schedule *schedules;
	struct timer timer;
	uint64_t looked; /* the wall clock when the timer last fired */

	/* By name, also of sections that are gone; and the copy that the job loads or saves. */
	LIST_OF(struct last_run) runs, stored_runs;
	struct job load, save;

	struct job *resolve; /* of the baselines of a sweep that is due; NULL if there is none */
};

/* Waits for the times of the last runs, unless the disk hangs. */
void scheduler_init(struct scheduler *scheduler, const struct config *config, struct queue *queue);

/* Whenever the configuration has changed. */
void scheduler_configure(struct scheduler *scheduler);

/* Whenever the pauses have. */
void scheduler_wake(struct scheduler *scheduler);
void scheduler_stop(struct scheduler *scheduler);

/* After the store's thread has stopped. */
void scheduler_free(struct scheduler *scheduler);
