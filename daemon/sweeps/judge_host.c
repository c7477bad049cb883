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

static double own_seconds(const struct evidence *evidence, int cpu)
{
	uint64_t used = 0;

	for_each_leg(leg, evidence)
		for_each_role(role)
			for (unsigned int i = 0; i < leg->seating.threads[role]; i++)
				if (leg->seating.seat[role][i].cpu == cpu)
					used += leg->end[role].window.stream[i].count[COUNT_CPU_NS];
	return clock_seconds(used);
}

static bool ran_on(json_object *task, int cpu)
{
	return json_get_u64(task, "cpu") == (uint64_t)cpu;
}

static bool is_named(json_object *task, const char *prefix)
{
	return !strncmp(json_get_string(task, "name"), prefix, strlen(prefix));
}

static double seconds_of(const struct evidence *evidence, int cpu, const char *prefix)
{
	double seconds = 0;

	for (size_t i = 0; i < json_length(evidence->tasks); i++)
		if (ran_on(json_at(evidence->tasks, i), cpu) &&
		    is_named(json_at(evidence->tasks, i), prefix))
			seconds += json_get_double(json_at(evidence->tasks, i), "seconds");
	return seconds;
}

/*
 * The share of the window that other tasks had a thread's CPU, if that is too much; else 0. The
 * wait of a sleeping thread says little, since it includes waking the CPU.
 */
static double contention(const struct evidence *evidence, enum role role, unsigned int stream)
{
	const struct end_evidence *end = &evidence->end[role];
	struct seat seat = evidence->seating.seat[role][stream];
	double window = evidence_seconds(evidence, role), waited = 0, sampled;

	if (seat.cpu == CPU_UNPINNED)
		return 0;
	if (evidence_threads_on(evidence, seat.cpu) == 1 && seat.spin)
		waited = clock_seconds(end->window.stream[stream].count[COUNT_WAITED_NS]) -
			 seconds_of(evidence, seat.cpu, SOFTIRQ_THREAD) -
			 seconds_of(evidence, seat.cpu, NAPI_THREAD);
	/* /proc/stat has a column of its own for ksoftirqd. */
	sampled = end->core[stream].task_seconds - own_seconds(evidence, seat.cpu) -
		  seconds_of(evidence, seat.cpu, NAPI_THREAD);
	if (waited > WAITED_SHARE * window + WAITED_SLACK ||
	    sampled > SAMPLED_SHARE * window + SAMPLED_SLACK)
		return fmin(fmax(waited, sampled) / window, 1);
	return 0;
}

bool judge_suspects_contention(const struct evidence *evidence)
{
	for_each_role(role)
		for (unsigned int i = 0; i < evidence->seating.threads[role]; i++)
			if (contention(evidence, role, i) > 0)
				return true;
	return false;
}

/* The census is sorted. Those far below the first are bystanders. */
static void name_rivals(const struct evidence *evidence, int cpu, struct text *names)
{
	double busiest = 0;
	unsigned int named = 0;

	for (size_t i = 0; i < json_length(evidence->tasks) && named < MOST_NAMED; i++) {
		json_object *task = json_at(evidence->tasks, i);
		double seconds = json_get_double(task, "seconds");
		char pid[32];

		snprintf(pid, sizeof(pid), " (pid %ju)", (uintmax_t)json_get_u64(task, "pid"));
		if (!ran_on(task, cpu) || is_named(task, SOFTIRQ_THREAD) ||
		    is_named(task, NAPI_THREAD) || seconds < busiest / 4 ||
		    strstr(text_string(names), pid))
			continue;
		busiest = fmax(busiest, seconds);
		text_addf(names, "%s%s%s", named++ ? ", " : "", json_get_string(task, "name"), pid);
	}
	if (!named)
		text_add(names,
			 "tasks that have since ended, moved, or are hidden from the daemon");
}

static void check_core(const struct evidence *evidence, enum role role, unsigned int stream,
		       struct judgement *judgement)
{
	double share = contention(evidence, role, stream);
	double stolen = evidence->end[role].core[stream].stolen_seconds - SAMPLED_SLACK;
	double window = evidence_seconds(evidence, role);
	int cpu = evidence->seating.seat[role][stream].cpu;
	auto_text struct text names = { 0 };

	if (share > 0) {
		name_rivals(evidence, cpu, &names);
		judgement_flag(judgement, FLAG_CONTENDED,
			       "CPU %d (%s) was taken %.0f%% of the time by %s.", cpu,
			       role_name(role), 100 * share, names.data);
	}
	if (stolen > STOLEN_SHARE * window)
		judgement_note(judgement, "The hypervisor withheld CPU %d (%s) %.0f%% of the time.",
			       cpu, role_name(role), 100 * (stolen + SAMPLED_SLACK) / window);
}

/* Paced threads that sleep can share a CPU and be none the worse for it. */
static void check_sharing(const struct evidence *evidence, struct seat seat,
			  struct judgement *judgement)
{
	unsigned int threads = evidence_threads_on(evidence, seat.cpu);

	if (threads > 1 && (seat.spin || evidence->settings.rate == RATE_MAX) &&
	    !judgement_has(judgement, FLAG_SHARED_CORE))
		judgement_flag(judgement, FLAG_SHARED_CORE,
			       "%u of the trial's threads shared CPU %d.", threads, seat.cpu);
}

static void check_pairs(const struct evidence *evidence, struct judgement *judgement)
{
	const struct seating *seating = &evidence->seating;

	for (unsigned int flow = 0; flow < settings_flows(&evidence->settings); flow++) {
		unsigned int i = seating_thread_of(seating, ROLE_TX, flow),
			     j = seating_thread_of(seating, ROLE_RX, flow);
		const struct core_evidence *tx = &evidence->end[ROLE_TX].core[i];
		const struct core_evidence *rx = &evidence->end[ROLE_RX].core[j];
		int first = seating->seat[ROLE_TX][i].cpu, second = seating->seat[ROLE_RX][j].cpu;

		if (first == CPU_UNPINNED || second == CPU_UNPINNED ||
		    (tx->cluster == rx->cluster && tx->type == rx->type))
			continue;
		judgement_note(judgement, "CPUs %d and %d are %s.", first, second,
			       tx->cluster != rx->cluster ? "in two clusters" : "of two kinds");
		return;
	}
}

static void check_gpu(const struct evidence *evidence, struct judgement *judgement)
{
	const struct gpu_evidence *gpu = &evidence->end[settings_gpu_end(&evidence->settings)].gpu;

	if (gpu->others)
		judgement_flag(judgement, FLAG_GPU_SHARED, "Other processes on GPU %ju: %ju.",
			       (uintmax_t)evidence->settings.gpu, (uintmax_t)gpu->others);
	if (*gpu->throttled_by)
		judgement_note(judgement, "GPU %ju was throttled by %s.",
			       (uintmax_t)evidence->settings.gpu, gpu->throttled_by);
}

void judge_host(const struct evidence *evidence, struct judgement *judgement)
{
	cpu_set_t seen = { 0 };

	for_each_role(role) {
		for (unsigned int i = 0; i < evidence->seating.threads[role]; i++) {
			struct seat seat = evidence->seating.seat[role][i];

			if (seat.cpu == CPU_UNPINNED || CPU_ISSET(seat.cpu, &seen))
				continue;
			CPU_SET(seat.cpu, &seen);
			check_core(evidence, role, i, judgement);
			check_sharing(evidence, seat, judgement);
		}
	}
	check_pairs(evidence, judgement);
	check_gpu(evidence, judgement);
	if (evidence->nap && !evidence->seating.seat[ROLE_RX][0].spin &&
	    evidence->settings.rate != RATE_MAX)
		judgement_note(
			judgement,
			"The receiver looked for frames every %s, which round trips include; "
			"poll = spin leaves that out.",
			units_approximate(clock_seconds(evidence->nap), "s").text);
	if (evidence->handed_over)
		judgement_note(judgement,
			       "The device cannot steer flows to queues, so the receiving "
			       "threads passed frames to each other.");
}
