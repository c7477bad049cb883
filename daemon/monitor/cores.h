/* Which thread runs on which CPU, where that leaves our own threads, and how busy each CPU is. */
#pragma once

#include "common/end_messages.h"
#include "daemon/loop/loop.h"
#include "daemon/monitor/source.h"
#include "host/cputime.h"
#include "host/placement.h"

struct cores {
	const struct config *config;
	struct topology topology;
	cpu_set_t started_on; /* all CPUs, unless it was given fewer than its cpuset had */
	cpu_set_t inherited, reachable, pool;
	cpu_set_t watched; /* isolated, reserved, or ever given to a worker */

	struct occupancy warm;
	uint32_t listed[CPU_SETSIZE]; /* warm threads that the config puts there, running or not */
	uint32_t trial[CPU_SETSIZE];  /* the threads of a trial, on all its paths */
	unsigned int trial_runs;
	cpu_set_t housekeeping;
	struct text housekeeping_list;

	struct timer timer;
	struct source source;
	struct softirq_threads softirq_threads;
	struct cgroup cgroup;
	struct cputime earlier, latest;
	uint64_t spent[CPU_SETSIZE][MODE_COUNT]; /* as @latest, but never falling */

	/* The time of all tasks, less that of our warm threads, which is reported a tick later. */
	int64_t unexplained[CPU_SETSIZE];
	uint64_t foreign[CPU_SETSIZE];
	float foreign_share[CPU_SETSIZE]; /* of the last sample interval */
	bool swept;                       /* a trial has run since the last sample */
};

/* @config stays in place, and cores_configure() is called whenever it has changed. */
struct cores *cores_create(const struct config *config);
void cores_configure(struct cores *cores);
void cores_destroy(struct cores *cores);

/* What a run needs of the CPUs. A trial has the host to itself, so it disregards the warm threads.
 */
struct placement_request {
	const struct path_config *path;
	const struct settings *settings;
	const char *bus[ROLE_COUNT];
	bool trial, eager;
	bool elsewhere[ROLE_COUNT], shares[ROLE_COUNT];
};

/* Releasing @placement empties it. */
int cores_allocate(struct cores *cores, const struct placement_request *request,
		   struct placement *placement, struct error *error);
void cores_release(struct cores *cores, struct placement *placement);

/* Once all paths of a trial are placed: no thread spins on a CPU that another has joined. */
void cores_make_room(const struct cores *cores, struct placement *placement);

/* Reports CPU time that a warm thread has used. */
void cores_charge(struct cores *cores, int cpu, uint64_t used);

/* Of the CPU that a thread sat on, during a trial's window. NAN where unknown. */
struct core_evidence {
	double busy;         /* a ratio */
	double task_seconds; /* of all tasks, ours included; without interrupts and softirqs */
	double stolen_seconds;
	double hidden_softirq_seconds; /* the most that a ksoftirqd which no census sees can have
					  had */
	bool tasks_hidden;             /* in a container, without the host's PIDs */
	double quota_cpus, throttled_seconds; /* of the daemon's cgroup, on all CPUs; 0 if none */
	int cluster;
	uint64_t type;
};

/* If the reading fails, what the CPUs did is unknown, and the rest of a trial stands. */
void cores_read(const struct cores *cores, struct cputime *sample);
struct core_evidence cores_observe(const struct cores *cores, int cpu, const struct cputime *before,
				   const struct cputime *after);

/* Of the CPUs on which the kernel handled an end's packets, the one that this kept busiest. */
struct interrupt_load {
	uint64_t cpu;
	double share; /* of the window; 0 if no such CPU is known */
};

struct interrupt_load cores_busiest_with_interrupts(const integer_list *cpus,
						    const struct cputime *before,
						    const struct cputime *after);

/* Over the last sample interval; NAN if unknown. */
double cores_busy(const struct cores *cores, int cpu);
bool cores_sample_is_fresh(const struct cores *cores);
