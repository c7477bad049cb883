/* Lists of CPUs in the kernel's notation, "3,8-11", with their written order kept. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "common/error.h"
#include "common/text.h"

#define CPU_UNPINNED (-1)

struct cpulist {
	unsigned int count;
	uint16_t cpu[CPU_SETSIZE];
};

/* An empty text is an empty list. */
int cpulist_parse(const char *text, struct cpulist *list, struct error *error);

/* CPUs beyond what a cpu_set_t holds are left out. */
void cpulist_to_set(const struct cpulist *list, cpu_set_t *set);

/* Likewise. */
int cpuset_parse(const char *text, cpu_set_t *set, struct error *error);
void cpuset_format(const cpu_set_t *set, struct text *text);

/* Removes @other's CPUs from @set. */
void cpuset_subtract(cpu_set_t *set, const cpu_set_t *other);

/* Its affinity, of the CPUs that a set holds. Returns false, and an empty set, on failure. */
bool cpuset_of_thread(pthread_t thread, cpu_set_t *set);

/*
 * The CPUs that the calling thread may move to: those online in its cgroup. That can be more than
 * its present affinity, which by default leaves out isolated CPUs.
 */
void cpuset_reachable(cpu_set_t *set);

/* Moves the calling thread, and the main one, to the CPUs of @list, if that is a list with any. */
void cpuset_move_to(const char *list);
