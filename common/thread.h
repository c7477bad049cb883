/* Threads that do the blocking I/O which the event loop must not. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "common/error.h"

/*
 * The thread takes no signals, and must be joined or detached. Capabilities are per thread, so
 * start none before they are dropped. @name has at most 15 bytes.
 */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error);

/* Returns false if it has not ended within @timeout. It is then detached, and keeps running. */
bool thread_join_within(pthread_t thread, uint64_t timeout);

/* Moves every thread of this process. */
void threads_set_affinity(const cpu_set_t *cpus);
