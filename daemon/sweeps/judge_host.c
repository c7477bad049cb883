/* The judge's part that looks at the CPUs and the GPU. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/sweeps/judge.h"

/* The scheduler times a spinning thread's waits exactly. Making the marks causes a little of it. */
#define WAITED_SHARE 0.05
#define WAITED_SLACK 0.005

/* /proc/stat is sampled at the tick and printed in hundredths, in three columns. */
#define SAMPLED_SHARE 0.10
#define SAMPLED_SLACK 0.03

#define STOLEN_SHARE 0.05
#define MOST_NAMED 3

/* Packets that the kernel handles in these threads are still the path's own work. */
#define SOFTIRQ_THREAD "ksoftirqd/"
#define NAPI_THREAD "napi/"

static bool ran_on(json_object *task, int cpu)
{
	return json_get_u64(task, "cpu") == (uint64_t)cpu;
}

static bool is_named(json_object *task, const char *prefix)
{
	return !strncmp(json_get_string(task, "name"), prefix, strlen(prefix));
}

static double seconds_of(const struct end_evidence *end, int cpu, const char *prefix)
{
	double seconds = 0;

	for (size_t i = 0; i < json_length(end->tasks); i++)
		if (ran_on(json_at(end->tasks, i), cpu) && is_named(json_at(end->tasks, i), prefix))
			seconds += json_get_double(json_at(end->tasks, i), "seconds");
	return seconds;
}

static double seconds_waited(const struct end_evidence *end, unsigned int stream)
{
	return clock_seconds(end->window.stream[stream].count[COUNT_WAITED_NS]);
}

static bool is_long_wait(double waited, double window)
{
	return waited > WAITED_SHARE * window + WAITED_SLACK;
}

/*
 * How much of a thread's wait was for a CPU quota. Before Linux 6.6 a container has no count of
 * what its pod's quota did, but nothing else leaves a CPU idle under a thread that spins.
 */
static double seconds_throttled(const struct evidence *evidence, enum role role,
				unsigned int stream)
{
	const struct core_evidence *core = &evidence->end[role].core[stream];
	double throttled = fmax(core->throttled_seconds, 0);

	if (core->quota_cpus > 0 && evidence->placement.thread[role][stream].spin)
		throttled = fmax(throttled, (1 - core->busy) * evidence_seconds(evidence, role));
	return fmin(throttled, seconds_waited(&evidence->end[role], stream));
}

/* The wait of a sleeping thread says little of other tasks, since it includes waking the CPU. */
static double unexplained_wait(const struct evidence *evidence, enum role role, unsigned int stream)
{
	const struct end_evidence *end = &evidence->end[role];
	struct thread_placement placed = evidence->placement.thread[role][stream];

	if (evidence_threads_on(evidence, role, placed.cpu) != 1 || !placed.spin)
		return 0;
	return seconds_waited(end, stream) - seconds_throttled(evidence, role, stream) -
	       seconds_of(end, placed.cpu, SOFTIRQ_THREAD) -
	       seconds_of(end, placed.cpu, NAPI_THREAD);
}

/* The share of the window that other tasks had a thread's CPU, if that is too much; else 0. */
static double contention(const struct evidence *evidence, enum role role, unsigned int stream)
{
	const struct end_evidence *end = &evidence->end[role];
	int cpu = evidence->placement.thread[role][stream].cpu;
	double window = evidence_seconds(evidence, role), waited, sampled;

	if (cpu == CPU_UNPINNED)
		return 0;
	waited = unexplained_wait(evidence, role, stream) -
		 fmax(end->core[stream].hidden_softirq_seconds, 0);
	/* The time of tasks is without ksoftirqd's already. A throttled thread leaves them its CPU.
	 */
	sampled = end->core[stream].task_seconds - evidence_seconds_on(evidence, role, cpu) -
		  seconds_of(end, cpu, NAPI_THREAD) - seconds_throttled(evidence, role, stream);
	if (is_long_wait(waited, window) || sampled > SAMPLED_SHARE * window + SAMPLED_SLACK)
		return fmin(fmax(waited, sampled) / window, 1);
	return 0;
}

bool judge_suspects_contention(const struct evidence *evidence)
{
	for_each_role(role)
		for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
			if (contention(evidence, role, i) > 0)
				return true;
	return false;
}

/*
 * The census is sorted. Those far below the first are left out. In a container it lacks most tasks,
 * and then @hidden is the time that was taken, which a task must have had a fair part of.
 */
static void name_competitors(const struct end_evidence *end, int cpu, double hidden,
			     struct text *names)
{
	uint64_t pids[MOST_NAMED];
	unsigned int named = 0;
	double busiest = hidden;

	for (size_t i = 0; i < json_length(end->tasks) && named < MOST_NAMED; i++) {
		json_object *task = json_at(end->tasks, i);
		double seconds = json_get_double(task, "seconds");
		uint64_t pid = json_get_u64(task, "pid");
		bool repeated = false;

		for (unsigned int j = 0; j < named; j++)
			repeated |= pids[j] == pid;
		if (repeated || !ran_on(task, cpu) || is_named(task, SOFTIRQ_THREAD) ||
		    is_named(task, NAPI_THREAD) || seconds < busiest / 4)
			continue;
		busiest = fmax(busiest, seconds);
		text_addf(names, "%s%s (pid %ju)", named ? ", " : "", json_get_string(task, "name"),
			  (uintmax_t)pid);
		pids[named++] = pid;
	}
	if (!named)
		text_add(names, hidden > 0
					? "tasks outside the daemon's container"
					: "tasks that have since ended, moved, or are hidden from "
					  "the daemon");
}

static void name_end(const struct evidence *evidence, enum role role, struct text *name)
{
	text_addf(name, "%s%s%s", role_name(role), *evidence->end[role].host ? " at " : "",
		  evidence->end[role].host);
}

/* Whether contention() has anything to go by, for each of the end's threads. */
static bool is_watched(const struct evidence *evidence, enum role role)
{
	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++) {
		struct thread_placement placed = evidence->placement.thread[role][i];

		if (placed.cpu == CPU_UNPINNED ||
		    (!placed.spin && isnan(evidence->end[role].core[i].busy)))
			return false;
	}
	return true;
}

/* A trial without the flag would otherwise pass for one that had its CPUs to itself. */
static void note_unwatched(const struct evidence *evidence, struct trial *trial)
{
	auto_text struct text ends = { 0 };

	for_each_role(role) {
		if (is_watched(evidence, role))
			continue;
		text_add(&ends, ends.length ? " and " : "");
		name_end(evidence, role, &ends);
	}
	if (ends.length)
		trial_note(trial, CAUSE_UNWATCHED,
			   "Contention was not looked for at %s: that takes a pinned thread, "
			   "and its CPU's times.",
			   ends.data);
}

static void check_core(const struct evidence *evidence, enum role role, unsigned int stream,
		       struct trial *trial)
{
	double share = contention(evidence, role, stream);
	const struct core_evidence *core = &evidence->end[role].core[stream];
	double stolen = core->stolen_seconds - SAMPLED_SLACK;
	double waited = unexplained_wait(evidence, role, stream);
	double window = evidence_seconds(evidence, role);
	int cpu = evidence->placement.thread[role][stream].cpu;
	auto_text struct text names = { 0 }, end = { 0 };

	name_end(evidence, role, &end);
	if (share > 0) {
		name_competitors(&evidence->end[role], cpu, core->tasks_hidden ? share * window : 0,
				 &names);
		trial_note(trial, FLAG_CONTENDED, "CPU %d (%s) was taken %.0f%% of the time by %s.",
			   cpu, end.data, 100 * share, names.data);
	} else if (is_long_wait(waited, window)) {
		trial_note(
			trial, CAUSE_TASKS_HIDDEN,
			"CPU %d (%s) was taken %.0f%% of the time, which the path's own softirqs "
			"may explain; the daemon cannot see the host's tasks.",
			cpu, end.data, 100 * waited / window);
	}
	if (stolen > STOLEN_SHARE * window)
		trial_note(trial, CAUSE_STOLEN_TIME,
			   "The hypervisor withheld CPU %d (%s) %.0f%% of the time.", cpu, end.data,
			   100 * (stolen + SAMPLED_SLACK) / window);
}

/* An end's threads share one quota, so only the most throttled is reported. */
static void check_quota(const struct evidence *evidence, enum role role, struct trial *trial)
{
	double cpus = evidence->end[role].core[0].quota_cpus, throttled = 0;
	double window = evidence_seconds(evidence, role);
	auto_text struct text quota = { 0 }, end = { 0 };

	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
		throttled = fmax(throttled, seconds_throttled(evidence, role, i));
	if (!is_long_wait(throttled, window))
		return;
	name_end(evidence, role, &end);
	if (cpus > 0)
		text_addf(&quota, " of %.3g CPU%s", cpus, cpus == 1 ? "" : "s");
	trial_note(trial, FLAG_CPU_THROTTLED, "A CPU quota%s stopped %s for %.0f%% of the time.",
		   text_string(&quota), end.data, 100 * fmin(throttled / window, 1));
}

/* Paced threads that sleep can share a CPU and be none the worse for it. */
static void check_sharing(const struct evidence *evidence, enum role role,
			  struct thread_placement placed, struct trial *trial)
{
	unsigned int threads = evidence_threads_on(evidence, role, placed.cpu);

	if (threads > 1 && (placed.spin || evidence->settings.rate == RATE_MAX) &&
	    !trial_has(trial, FLAG_SHARED_CORE))
		trial_note(trial, FLAG_SHARED_CORE, "%u of the trial's threads shared CPU %d.",
			   threads, placed.cpu);
}

static void check_pairs(const struct evidence *evidence, struct trial *trial)
{
	const struct placement *placement = &evidence->placement;

	for (unsigned int flow = 0; flow < settings_queues(&evidence->settings); flow++) {
		unsigned int i = placement_thread_of(placement, ROLE_TX, flow),
			     j = placement_thread_of(placement, ROLE_RX, flow);
		const struct core_evidence *tx = &evidence->end[ROLE_TX].core[i];
		const struct core_evidence *rx = &evidence->end[ROLE_RX].core[j];
		int first = placement->thread[ROLE_TX][i].cpu,
		    second = placement->thread[ROLE_RX][j].cpu;

		if (first == CPU_UNPINNED || second == CPU_UNPINNED ||
		    (tx->cluster == rx->cluster && tx->type == rx->type))
			continue;
		trial_note(trial, CAUSE_UNLIKE_CPUS, "CPUs %d and %d are %s.", first, second,
			   tx->cluster != rx->cluster ? "in two clusters" : "of two kinds");
		return;
	}
}

void judge_host(const struct evidence *evidence, struct trial *trial)
{
	bool one_host = evidence_same_host(&evidence->end[ROLE_TX], &evidence->end[ROLE_RX]);
	cpu_set_t seen = { 0 };

	for_each_role(role) {
		if (!one_host)
			CPU_ZERO(&seen);
		for (unsigned int i = 0; i < evidence->placement.threads[role]; i++) {
			struct thread_placement placed = evidence->placement.thread[role][i];

			if (placed.cpu == CPU_UNPINNED || CPU_ISSET(placed.cpu, &seen))
				continue;
			CPU_SET(placed.cpu, &seen);
			check_core(evidence, role, i, trial);
			check_sharing(evidence, role, placed, trial);
		}
		check_quota(evidence, role, trial);
	}
	note_unwatched(evidence, trial);
	if (one_host)
		check_pairs(evidence, trial);
	if (evidence->nap && !evidence->placement.thread[ROLE_RX][0].spin &&
	    evidence->settings.rate != RATE_MAX)
		trial_note(trial, CAUSE_RECEIVER_NAPS,
			   "The receiver looked for frames every %s, which round trips include.",
			   units_approximate(clock_seconds(evidence->nap), "s").text);
	if (evidence->handed_over)
		trial_note(trial, CAUSE_NO_STEERING,
			   "The device cannot steer flows to queues, so the receiving "
			   "threads passed frames to each other.");
}
