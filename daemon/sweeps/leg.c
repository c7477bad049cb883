#include "daemon/sweeps/leg.h"

#include <math.h>
#include <string.h>

/* Each window wakes the receiver's control thread, which may have to share a CPU. */
#define SHORTEST_WINDOW (20 * MILLISECOND)
#define WINDOWS_IN_A_TRIAL 1000

/* With fewer bursts or messages than this, a window only shows where its edges fell. */
#define PIECES_IN_A_WINDOW 10

static json_object *reply(const struct leg *leg, enum role role, enum op op, const char *key)
{
	return json_get(runner_reply(leg->runner, role, op), key);
}

void leg_connected(struct leg *leg)
{
	struct evidence *evidence = leg->evidence;

	evidence->seating = *runner_seats(leg->runner);
	evidence->batch = json_object_get_uint64(reply(leg, ROLE_TX, OP_OPEN, "batch"));
	evidence->depth = json_object_get_uint64(reply(leg, ROLE_TX, OP_OPEN, "depth"));
	evidence->nap = json_object_get_uint64(reply(leg, ROLE_RX, OP_OPEN, "nap_ns"));
	evidence->handed_over =
		json_object_get_boolean(reply(leg, ROLE_RX, OP_CONNECT, "hands_over"));
	for_each_role(role) {
		evidence->end[role].local = path_is_local(leg->path, role);
		text_copy(evidence->end[role].netns, NAME_SIZE, path_port_netns(leg->path, role));
	}
}

static uint64_t window_length(const struct evidence *evidence, uint64_t duration)
{
	const struct settings *settings = &evidence->settings;
	double burst = settings->rate == RATE_MAX
			       ? 0
			       : 8.0 * SECOND * (double)(evidence->quantum * settings->streams) /
					 (double)settings->rate;

	return MAX(MAX(SHORTEST_WINDOW, duration / WINDOWS_IN_A_TRIAL),
		   (uint64_t)fmin(PIECES_IN_A_WINDOW * burst, DAY));
}

void leg_started(struct leg *leg, uint64_t duration)
{
	struct evidence *evidence = leg->evidence;

	evidence->seating = *runner_seats(leg->runner);
	evidence->quantum = json_object_get_uint64(reply(leg, ROLE_TX, OP_START, "quantum"));
	evidence->window_length = window_length(evidence, duration);
	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		text_copy(end->memory_way, sizeof(end->memory_way),
			  json_scalar(reply(leg, role, OP_OPEN, "memory")));
		text_copy(end->math_mode, sizeof(end->math_mode),
			  json_scalar(reply(leg, role, OP_START, "math_mode")));
		end->gpu.clock_hertz = NAN;
	}
}

static void observe_gpu(struct leg *leg, enum role role)
{
	struct gpu_evidence *gpu = &leg->evidence->end[role].gpu;
	json_object *seen = runner_gpu(leg->runner, role);

	gpu->others = MAX(gpu->others, json_get_u64(seen, "other_processes"));
	gpu->clock_hertz = fmin(gpu->clock_hertz, json_get_double(seen, "clock_hertz"));
	if (json_get(seen, "throttled_by"))
		text_copy(gpu->throttled_by, sizeof(gpu->throttled_by),
			  json_get_string(seen, "throttled_by"));
}

void leg_marked_first(struct leg *leg)
{
	for_each_role(role) {
		mark_from_json(&leg->first[role], reply(leg, role, OP_MARK, "mark"));
		observe_gpu(leg, role);
	}
}

static struct core_evidence observe_core(const struct leg *leg, int cpu,
					 const struct cputime *before, const struct cputime *after)
{
	const struct cpu_facts *facts = &leg->runner->cores->topology.cpu[MAX(cpu, 0)];

	return (struct core_evidence){
		.busy = cputime_busy(before, after, cpu),
		.task_seconds = clock_seconds(cputime_of_tasks(before, after, cpu)),
		.stolen_seconds = clock_seconds(cputime_between(before, after, cpu, MODE_STEAL)),
		.cluster = facts->cluster,
		.type = facts->type,
	};
}

static bool windows_are_telling(const struct evidence *evidence)
{
	double messages = evidence_per_second(evidence, ROLE_RX, COUNT_MESSAGES) *
			  clock_seconds(evidence->window_length);

	return transports[evidence->transport].divisible || evidence->settings.rate != RATE_MAX ||
	       messages >= PIECES_IN_A_WINDOW;
}

void leg_marked_second(struct leg *leg, const struct cputime *before, const struct cputime *after)
{
	struct evidence *evidence = leg->evidence;

	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		mark_from_json(&end->window, reply(leg, role, OP_MARK, "mark"));
		mark_subtract(&end->window, &leg->first[role]);
		observe_gpu(leg, role);
		for (unsigned int i = 0; i < evidence->seating.threads[role]; i++)
			end->core[i] = observe_core(leg, evidence->seating.seat[role][i].cpu,
						    before, after);
	}
	if (windows_are_telling(evidence))
		evidence->windows = json_object_get(reply(leg, ROLE_RX, OP_MARK, "windows"));
}

void leg_finished(struct leg *leg)
{
	struct evidence *evidence = leg->evidence;
	struct mark last;

	evidence->drained = clock_now();
	for_each_role(role) {
		mark_from_json(&last,
			       reply(leg, role, role == ROLE_TX ? OP_STOP : OP_DRAIN, "mark"));
		evidence->end[role].run = mark_total(&last);
	}
	error_format(&evidence->finding, "%s", runner_finding(leg->runner));
}

void leg_order_ports(const struct leg *leg, struct monitor *monitor)
{
	for_each_role(role)
		if (path_needs_probe(leg->path, role))
			monitor_order_port(monitor, leg->evidence->end[role].netns,
					   path_device(leg->path, role));
}

static struct port port_of(const struct leg *leg, enum role role, const struct monitor *monitor,
			   uint64_t ordered)
{
	const struct end_evidence *end = &leg->evidence->end[role];
	const struct watched *watched =
		monitor_find(monitor, READING_PORT, end->netns, path_device(leg->path, role));
	struct port reported;

	/* A worker reads its port as it connects, and as it closes. */
	if (path_reported_port(leg->path, role, &reported)) {
		reported.time = clock_now();
		return reported;
	}
	if (end->local || !watched || watched->latest.port.time < ordered)
		return (struct port){ 0 };
	return watched->latest.port;
}

static void copy_rdma(const struct watched *watched, uint64_t ordered, struct rdma_port *copy)
{
	if (watched && watched->source.sampled >= ordered)
		*copy = watched->latest.rdma;
}

uint64_t leg_read_ports_before(struct leg *leg, const struct monitor *monitor, uint64_t ordered)
{
	uint64_t lag = 0;

	for_each_role(role) {
		struct end_evidence *end = &leg->evidence->end[role];

		end->before = port_of(leg, role, monitor, ordered);
		copy_rdma(path_watched_rdma(leg->path, role, monitor), ordered, &end->rdma_before);
		lag = MAX(lag, end->before.lag);
	}
	return lag;
}

uint64_t leg_read_ports_after(struct leg *leg, const struct monitor *monitor, uint64_t ordered)
{
	double delivered = (double)leg->evidence->end[ROLE_RX].run.count[COUNT_BYTES];
	uint64_t lag = 0;

	for_each_role(role) {
		struct end_evidence *end = &leg->evidence->end[role];
		struct sighting sighting;

		end->after = port_of(leg, role, monitor, ordered);
		copy_rdma(path_watched_rdma(leg->path, role, monitor), ordered, &end->rdma_after);
		sighting = evidence_sighting(leg->evidence, role);
		lag = MAX(lag, end->after.lag);
		if (!end->after.known_driver && wire_bytes(&sighting, role) < delivered)
			lag = LONGEST_COUNTER_LAG;
	}
	return lag;
}

static void note_port(json_object *known, const struct end_evidence *end)
{
	for (size_t i = 0; i < json_length(known); i++)
		if (!strcmp(json_get_string(json_at(known, i), "device"), end->before.device) &&
		    !strcmp(json_get_string(json_at(known, i), "netns"), end->netns))
			return;
	if (end->before.time)
		json_append(known, port_describe(&end->before, end->netns));
}

static void note_gpu(json_object *host, json_object *seen)
{
	static const char *const lasting[] = { "name", "driver", "cuda" };
	json_object *gpu;

	if (!seen)
		return;
	gpu = json_put(json_provide(host, "gpus", json_new_object), json_get_string(seen, "pci"),
		       json_new_object());
	for (size_t i = 0; i < ARRAY_SIZE(lasting); i++)
		json_copy(gpu, seen, lasting[i]);
}

void leg_take_stock(const struct leg *leg, json_object *host)
{
	for_each_role(role) {
		note_port(json_get(host, "ports"), &leg->evidence->end[role]);
		note_gpu(host, runner_gpu(leg->runner, role));
	}
	json_copy_all(json_get(host, "libraries"), reply(leg, ROLE_TX, OP_LOCATE, "libraries"));
}
