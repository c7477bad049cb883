/* Threads that stay on one CPU. With CPU_UNPINNED, a thread may run on any of @anywhere. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "common/end_messages.h"

/* The thread is born on its core, so that its buffers come from that core's memory node. */
int pinned_thread_start(pthread_t *thread, int cpu, const cpu_set_t *anywhere, void *(*run)(void *),
			void *argument, struct error *error);

bool pin_holds(pthread_t thread, int cpu);

/* Puts a thread back that something has moved. */
int pin_restore(pthread_t thread, int cpu, struct error *error);
