/*
 * The steps, which stand below in reverse: connect, read the ports, start, warm up, mark, wait,
 * mark, drain, read the ports again.
 */
#include "daemon/sweeps/trial.h"

#include <math.h>
#include <string.h>

#include "daemon/sweeps/judge.h"
#include "daemon/sweeps/record.h"

#define LAG_MARGIN (200 * MILLISECOND)

/* A census only gives names, so one will do for several short trials. */
#define CENSUS_LIFE (2 * SECOND)

void trial_abandon(struct trial *trial)
{
	timer_cancel(&trial->timer);
	cputime_free(&trial->before);
	cputime_free(&trial->after);
	json_unref(&trial->evidence.tasks);
	if (!trial->path)
		return;
	trial->monitor->hushed = false;
	monitor_wait(trial->monitor, NULL, NULL);
	path_take_back(trial->path);
	trial->path = NULL;
}

static void conclude(struct trial *trial, json_object *record)
{
	trial->quiet_since = trial->evidence.drained ? trial->evidence.drained : clock_now();
	trial_abandon(trial);
	trial->done(trial, record);
	trial->runner = NULL;
}

static void on_failure(void *owner, const char *cause)
{
	struct trial *trial = owner;

	conclude(trial, trial->cancelled ? NULL : record_failure(cause));
}

static void order_census(struct trial *trial)
{
	const struct seating *seating = &trial->evidence.seating;
	json_object *cpus = json_new_array();

	for_each_role(role)
		for (unsigned int i = 0; i < seating->threads[role]; i++)
			json_append(cpus, json_object_new_int(seating->seat[role][i].cpu));
	monitor_order_census(trial->monitor, cpus);
	trial->census_taken = clock_now();
}

static void read_ports(struct trial *trial, void (*then)(void *owner))
{
	trial->ordered = clock_now();
	for_each_role(role)
		if (path_needs_probe(trial->path, role))
			monitor_order_port(trial->monitor, trial->evidence.end[role].netns,
					   path_device(trial->path, role));
	monitor_wait(trial->monitor, then, trial);
}

static struct port port_of(const struct trial *trial, enum role role)
{
	const struct end_evidence *end = &trial->evidence.end[role];
	const struct watched *watched = monitor_find(trial->monitor, READING_PORT, end->netns,
						     path_device(trial->path, role));
	struct port reported;

	/* A worker reads its port as it connects, and as it closes. */
	if (path_reported_port(trial->path, role, &reported)) {
		reported.time = clock_now();
		return reported;
	}
	if (end->local || !watched || watched->latest.port.time < trial->ordered)
		return (struct port){ 0 };
	return watched->latest.port;
}

static void copy_rdma(const struct trial *trial, enum role role, struct rdma_port *copy)
{
	const struct watched *watched = path_watched_rdma(trial->path, role, trial->monitor);

	if (watched && watched->source.sampled >= trial->ordered)
		*copy = watched->latest.rdma;
}

/* Returns whether it is too early to believe counters that may be @lag old, and then waits. */
static bool must_wait(struct trial *trial, uint64_t since, uint64_t lag, timer_fn *again)
{
	uint64_t due = since + lag + LAG_MARGIN;

	if (!lag || trial->ordered >= due)
		return false;
	timer_set(&trial->timer, due - MIN(due, clock_now()), again);
	return true;
}

static void read_ports_after(struct timer *timer);

static void on_ports_after(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;
	uint64_t lag = 0;

	for_each_role(role) {
		const struct port *port = &evidence->end[role].after;
		struct sighting end;

		evidence->end[role].after = port_of(trial, role);
		copy_rdma(trial, role, &evidence->end[role].rdma_after);
		end = evidence_sighting(evidence, role);
		lag = MAX(lag, port->lag);
		if (!port->known_driver &&
		    wire_bytes(&end, role) < (double)evidence->end[ROLE_RX].run.count[COUNT_BYTES])
			lag = LONGEST_COUNTER_LAG;
	}
	if (!must_wait(trial, evidence->drained, lag, read_ports_after))
		conclude(trial, record_trial(evidence));
}

static void read_ports_after(struct timer *timer)
{
	read_ports(container_of(timer, struct trial, timer), on_ports_after);
}

static void on_census(void *owner)
{
	struct trial *trial = owner;

	trial->evidence.tasks = json_object_get(trial->monitor->tasks);
	read_ports(trial, on_ports_after);
}

static void read_mark(const struct trial *trial, enum role role, enum op op, struct mark *mark)
{
	mark_from_json(mark, json_get(runner_reply(trial->runner, role, op), "mark"));
}

/* The trial's own threads have ended by now, and so are in no census. */
static void on_finished(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;
	struct mark last;

	evidence->drained = clock_now();
	trial->monitor->hushed = false;
	for_each_role(role) {
		read_mark(trial, role, role == ROLE_TX ? OP_STOP : OP_DRAIN, &last);
		evidence->end[role].run = mark_total(&last);
	}
	error_format(&evidence->finding, "%s", runner_finding(trial->runner));
	if (!judge_suspects_contention(evidence)) {
		read_ports(trial, on_ports_after);
		return;
	}
	order_census(trial);
	monitor_wait(trial->monitor, on_census, trial);
}

static void finish(void *owner)
{
	struct trial *trial = owner;

	runner_finish(trial->runner, on_finished);
}

/* If this fails, what the CPUs did is unknown, and the rest of the trial stands. */
static void read_cpus(const struct trial *trial, struct cputime *sample)
{
	struct error ignored;

	cputime_read(sample, trial->runner->cores->config->procfs_root, &ignored);
}

static struct core_evidence observe_core(const struct trial *trial, int cpu)
{
	const struct cputime *before = &trial->before, *after = &trial->after;
	const struct cpu_facts *facts = &trial->runner->cores->topology.cpu[MAX(cpu, 0)];

	return (struct core_evidence){
		.busy = cputime_busy(before, after, cpu),
		.task_seconds = clock_seconds(cputime_of_tasks(before, after, cpu)),
		.stolen_seconds = clock_seconds(cputime_between(before, after, cpu, MODE_STEAL)),
		.cluster = facts->cluster,
		.type = facts->type,
	};
}

static void observe_gpu(struct trial *trial, enum role role)
{
	struct gpu_evidence *gpu = &trial->evidence.end[role].gpu;
	json_object *seen = runner_gpu(trial->runner, role);

	gpu->others = MAX(gpu->others, json_get_u64(seen, "other_processes"));
	gpu->clock_hertz = fmin(gpu->clock_hertz, json_get_double(seen, "clock_hertz"));
	if (json_get(seen, "throttled_by"))
		text_copy(gpu->throttled_by, sizeof(gpu->throttled_by),
			  json_get_string(seen, "throttled_by"));
}

static void on_second_mark(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;

	read_cpus(trial, &trial->after);
	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		read_mark(trial, role, OP_MARK, &end->window);
		mark_subtract(&end->window, &trial->first[role]);
		observe_gpu(trial, role);
		for (unsigned int i = 0; i < evidence->seating.threads[role]; i++)
			end->core[i] = observe_core(trial, evidence->seating.seat[role][i].cpu);
	}
	if (evidence_count(evidence, ROLE_RX, COUNT_BYTES))
		finish(trial);
	else
		runner_diagnose(trial->runner, finish);
}

static void end_window(struct timer *timer)
{
	runner_mark(container_of(timer, struct trial, timer)->runner, on_second_mark);
}

static void on_first_mark(void *owner)
{
	struct trial *trial = owner;

	timer_set(&trial->timer, trial->duration, end_window);
	read_cpus(trial, &trial->before);
	for_each_role(role) {
		read_mark(trial, role, OP_MARK, &trial->first[role]);
		observe_gpu(trial, role);
	}
}

static void end_warmup(struct timer *timer)
{
	runner_mark(container_of(timer, struct trial, timer)->runner, on_first_mark);
}

static void on_started(void *owner)
{
	struct trial *trial = owner;

	trial->evidence.quantum =
		json_get_u64(runner_reply(trial->runner, ROLE_TX, OP_START), "quantum");
	for_each_role(role) {
		struct end_evidence *end = &trial->evidence.end[role];

		text_copy(end->memory_way, sizeof(end->memory_way),
			  json_get_string(runner_reply(trial->runner, role, OP_OPEN), "memory"));
		text_copy(
			end->math_mode, sizeof(end->math_mode),
			json_get_string(runner_reply(trial->runner, role, OP_START), "math_mode"));
		end->gpu.clock_hertz = NAN;
	}
	timer_set(&trial->timer, trial->warmup, end_warmup);
}

static void read_ports_before(struct timer *timer);

/* Counters that have yet to show earlier traffic would credit it to this trial. */
static void on_ports_before(void *owner)
{
	struct trial *trial = owner;
	uint64_t lag = 0;

	for_each_role(role) {
		trial->evidence.end[role].before = port_of(trial, role);
		copy_rdma(trial, role, &trial->evidence.end[role].rdma_before);
		lag = MAX(lag, trial->evidence.end[role].before.lag);
	}
	if (must_wait(trial, trial->quiet_since, lag, read_ports_before))
		return;
	trial->monitor->hushed = true;
	runner_start(trial->runner, on_started);
}

static void read_ports_before(struct timer *timer)
{
	struct trial *trial = container_of(timer, struct trial, timer);

	if (!trial->census_taken || clock_now() - trial->census_taken > CENSUS_LIFE)
		order_census(trial);
	read_ports(trial, on_ports_before);
}

static void on_connected(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;

	evidence->seating = *runner_seats(trial->runner);
	evidence->batch = json_get_u64(runner_reply(trial->runner, ROLE_TX, OP_OPEN), "batch");
	evidence->depth = json_get_u64(runner_reply(trial->runner, ROLE_TX, OP_OPEN), "depth");
	evidence->nap = json_get_u64(runner_reply(trial->runner, ROLE_RX, OP_OPEN), "nap_ns");
	evidence->handed_over =
		json_get_bool(runner_reply(trial->runner, ROLE_RX, OP_CONNECT), "hands_over");
	for_each_role(role) {
		evidence->end[role].local = path_is_local(trial->path, role);
		text_copy(evidence->end[role].netns, NAME_SIZE, path_port_netns(trial->path, role));
	}
	read_ports_before(&trial->timer);
}

void trial_start(struct trial *trial, struct path *path, const struct settings *settings)
{
	memset(&trial->evidence, 0, sizeof(trial->evidence));
	trial->evidence.transport = path->config.transport;
	trial->evidence.settings = *settings;
	trial->evidence.link_speed = path->config.link_speed;
	trial->evidence.started = clock_read(CLOCK_REALTIME);
	trial->cancelled = false;
	trial->path = path;
	trial->runner = path_lend(path, trial, on_failure);
	runner_connect(trial->runner, settings, true, on_connected);
}

static void on_aborted(void *owner)
{
	conclude(owner, NULL);
}

void trial_cancel(struct trial *trial)
{
	if (trial->cancelled)
		return;
	trial->cancelled = true;
	timer_cancel(&trial->timer);
	monitor_wait(trial->monitor, NULL, NULL);
	runner_abort(trial->runner, on_aborted);
}
