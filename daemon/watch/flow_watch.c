#include "daemon/watch/flow_watch.h"

#include <math.h>

#include "daemon/watch/watched_path.h"

/* Of a frame of 1500 bytes. */
#define USUAL_PAYLOAD 1448

static const struct flow_histories *histories_of(const struct path *path)
{
	return &path->watched->detectors.flows;
}

/* Counting. */

static void follow_run(struct watched_path *watched, const struct runner *runner, uint64_t now)
{
	unsigned int count = settings_flows(&runner->settings);

	flow_histories_resize(&watched->detectors.flows, count, now);
	flow_histories_advance(&watched->detectors.flows, now);
	if (watched->token == runner->token)
		return;
	watched->token = runner->token;
	free(watched->flows);
	watched->flows = must_calloc(count, sizeof(*watched->flows));
}

static double rise(uint64_t *last, uint64_t now)
{
	uint64_t before = *last;

	*last = now;
	return now > before ? (double)(now - before) : 0;
}

/* The packets that one flow would have sent in @interval, if it had its share of the rate. */
static double packets_due(const struct path *path, const struct path_interval *interval)
{
	const struct settings *settings = &path->config.settings;
	double bytes =
		settings->rate == RATE_MAX
			? interval->sent_bytes
			: (double)settings->rate / 8 * clock_seconds(interval->to - interval->from);

	return bytes / (double)MIN(settings->size, USUAL_PAYLOAD) / settings_flows(settings);
}

/* A connection that is broken sends nothing, so all that was due counts as lost. */
static struct flow_counts count_reliable(const struct path *path, unsigned int flow,
					 struct path_interval *interval)
{
	struct flow_score tx = end_flow(runner_end(&path->runner, ROLE_TX), flow);
	struct flow_totals *last = &path->watched->flows[flow];
	/* RDMA counts no flow's retransmits: its messages show an open route, but hardly its loss.
	 */
	double sent = transports[path->config.transport].uses_rdma
			      ? fmin(rise(&last->sent, tx.messages), 1)
			      : rise(&last->sent, tx.segments);
	struct flow_counts counts = { interval->from, interval->to, .sent = sent,
				      .lost = rise(&last->lost, tx.retransmits) };
	double due = packets_due(path, interval);

	counts.received = !tx.broken;
	interval->loss.total += due;
	if (!tx.broken)
		return counts;
	counts.sent = counts.lost = due;
	interval->loss.events += due;
	return counts;
}

static struct flow_counts count_datagrams(const struct path *path, unsigned int flow,
					  const struct path_interval *interval)
{
	struct flow_score tx = end_flow(runner_end(&path->runner, ROLE_TX), flow);
	struct flow_score rx = end_flow(runner_end(&path->runner, ROLE_RX), flow);
	struct flow_totals *last = &path->watched->flows[flow];

	return (struct flow_counts){ interval->loss.from, interval->loss.to,
				     rise(&last->sent, tx.messages),
				     rise(&last->received, rx.messages),
				     rise(&last->lost, rx.lost) };
}

/* Old counts must not accuse a new route, and a flow that turns bad or good may have taken one. */
static void follow_route(struct path *path, unsigned int flow, uint64_t now)
{
	struct path_detectors *detectors = &path->watched->detectors;
	enum flow_health health = path_flow_health(detectors, flow);
	enum flow_health *before = &path->watched->flows[flow].health;

	if (flow < path->routes.count &&
	    path->routes.flow[flow].since > detectors->flows.flow[flow].since)
		flow_forget(&detectors->flows, flow, now);
	else if (health != *before)
		path_retrace(path, flow);
	*before = health;
}

void flow_watch_count(struct path *path, struct path_interval *interval)
{
	struct flow_histories *flows = &path->watched->detectors.flows;
	bool reliable = transports[path->config.transport].reliable;

	follow_run(path->watched, &path->runner, interval->to);
	if (reliable)
		interval->loss = (struct counted){ .from = interval->from, .to = interval->to };
	for (unsigned int flow = 0; flow < flows->count; flow++) {
		struct flow_counts counts = reliable ? count_reliable(path, flow, interval)
						     : count_datagrams(path, flow, interval);

		follow_route(path, flow, interval->to);
		/* A trace costs a reliable flow its connection, so that waits until it is bad. */
		if (flow_count(flows, flow, &counts) && !reliable)
			path_retrace(path, flow);
	}
	/* One that is broken is the path's stall. */
	if (reliable && flows->count == 1)
		interval->loss = (struct counted){ 0 };
}

/* Telling. */

unsigned int flow_watch_flows(const struct path *path)
{
	return path->watched ? histories_of(path)->count : 0;
}

enum flow_health flow_watch_health(const struct path *path, unsigned int flow)
{
	return path->fsm.failure.kind ? FLOW_DEAD
				      : path_flow_health(&path->watched->detectors, flow);
}

void flow_watch_count_healths(const struct path *path, uint64_t counts[FLOW_HEALTHS])
{
	memset(counts, 0, FLOW_HEALTHS * sizeof(*counts));
	for (unsigned int flow = 0; flow < flow_watch_flows(path); flow++)
		counts[flow_watch_health(path, flow)]++;
}

struct flow_evidence flow_watch_flow(const struct path *path, unsigned int flow)
{
	struct flow_evidence evidence = flow_evidence_of(histories_of(path), flow, clock_now());

	evidence.reached = flow_route_hops(&path->routes, flow, &evidence.hops);
	return evidence;
}

double flow_watch_round_trip(const struct path *path, unsigned int flow)
{
	const struct flow_history *history = &histories_of(path)->flow[flow];

	return history->echoed && clock_now() - history->echoed < EVIDENCE_SECONDS * SECOND
		       ? history->round_trip
		       : NAN;
}

static double ago(uint64_t time)
{
	return clock_seconds(clock_now() - MIN(time, clock_now()));
}

static void note_culprits(const struct path *path, struct path_evidence *evidence)
{
	const struct path_detectors *detectors = &path->watched->detectors;
	const struct finding *loss = &detectors->loss.episode.finding;
	const struct finding *delay = &detectors->host_delay.episode.finding, *known = NULL;

	if (loss->open && loss->blame == BLAME_PEER) {
		evidence->loses = CULPRIT_RECEIVER;
		known = loss;
	} else if (delay->open) {
		evidence->delays = delay->blame == BLAME_PEER ? CULPRIT_RECEIVER : CULPRIT_SENDER;
		known = delay;
	}
	evidence->culprit_value = known ? known->value : NAN;
	evidence->culprit_began_ago = known ? ago(known->began) : NAN;
}

static bool is_sound(const struct flow_evidence *flow)
{
	return !flow->lost && !flow->slow;
}

static bool share_a_route(const struct flow_evidence *a, const struct flow_evidence *b)
{
	bool same = a->hops.count == b->hops.count && a->reached == b->reached &&
		    fabs(a->seconds - b->seconds) < 1;

	for (size_t i = 0; same && i < a->hops.count; i++)
		same = !strcmp(a->hops.name[i], b->hops.name[i]);
	return same;
}

/* Takes over @flow. */
static void add_flow(struct path_evidence *path, struct flow_evidence *flow)
{
	if (path->loses) {
		flow->lost = flow->lossy_seconds = 0;
		flow->loss_began_ago = flow->loss_seen_ago = NAN;
	}
	list_for_each(group, &path->flows) {
		if (!is_sound(flow) || !is_sound(group) || !share_a_route(flow, group))
			continue;
		group->flows++;
		group->sent += flow->sent;
		group->echoes += flow->echoes;
		names_free(&flow->hops);
		return;
	}
	*list_append(&path->flows) = *flow;
}

/* Such a flow would accuse the route that it has left. */
static bool may_have_moved(const struct path *path, unsigned int index,
			   const struct flow_evidence *flow)
{
	double troubled = fmax(flow->loss_began_ago, flow->delay_began_ago);
	uint64_t now = clock_now();

	return !is_sound(flow) && flow_route_is_doubtful(&path->routes, index,
							 now - (uint64_t)(troubled * SECOND), now);
}

static void describe_path(const struct path *path, struct path_evidence *evidence)
{
	const struct runner *runner = &path->runner;
	const struct finding *outage = &path->watched->detectors.outage.finding;
	bool absent = outage->open && path->fsm.failure.kind == FAILURE_ABSENT;

	*evidence = (struct path_evidence){
		.path = string_copy(path->config.name),
		.peer = string_copy(path->config.peer),
		.device = string_copy(end_device(runner, ROLE_TX)),
		.address = string_copy(path->routes.sender),
		.peer_device = string_copy(runner->side[ROLE_RX].device),
		.peer_address = string_copy(path->routes.receiver),
		.peer_absent_ago = absent ? ago(outage->began) : NAN,
		.outage_ago = outage->open ? ago(outage->began) : NAN,
		.acknowledged = transports[path->config.transport].reliable,
		.link_down = path->watched->ports && path->watched->ports[ROLE_TX].time &&
			     !path->watched->ports[ROLE_TX].up,
	};
	note_culprits(path, evidence);
	for (unsigned int index = 0; index < flow_watch_flows(path); index++) {
		struct flow_evidence flow = flow_watch_flow(path, index);

		if (may_have_moved(path, index, &flow))
			names_free(&flow.hops);
		else
			add_flow(evidence, &flow);
	}
}

void flow_watch_evidence(const struct paths *paths, struct host_evidence *evidence)
{
	for (size_t i = 0; i < paths->count; i++)
		if (paths->path[i]->watched && *paths->path[i]->config.peer)
			describe_path(paths->path[i], list_append(&evidence->paths));
}
