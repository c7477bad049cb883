/*
 * The event loop's side of the store. Everything else in this folder runs on the store's thread, in
 * jobs, which get the struct store as their context.
 */
#pragma once

#include "daemon/loop/job.h"
#include "daemon/store/store.h"

struct store_thread {
	struct job_thread jobs;
	const char *file; /* NULL if there is none */
	bool taken;       /* another daemon had the directory at the start */

	/* As the last job left the store, so that no scrape has to wait for it. */
	struct error trouble, damage;
	uint64_t generation; /* 0 while it is closed */
	struct latest_list latest;
	uint64_t cells_dropped;
	struct standing standing;

	/* Optional. Comes before the done() of the job that changed them. */
	void (*standing_changed)(void *context);
	void *context;

	struct store store; /* the thread's */
	struct job lock, check, checkpoint, expiry;
	struct timer timer, expiry_timer;
	uint64_t retention, cutoff;
	uint64_t believed,
		believed_at; /* the wall clock that expiry goes by, and the uptime then */
};

/* Takes a @directory as store_init() does. Waits for the store to open, unless the disk hangs. */
void store_thread_start(struct store_thread *thread, const char *directory);

/* From now on, sweeps, incidents and series expire at that age; with 0, never. */
void store_thread_set_retention(struct store_thread *thread, uint64_t retention);

/* Finishes all jobs first. */
void store_thread_stop(struct store_thread *thread);
