/* Who used which CPU: the difference between two looks at every thread of the host. */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "common/json.h"

/* Starts zeroed. */
struct census {
	size_t count;
	struct task_time {
		pid_t pid, tid;
		int cpu; /* where it ran last */
		uint64_t ticks, born;
		char name[32];
	} * tasks;
};

/*
 * Looks again. Returns, for the threads that have run since the last look and were last on one of
 * @cpus, {"name", "pid", "cpu", "seconds"}, the busiest first.
 */
json_object *census_update(struct census *census, const char *procfs, const cpu_set_t *cpus);
