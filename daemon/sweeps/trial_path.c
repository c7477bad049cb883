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
	const struct rdma_link *rdma = end_rdma(member->runner, ROLE_TX);
	struct evidence *evidence = member->evidence;

	evidence->placement = runner_placement(member->runner);
	evidence->batch = reply(member, ROLE_TX, OP_OPEN)->batch;
	evidence->depth = reply(member, ROLE_TX, OP_OPEN)->depth;
	evidence->rdma_mtu = rdma ? rdma->mtu : 0;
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
	gpu->use = seen->use;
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
	member->evidence->end[role].interrupts =
		runner_is_far(member->runner, role)
			? peer->interrupts
			: cores_busiest_with_interrupts(&peer->worker.interrupt_cpus, before,
							after);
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
		if (role == ROLE_TX)
			evidence->shortest_round_trip = histogram_quantile(&end->window.rtt, 0);
		mark_subtract(&end->window, &member->first[role]);
		observe_gpu(member, role);
		observe_cores(member, role, before, after);
	}
	if (windows_are_meaningful(evidence))
		evidence->windows = json_object_get(reply(member, ROLE_RX, OP_MARK)->windows);
}

static void count_flows(struct trial_path *member)
{
	struct evidence *evidence = member->evidence;

	for (unsigned int i = 0; i < settings_flows(&evidence->settings); i++) {
		struct flow_score tx = end_flow(runner_end(member->runner, ROLE_TX), i),
				  rx = end_flow(runner_end(member->runner, ROLE_RX), i);

		evidence->flow[i] =
			transports[evidence->transport].reliable
				? (struct flow_loss){ tx.segments, tx.retransmits }
				: (struct flow_loss){ tx.messages,
						      tx.messages - MIN(tx.messages, rx.messages) };
	}
}

void trial_path_finished(struct trial_path *member)
{
	struct evidence *evidence = member->evidence;

	evidence->drained = clock_now();
	evidence->end[ROLE_TX].run = mark_total(mark_of(member, ROLE_TX, OP_STOP));
	evidence->end[ROLE_RX].run = mark_total(mark_of(member, ROLE_RX, OP_DRAIN));
	count_flows(member);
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

static void note_gpu(struct host_facts *host, const struct gpu_report *seen)
{
	struct host_gpu *gpu;

	if (!seen)
		return;
	list_for_each(known, &host->gpus)
		if (!strcmp(or_empty(known->pci), seen->use.pci))
			return;
	gpu = list_append(&host->gpus);
	string_set(&gpu->pci, seen->use.pci);
	pairs_set(&gpu->facts, "name", seen->name);
	if (*seen->driver)
		pairs_set(&gpu->facts, "driver", seen->driver);
	pairs_set(&gpu->facts, "cuda", seen->cuda);
}

static void note_software(struct host_facts *host, const struct trial_path *member, enum role role)
{
	list_for_each(library, &reply(member, role, OP_LOCATE)->libraries)
		pairs_set(&host->libraries, library->name, library->value);
	host_facts_add_path(host, member->runner->config->name,
			    &reply(member, role, OP_LOCATE)->facts);
}

/* Of what a peer sends, only its plain facts and its libraries are kept. */
static struct host_facts *facts_of_peer(const struct trial_path *member, struct host_facts *host)
{
	const char *name = end_host(member->runner, ROLE_RX);
	auto_struct(host_facts) given = { 0 };
	struct host_facts *peer = NULL;

	list_for_each(known, &host->peers)
		peer = strcmp(known->peer, name) != 0 ? peer : known;
	if (!peer) {
		from_json(host_facts, runner_reply(member->runner, ROLE_RX, OP_LOCATE)->host,
			  &given);
		peer = list_append(&host->peers);
		struct_copy(host_facts, peer,
			    (&(struct host_facts){ .peer = (char *)name,
						   .facts = given.facts,
						   .libraries = given.libraries }));
	}
	note_software(peer, member, ROLE_RX);
	return peer;
}

void trial_path_add_host_facts(const struct trial_path *member, struct host_facts *host)
{
	bool met_peer = runner_is_far(member->runner, ROLE_RX) &&
			member->runner->side[ROLE_RX].reply[OP_LOCATE];

	note_gpu(host, runner_gpu(member->runner, ROLE_TX));
	note_gpu(met_peer ? facts_of_peer(member, host) : host,
		 runner_gpu(member->runner, ROLE_RX));
	note_software(host, member, ROLE_TX);
}
