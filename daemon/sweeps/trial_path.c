#include "daemon/sweeps/trial_path.h"

#include <math.h>
#include <string.h>

/* Each window wakes the receiver's control thread, which may have to share a CPU. */
#define SHORTEST_WINDOW (20 * MILLISECOND)
#define WINDOWS_IN_A_TRIAL 1000

/* With fewer bursts or messages than this, a window only shows where its edges fell. */
#define PIECES_IN_A_WINDOW 10

static const struct end_reply *reply(const struct trial_path *member, enum role role, enum op op)
{
	return &runner_reply(member->runner, role, op)->worker;
}

static const struct mark *mark_of(const struct trial_path *member, enum role role, enum op op)
{
	static const struct mark none;

	return reply(member, role, op)->mark ? reply(member, role, op)->mark : &none;
}

void trial_path_connected(struct trial_path *member)
{
	struct evidence *evidence = member->evidence;

	evidence->placement = runner_placement(member->runner);
	evidence->batch = reply(member, ROLE_TX, OP_OPEN)->batch;
	evidence->depth = reply(member, ROLE_TX, OP_OPEN)->depth;
	evidence->nap = reply(member, ROLE_RX, OP_OPEN)->nap_ns;
	evidence->handed_over = reply(member, ROLE_RX, OP_CONNECT)->hands_over;
	for_each_role(role) {
		evidence->end[role].local = end_is_local(member->runner, role);
		text_copy(evidence->end[role].host, HOST_SIZE, end_host(member->runner, role));
		text_copy(evidence->end[role].netns, NAME_SIZE, end_netns(member->runner, role));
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

void trial_path_started(struct trial_path *member, uint64_t duration)
{
	struct evidence *evidence = member->evidence;

	evidence->placement = runner_placement(member->runner);
	evidence->quantum = reply(member, ROLE_TX, OP_START)->quantum;
	evidence->window_length = window_length(evidence, duration);
	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		text_copy(end->memory_way, sizeof(end->memory_way),
			  reply(member, role, OP_OPEN)->memory);
		text_copy(end->math_mode, sizeof(end->math_mode),
			  reply(member, role, OP_START)->math_mode);
		end->gpu.clock_hertz = NAN;
	}
}

static void observe_gpu(struct trial_path *member, enum role role)
{
	struct gpu_evidence *gpu = &member->evidence->end[role].gpu;
	const struct gpu_report *seen = runner_gpu(member->runner, role);

	if (!seen)
		return;
	gpu->others = MAX(gpu->others, seen->other_processes.value);
	if (seen->clock_hertz)
		gpu->clock_hertz = fmin(gpu->clock_hertz, (double)seen->clock_hertz);
	if (*seen->throttled_by)
		text_copy(gpu->throttled_by, sizeof(gpu->throttled_by), seen->throttled_by);
}

void trial_path_marked_first(struct trial_path *member)
{
	for_each_role(role) {
		member->first[role] = *mark_of(member, role, OP_MARK);
		observe_gpu(member, role);
	}
}

static void observe_cores(struct trial_path *member, enum role role, const struct cputime *before,
			  const struct cputime *after)
{
	const struct placement *placement = &member->evidence->placement;
	const struct step_reply *peer = runner_reply(member->runner, role, OP_MARK);
	const struct core_evidence unknown = { .busy = NAN,
					       .task_seconds = NAN,
					       .stolen_seconds = NAN };
	struct core_evidence *core = member->evidence->end[role].core;

	for (unsigned int i = 0; i < placement->threads[role]; i++) {
		if (runner_is_far(member->runner, role))
			core[i] = i < peer->cores.count ? peer->cores.item[i] : unknown;
		else
			core[i] = cores_observe(member->runner->cores,
						placement->thread[role][i].cpu, before, after);
	}
}

static bool windows_are_meaningful(const struct evidence *evidence)
{
	double messages = evidence_per_second(evidence, ROLE_RX, COUNT_MESSAGES) *
			  clock_seconds(evidence->window_length);

	return transports[evidence->transport].divisible || evidence->settings.rate != RATE_MAX ||
	       messages >= PIECES_IN_A_WINDOW;
}

void trial_path_marked_second(struct trial_path *member, const struct cputime *before,
			      const struct cputime *after)
{
	struct evidence *evidence = member->evidence;

	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		end->window = *mark_of(member, role, OP_MARK);
		mark_subtract(&end->window, &member->first[role]);
		observe_gpu(member, role);
		observe_cores(member, role, before, after);
	}
	if (windows_are_meaningful(evidence))
		evidence->windows = json_object_get(reply(member, ROLE_RX, OP_MARK)->windows);
}

void trial_path_finished(struct trial_path *member)
{
	struct evidence *evidence = member->evidence;

	evidence->drained = clock_now();
	evidence->end[ROLE_TX].run = mark_total(mark_of(member, ROLE_TX, OP_STOP));
	evidence->end[ROLE_RX].run = mark_total(mark_of(member, ROLE_RX, OP_DRAIN));
	error_format(&evidence->finding, "%s", runner_finding(member->runner));
}

void trial_path_take_census(struct trial_path *member, const struct monitor *monitor)
{
	for_each_role(role)
		member->evidence->end[role].tasks = json_object_get(
			runner_is_far(member->runner, role)
				? runner_reply(member->runner, role, OP_SAMPLE)->tasks
				: monitor->tasks);
}

uint64_t trial_path_read_ports_before(struct trial_path *member, const struct monitor *monitor,
				      uint64_t ordered)
{
	uint64_t lag = 0;

	for_each_role(role) {
		struct end_evidence *end = &member->evidence->end[role];

		end_read_port(member->runner, role, monitor, ordered, &end->before,
			      &end->rdma_before);
		lag = MAX(lag, end->before.lag);
	}
	return lag;
}

uint64_t trial_path_read_ports_after(struct trial_path *member, const struct monitor *monitor,
				     uint64_t ordered)
{
	double delivered = (double)member->evidence->end[ROLE_RX].run.count[COUNT_BYTES];
	uint64_t lag = 0;

	for_each_role(role) {
		struct end_evidence *end = &member->evidence->end[role];
		struct port_observation seen;

		end_read_port(member->runner, role, monitor, ordered, &end->after,
			      &end->rdma_after);
		seen = evidence_port_observation(member->evidence, role);
		lag = MAX(lag, end->after.lag);
		if (!end->after.known_driver && wire_bytes(&seen, role) < delivered)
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

static void note_gpu(json_object *host, const struct gpu_report *seen)
{
	json_object *gpu;

	if (!seen)
		return;
	gpu = json_put(json_provide(host, "gpus", json_new_object), seen->pci, json_new_object());
	json_put_string(gpu, "name", seen->name);
	json_put_string(gpu, "driver", seen->driver);
	json_put_string(gpu, "cuda", seen->cuda);
}

static void note_libraries(json_object *host, const struct end_reply *located)
{
	list_for_each(library, &located->libraries)
		json_put_string(json_get(host, "libraries"), library->name, library->value);
}

/* Whatever a peer sends, what is kept of it is an object that this can add to. */
static json_object *facts_of_peer(const struct trial_path *member, json_object *host)
{
	json_object *given = runner_reply(member->runner, ROLE_RX, OP_LOCATE)->host,
		    *facts = json_new_object();

	json_for_each(given, name, value)
		if (json_object_is_type(value, json_type_string))
			json_copy(facts, given, name);
	json_copy_all(json_put(facts, "libraries", json_new_object()),
		      json_get(given, "libraries"));
	note_libraries(facts, reply(member, ROLE_RX, OP_LOCATE));
	return json_put(json_provide(host, "peers", json_new_object),
			end_host(member->runner, ROLE_RX), facts);
}

void trial_path_add_host_facts(const struct trial_path *member, json_object *host)
{
	bool met_peer = runner_is_far(member->runner, ROLE_RX) &&
			member->runner->side[ROLE_RX].reply[OP_LOCATE];

	for_each_role(role)
		note_port(json_get(host, "ports"), &member->evidence->end[role]);
	note_gpu(host, runner_gpu(member->runner, ROLE_TX));
	note_gpu(met_peer ? facts_of_peer(member, host) : host,
		 runner_gpu(member->runner, ROLE_RX));
	note_libraries(host, reply(member, ROLE_TX, OP_LOCATE));
}
