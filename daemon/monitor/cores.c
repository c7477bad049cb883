#include "daemon/monitor/cores.h"

#include <math.h>
#include <string.h>

#include "common/depth.h"
#include "common/thread.h"
#include "config/fleet.h"

/* How much CPU time our warm threads may have used on one CPU, and not yet reported. */
#define UNREPORTED_SPINNING ((int64_t)(1500 * MILLISECOND))
#define UNREPORTED_SLEEPING ((int64_t)(100 * MILLISECOND))

static void narrow_unless_empty(cpu_set_t *set, const cpu_set_t *avoided)
{
	cpu_set_t rest = *set;

	cpuset_subtract(&rest, avoided);
	if (CPU_COUNT(&rest))
		*set = rest;
}

/* Keeps off as much as it can: isolated cores first, then spinning threads, then sleeping ones. */
static void move_housekeeping(struct cores *cores)
{
	cpu_set_t spinning = { 0 }, pinned = { 0 }, home = cores->inherited;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (cores->trial_runs ? cores->trial[cpu] : cores->warm.spinners[cpu])
			CPU_SET(cpu, &spinning);
		if (cores->warm.threads[cpu])
			CPU_SET(cpu, &pinned);
	}
	narrow_unless_empty(&home, &cores->topology.isolated);
	narrow_unless_empty(&home, &spinning);
	narrow_unless_empty(&home, &cores->config->reserved_cpus);
	narrow_unless_empty(&home, &pinned);
	if (CPU_EQUAL(&home, &cores->housekeeping))
		return;
	cores->housekeeping = home;
	text_clear(&cores->housekeeping_list);
	cpuset_format(&home, &cores->housekeeping_list);
	threads_set_affinity(&home);
}

/* A container's cpuset may be moved off all the CPUs that the daemon was started on. */
static void read_cpuset(struct cores *cores)
{
	cpuset_reachable(&cores->reachable);
	CPU_AND(&cores->inherited, &cores->started_on, &cores->reachable);
	if (!CPU_COUNT(&cores->inherited))
		cores->inherited = cores->reachable;
}

static void read_topology(struct cores *cores)
{
	const struct config *config = cores->config;

	topology_read(&cores->topology, config->sysfs_root);
	softirq_threads_find(&cores->softirq_threads, config->procfs_root,
			     &cores->topology.tickless);
	read_cpuset(cores);
	if (CPU_COUNT(&config->reserved_cpus))
		cores->pool = config->reserved_cpus;
	else
		CPU_OR(&cores->pool, &cores->inherited, &cores->topology.isolated);
	CPU_AND(&cores->pool, &cores->pool, &cores->reachable);
	CPU_OR(&cores->watched, &cores->watched, &cores->topology.isolated);
	CPU_OR(&cores->watched, &cores->watched, &config->reserved_cpus);
	CPU_AND(&cores->watched, &cores->watched, &cores->topology.online);
}

/* Adds @step for each warm thread of @path whose CPU is listed. Returns how many are automatic. */
static uint64_t count_listed(const struct path_config *path, uint32_t *listed, int step)
{
	uint64_t automatic = 0;

	for_each_role(role) {
		const struct cpu_choice *choice = &path->end[role].cpus;

		for (unsigned int i = 0; i < settings_threads(&path->settings, role) && path->warm;
		     i++) {
			automatic += choice->pinning == PIN_AUTO;
			if (choice->count && choice->cpu[i % choice->count] < CPU_SETSIZE)
				listed[choice->cpu[i % choice->count]] += (uint32_t)step;
		}
	}
	return automatic;
}

static void count_demand(struct cores *cores)
{
	uint64_t automatic = 0, free_isolated = 0;

	memset(cores->listed, 0, sizeof(cores->listed));
	for (size_t i = 0; i < cores->config->path_count; i++) {
		const struct path_config *section = &cores->config->paths[i];
		auto_names struct names peers = { 0 };

		/* A section that makes no path here has its end served here. */
		fleet_peers_of(&cores->config->fleet, section, &peers);
		for (size_t path = 0; path < MAX(peers.count, 1); path++)
			automatic += count_listed(section, cores->listed, 1);
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		free_isolated += CPU_ISSET(cpu, &cores->topology.isolated) &&
				 CPU_ISSET(cpu, &cores->pool) && !cores->listed[cpu];
	cores->warm.crowded = automatic > free_isolated;
}

static void keep_totals(struct cores *cores)
{
	for (int cpu = 0; cpu < cores->latest.rows; cpu++)
		for (enum cpu_mode mode = 0; mode < MODE_COUNT; mode++)
			if (CPU_ISSET(cpu, &cores->latest.present))
				cores->spent[cpu][mode] = MAX(cores->spent[cpu][mode],
							      cores->latest.spent[cpu][mode]);
}

void cores_charge(struct cores *cores, int cpu, uint64_t used)
{
	if (cpu != CPU_UNPINNED)
		cores->unexplained[cpu] -= (int64_t)used;
}

/* Trials account for their CPUs themselves, so the time of sweeps is left out. */
static void count_foreign(struct cores *cores)
{
	int64_t interval = (int64_t)(cores->latest.time - cores->earlier.time);

	memset(cores->foreign_share, 0, sizeof(cores->foreign_share));
	for (int cpu = 0; cpu < cores->latest.rows && !cores->swept; cpu++) {
		int64_t *balance = &cores->unexplained[cpu], foreign;
		int64_t unreported =
			cores->warm.spinners[cpu] ? UNREPORTED_SPINNING : UNREPORTED_SLEEPING;

		*balance += (int64_t)cputime_of_tasks(&cores->earlier, &cores->latest, cpu);
		foreign = MAX(*balance - unreported, 0);
		cores->foreign[cpu] += (uint64_t)foreign;
		cores->foreign_share[cpu] = (float)MIN(foreign, interval) / (float)interval;
		/* Our threads' time includes softirqs, which must not build up into a cover for
		 * others. */
		*balance = MAX(MIN(*balance, unreported), -MIN(interval, unreported));
	}
	cores->swept = cores->trial_runs;
}

static void adapt_to_cpus(struct cores *cores)
{
	read_topology(cores);
	CPU_ZERO(&cores->housekeeping);
	move_housekeeping(cores);
}

static void sample(struct timer *timer)
{
	struct cores *cores = container_of(timer, struct cores, timer);
	struct cputime spare = cores->earlier;
	struct error error;
	cpu_set_t present;

	cores->earlier = cores->latest;
	cores->latest = spare;
	if (cputime_read(&cores->latest, cores->config->procfs_root, &cores->softirq_threads,
			 &error) < 0)
		source_failed(&cores->source, "cpu", error.message);
	else
		source_worked(&cores->source, "cpu");
	keep_totals(cores);
	count_foreign(cores);

	/* A change to any cpuset resets affinities, and CPUs may come and go. */
	cpuset_of_thread(pthread_self(), &present);
	if (!CPU_EQUAL(&present, &cores->housekeeping) ||
	    !CPU_EQUAL(&cores->earlier.present, &cores->latest.present))
		adapt_to_cpus(cores);
	timer_set(timer, cores->config->sample_interval, sample);
}

struct cores *cores_create(const struct config *config)
{
	struct cores *cores = must_calloc(1, sizeof(*cores));

	cores->config = config;
	cpuset_of_thread(pthread_self(), &cores->started_on);
	cpuset_reachable(&cores->reachable);
	if (CPU_EQUAL(&cores->started_on, &cores->reachable))
		memset(&cores->started_on, 0xff, sizeof(cores->started_on));
	return cores;
}

void cores_configure(struct cores *cores)
{
	cgroup_find(&cores->cgroup, cores->config->procfs_root);
	read_topology(cores);
	count_demand(cores);
	move_housekeeping(cores);
	sample(&cores->timer);
}

void cores_destroy(struct cores *cores)
{
	if (!cores)
		return;
	timer_cancel(&cores->timer);
	cputime_free(&cores->earlier);
	cputime_free(&cores->latest);
	text_free(&cores->housekeeping_list);
	free(cores);
}

/*
 * Listed threads count from the start, so that the order in which paths come up is of no
 * account.
 */
static void others_than(const struct cores *cores, const struct path_config *path,
			struct occupancy *others)
{
	uint32_t listed[CPU_SETSIZE];

	memcpy(listed, cores->listed, sizeof(listed));
	count_listed(path, listed, -1);
	*others = cores->warm;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		others->threads[cpu] = MAX(others->threads[cpu], listed[cpu]);
}

static void occupy(struct cores *cores, const struct placement *placement, int step)
{
	cores->trial_runs += (unsigned int)(placement->of_trial * step);
	for_each_role(role) {
		for (unsigned int i = 0; i < placement->threads[role]; i++) {
			struct thread_placement placed = placement->thread[role][i];

			if (placed.cpu == CPU_UNPINNED)
				continue;
			CPU_SET(placed.cpu, &cores->watched);
			if (placement->of_trial) {
				cores->trial[placed.cpu] += (uint32_t)step;
				continue;
			}
			cores->warm.threads[placed.cpu] += (uint32_t)step;
			cores->warm.spinners[placed.cpu] += (uint32_t)(placed.spin * step);
			cores->warm.load[placed.cpu] += placement->load[role] * (uint32_t)step;
		}
	}
}

/* Since Linux 6.2, a change that leaves our own CPUs in the cpuset does not show in sample(). */
static void follow_cpuset(struct cores *cores)
{
	cpu_set_t reachable;

	cpuset_reachable(&reachable);
	if (!CPU_EQUAL(&reachable, &cores->reachable))
		adapt_to_cpus(cores);
}

int cores_allocate(struct cores *cores, const struct placement_request *request,
		   struct placement *placement, struct error *error)
{
	struct occupancy others = { 0 };
	struct placement_input input = {
		.topology = &cores->topology,
		.pool = &cores->pool,
		.reachable = &cores->reachable,
		.occupancy = &others,
		.settings = request->settings,
		.eager = request->eager ||
			 depth_rules_out_sleep(request->path->transport, request->settings),
	};

	follow_cpuset(cores);
	for_each_role(role) {
		input.choice[role] = &request->path->end[role].cpus;
		input.elsewhere[role] = request->elsewhere[role];
		input.shares[role] = request->shares[role];
		input.node[role] =
			topology_node_of_device(cores->config->sysfs_root, request->bus[role]);
	}
	if (request->trial)
		memcpy(others.threads, cores->trial, sizeof(others.threads));
	else
		others_than(cores, request->path, &others);
	if (place(&input, placement, error) < 0)
		return -ENXIO;
	placement->of_trial = request->trial;
	cores->swept |= request->trial;
	occupy(cores, placement, 1);
	move_housekeeping(cores);
	return 0;
}

void cores_release(struct cores *cores, struct placement *placement)
{
	if (!placement_total(placement))
		return;
	occupy(cores, placement, -1);
	memset(placement->threads, 0, sizeof(placement->threads));
	move_housekeeping(cores);
}

void cores_make_room(const struct cores *cores, struct placement *placement)
{
	for_each_role(role) {
		for (unsigned int i = 0; i < placement->threads[role]; i++) {
			struct thread_placement *placed = &placement->thread[role][i];

			placed->spin &=
				placed->cpu == CPU_UNPINNED || cores->trial[placed->cpu] == 1;
		}
	}
}

void cores_read(const struct cores *cores, struct cputime *sample)
{
	struct error ignored;

	cputime_read(sample, cores->config->procfs_root, &cores->softirq_threads, &ignored);
	sample->quota = cgroup_read_quota(&cores->cgroup);
}

/*
 * Softirqs are only sampled, so an unseen ksoftirqd is granted all the busy time that no task was
 * seen in. With nohz_full it cannot be told from any other task in the kernel either.
 */
static void allow_for_ksoftirqd(struct core_evidence *core, double seconds, double tickless_system)
{
	core->tasks_hidden = true;
	core->task_seconds -= tickless_system;
	core->hidden_softirq_seconds = fmax(core->busy * seconds - core->task_seconds, 0);
}

struct core_evidence cores_observe(const struct cores *cores, int cpu, const struct cputime *before,
				   const struct cputime *after)
{
	const struct cpu_facts *facts = &cores->topology.cpu[MAX(cpu, 0)];
	uint64_t throttled = after->quota.throttled;
	struct core_evidence core = {
		.busy = cputime_busy(before, after, cpu),
		.task_seconds = clock_seconds(cputime_of_tasks(before, after, cpu)),
		.stolen_seconds = clock_seconds(cputime_between(before, after, cpu, MODE_STEAL)),
		.quota_cpus = after->quota.cpus,
		.throttled_seconds =
			clock_seconds(throttled - MIN(throttled, before->quota.throttled)),
		.cluster = facts->cluster,
		.type = facts->type,
	};

	if (cores->softirq_threads.hidden)
		allow_for_ksoftirqd(
			&core, clock_seconds(after->time - before->time),
			CPU_ISSET(cpu, &cores->topology.tickless)
				? clock_seconds(cputime_between(before, after, cpu, MODE_SYSTEM))
				: 0);
	return core;
}

struct interrupt_load cores_busiest_with_interrupts(const integer_list *cpus,
						    const struct cputime *before,
						    const struct cputime *after)
{
	struct interrupt_load busiest = { 0 };

	for (unsigned int i = 0; i < cpus->count; i++) {
		int cpu = (int)MIN(cpus->item[i], CPU_SETSIZE);
		double share = cputime_interrupt_share(before, after, cpu);

		if (share > busiest.share)
			busiest = (struct interrupt_load){ cpus->item[i], share };
	}
	return busiest;
}

bool cores_sample_is_fresh(const struct cores *cores)
{
	return !cores->source.failing &&
	       source_is_fresh(&cores->source, cores->config->sample_interval);
}

double cores_busy(const struct cores *cores, int cpu)
{
	if (!cores_sample_is_fresh(cores))
		return NAN;
	return cputime_busy(&cores->earlier, &cores->latest, cpu);
}
