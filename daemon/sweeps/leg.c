#include "daemon/sweeps/leg.h"

#include <math.h>
#include <string.h>

#include "daemon/peer_client/codec.h"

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

	evidence->seating = runner_seats(leg->runner);
	evidence->batch = json_object_get_uint64(reply(leg, ROLE_TX, OP_OPEN, "batch"));
	evidence->depth = json_object_get_uint64(reply(leg, ROLE_TX, OP_OPEN, "depth"));
	evidence->nap = json_object_get_uint64(reply(leg, ROLE_RX, OP_OPEN, "nap_ns"));
	evidence->handed_over =
		json_object_get_boolean(reply(leg, ROLE_RX, OP_CONNECT, "hands_over"));
	for_each_role(role) {
		evidence->end[role].local = end_is_local(leg->runner, role);
		text_copy(evidence->end[role].host, HOST_SIZE, end_host(leg->runner, role));
		text_copy(evidence->end[role].netns, NAME_SIZE, end_netns(leg->runner, role));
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

	evidence->seating = runner_seats(leg->runner);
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

static void observe_cores(struct leg *leg, enum role role, const struct cputime *before,
			  const struct cputime *after)
{
	const struct seating *seating = &leg->evidence->seating;
	struct core_evidence *core = leg->evidence->end[role].core;

	for (unsigned int i = 0; i < seating->threads[role]; i++) {
		if (runner_is_far(leg->runner, role))
			decode_core(json_at(reply(leg, role, OP_MARK, "cores"), i), &core[i]);
		else
			core[i] = cores_observe(leg->runner->cores, seating->seat[role][i].cpu,
						before, after);
	}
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
		observe_cores(leg, role, before, after);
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

void leg_take_census(struct leg *leg, const struct monitor *monitor)
{
	for_each_role(role)
		leg->evidence->end[role].tasks = json_object_get(
			runner_is_far(leg->runner, role) ? reply(leg, role, OP_SAMPLE, "tasks")
							 : monitor->tasks);
}

uint64_t leg_read_ports_before(struct leg *leg, const struct monitor *monitor, uint64_t ordered)
{
	uint64_t lag = 0;

	for_each_role(role) {
		struct end_evidence *end = &leg->evidence->end[role];

		end_read_port(leg->runner, role, monitor, ordered, &end->before, &end->rdma_before);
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

		end_read_port(leg->runner, role, monitor, ordered, &end->after, &end->rdma_after);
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
		    !strcmp(json_get_string(json_at(known, i), "host"), end->host) &&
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

/* Whatever a peer sends, what is kept of it is an object that this can add to. */
static json_object *facts_of_peer(const struct leg *leg, json_object *host)
{
	json_object *given = reply(leg, ROLE_RX, OP_LOCATE, "host"), *facts = json_new_object();

	json_for_each(given, name, value)
		if (json_object_is_type(value, json_type_string))
			json_copy(facts, given, name);
	json_copy_all(json_put(facts, "libraries", json_new_object()),
		      json_get(given, "libraries"));
	json_copy_all(json_get(facts, "libraries"), reply(leg, ROLE_RX, OP_LOCATE, "libraries"));
	return json_put(json_provide(host, "peers", json_new_object),
			end_host(leg->runner, ROLE_RX), facts);
}

void leg_take_stock(const struct leg *leg, json_object *host)
{
	bool met_peer = runner_is_far(leg->runner, ROLE_RX) &&
			runner_reply(leg->runner, ROLE_RX, OP_LOCATE);

	for_each_role(role)
		note_port(json_get(host, "ports"), &leg->evidence->end[role]);
	note_gpu(host, runner_gpu(leg->runner, ROLE_TX));
	note_gpu(met_peer ? facts_of_peer(leg, host) : host, runner_gpu(leg->runner, ROLE_RX));
	json_copy_all(json_get(host, "libraries"), reply(leg, ROLE_TX, OP_LOCATE, "libraries"));
}
