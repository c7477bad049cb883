/* How each CPU spent its time, from /proc/stat. */
#pragma once

#include "common/cpulist.h"
#include "host/cgroup.h"

/* The columns, without guest time, which is already inside the first two. */
enum cpu_mode {
	MODE_USER,
	MODE_NICE,
	MODE_SYSTEM,
	MODE_IDLE,
	MODE_IOWAIT,
	MODE_IRQ,
	MODE_SOFTIRQ,
	MODE_STEAL,
	MODE_COUNT
};

extern const char *const cpu_mode_names[MODE_COUNT];

/* A column of our own: the part of MODE_SYSTEM that was ksoftirqd's. */
#define SYSTEM_IN_SOFTIRQS MODE_COUNT

struct cputime {
	uint64_t time;
	cpu_set_t present;
	int rows;
	uint64_t (*spent)[MODE_COUNT + 1]; /* nanoseconds, by CPU */
	struct cpu_quota quota;            /* of this process; left to the caller */
};

/*
 * With nohz_full the kernel charges a CPU's ksoftirqd to "system", like any task, and elsewhere to
 * "softirq". These are the threads of such CPUs, or 0 where none is needed or to be seen.
 */
struct softirq_threads {
	pid_t pid[CPU_SETSIZE];
	bool hidden; /* procfs is that of a PID namespace, which has no kernel thread */
};

void softirq_threads_find(struct softirq_threads *threads, const char *procfs,
			  const cpu_set_t *tickless);

/* @sample starts zeroed, and may be read into again and again. */
int cputime_read(struct cputime *sample, const char *procfs, const struct softirq_threads *threads,
		 struct error *error);
void cputime_parse(struct cputime *sample, const char *text, uint64_t time);
void cputime_copy(struct cputime *copy, const struct cputime *sample);
void cputime_free(struct cputime *sample);

/* Never negative, though the kernel's idle and iowait can fall; 0 if either sample lacks @cpu. */
uint64_t cputime_between(const struct cputime *before, const struct cputime *after, int cpu,
			 enum cpu_mode mode);

/* The time of all tasks together, without interrupts and softirqs. */
uint64_t cputime_of_tasks(const struct cputime *before, const struct cputime *after, int cpu);

/* The share of the time between two samples in interrupts and softirqs; NAN if unknown. */
double cputime_interrupt_share(const struct cputime *before, const struct cputime *after, int cpu);

/* The share of the time between two samples that @cpu was not idle; NAN if unknown. */
double cputime_busy(const struct cputime *before, const struct cputime *after, int cpu);
