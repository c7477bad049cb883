#include "tests/unit/simulated_fabric.h"

#include <math.h>
#include <stdio.h>

#include "common/text.h"
#include "config/spread.h"

/* An address is "node.neighbour.lane", or "node" for a loopback. */
struct simulated_route {
	int nodes[7], lanes[7], count;
};

/* Ages are in whole seconds, as a daemon has them. */
struct hits {
	double count, began_ago, seen_ago;
	uint64_t seconds; /* a bit for each that has one */
};

struct simulated_fabric simulated_lab(unsigned int seed)
{
	return (struct simulated_fabric){ .pods = 1,
					  .leaves = 4,
					  .spines = 4,
					  .hosts = 2,
					  .peers = 3,
					  .flows = 64,
					  .packets = 250,
					  .echoes = 10,
					  .random = { 0x330e, seed, seed >> 16 } };
}

int fabric_host_count(const struct simulated_fabric *fabric)
{
	return fabric->pods * fabric->leaves * fabric->hosts;
}

int fabric_switch(const struct simulated_fabric *fabric, enum switch_tier tier, int index)
{
	return fabric_host_count(fabric) + (tier > LEAVES) * fabric->pods * fabric->leaves +
	       (tier > SPINES) * fabric->pods * fabric->spines + index;
}

static int pick(struct simulated_fabric *fabric, int count)
{
	return (int)(erand48(fabric->random) * count);
}

static void pass(struct simulated_fabric *fabric, struct simulated_route *route,
		 enum switch_tier tier, int index)
{
	route->lanes[route->count] = route->count > 1 ? pick(fabric, fabric->parallel + 1) : 0;
	route->nodes[route->count++] = fabric_switch(fabric, tier, index);
}

static struct simulated_route hash_route(struct simulated_fabric *fabric, int from, int to)
{
	struct simulated_route route = { .nodes = { from }, .count = 1 };
	int near = from / fabric->hosts, far = to / fabric->hosts;
	int plane = pick(fabric, fabric->spines);

	pass(fabric, &route, LEAVES, near);
	if (near != far)
		pass(fabric, &route, SPINES, near / fabric->leaves * fabric->spines + plane);
	if (near / fabric->leaves != far / fabric->leaves) {
		pass(fabric, &route, CORES, plane * fabric->cores + pick(fabric, fabric->cores));
		pass(fabric, &route, SPINES, far / fabric->leaves * fabric->spines + plane);
	}
	if (near != far)
		pass(fabric, &route, LEAVES, far);
	route.nodes[route.count++] = to;
	return route;
}

static void trace(const struct simulated_fabric *fabric, const struct simulated_route *route,
		  struct flow_evidence *flow)
{
	for (int i = 1; i < route->count - 1; i++) {
		enum answers answers = fabric->answers[MIN(i - 1, route->count - 2 - i)];

		if (answers == FROM_INTERFACE)
			names_addf(&flow->hops, "%d.%d.%d", route->nodes[i], route->nodes[i - 1],
				   route->lanes[i]);
		else
			names_addf(&flow->hops, answers == SILENT ? "*" : "%d", route->nodes[i]);
	}
	flow->reached = true;
}

static bool crosses(const struct simulated_route *route, const struct made_fault *fault)
{
	for (int i = 0; i < route->count; i++)
		if (route->nodes[i] == fault->from &&
		    (fault->to == ANY_NODE || (i + 1 < route->count && !route->lanes[i + 1] &&
					       route->nodes[i + 1] == fault->to)))
			return true;
	return false;
}

static void hit(struct hits *hits, double ago)
{
	hits->began_ago = fmax(hits->began_ago, ceil(ago));
	hits->seen_ago = fmin(hits->seen_ago, floor(ago));
	hits->seconds |= UINT64_C(1) << (int)fmin(ago, EVIDENCE_SECONDS);
	hits->count++;
}

/* Hits each of @rate packets a second with @chance, by drawing the gaps between the hits. */
static void hit_some(struct simulated_fabric *fabric, struct hits *hits, double rate, double chance,
		     const struct made_fault *during)
{
	double ago = fmin(during->began_ago, EVIDENCE_SECONDS) + erand48(fabric->random) / rate;

	while (chance > 0) {
		ago -= (1 + floor(log(1 - erand48(fabric->random)) / log1p(-chance))) / rate;
		if (ago < during->ended_ago)
			return;
		hit(hits, ago);
	}
}

static struct flow_evidence count_flow(struct simulated_fabric *fabric,
				       const struct simulated_route *route)
{
	static const struct made_fault always = { .began_ago = EVIDENCE_SECONDS };
	double packets = fabric->packets / fabric->flows, echoes = fabric->echoes / fabric->flows;
	struct hits lost = { 0, NAN, NAN, 0 }, slow = lost;
	struct flow_evidence flow = { .flows = 1, .seconds = EVIDENCE_SECONDS };
	double arriving = 1;

	hit_some(fabric, &lost, packets, fabric->background, &always);
	if (erand48(fabric->random) < fabric->bursts) {
		hit(&lost, erand48(fabric->random) * EVIDENCE_SECONDS);
		lost.count += 29;
	}
	for (size_t i = 0; i < fabric->fault_count; i++) {
		const struct made_fault *fault = &fabric->faults[i];

		if (!crosses(route, fault))
			continue;
		hit_some(fabric, &lost, packets, fault->loss * arriving, fault);
		hit_some(fabric, &slow, echoes, fault->delay > 0, fault);
		flow.delay_seconds += fault->delay;
		arriving *= 1 - fault->loss;
	}
	if (fabric->no_way_back > 0 && arriving > 0 &&
	    erand48(fabric->random) < fabric->no_way_back) {
		hit_some(fabric, &lost, packets, 1, &fabric->faults[0]);
		arriving = 0;
	}
	flow.dead = fabric->no_way_back > 0 && arriving == 0;
	flow.sent = fmax(round(packets * EVIDENCE_SECONDS), lost.count);
	flow.lost = lost.count;
	flow.lossy_seconds = __builtin_popcountll(lost.seconds);
	flow.loss_began_ago = lost.began_ago;
	flow.loss_seen_ago = lost.seen_ago;
	flow.echoes = (unsigned int)(echoes * EVIDENCE_SECONDS * (1 - flow.lost / flow.sent));
	flow.slow = (unsigned int)fmin(slow.count, flow.echoes);
	flow.delay_began_ago = slow.began_ago;
	flow.delay_seen_ago = slow.seen_ago;
	return flow;
}

static bool is_sound(const struct flow_evidence *flow)
{
	return !flow->lost && !flow->slow;
}

/* @routes has one for each of the path's flows so far. */
static void add_flow(struct simulated_fabric *fabric, struct path_evidence *path,
		     struct simulated_route *routes, struct simulated_route route)
{
	struct flow_evidence flow = count_flow(fabric, &route);

	if (erand48(fabric->random) < fabric->untraced &&
	    !(fabric->traces_loss_at_once && flow.lost > 0))
		route = (struct simulated_route){ 0 };
	for (size_t i = 0; i < path->flows.count && is_sound(&flow); i++) {
		struct flow_evidence *same = &path->flows.item[i];

		if (is_sound(same) && !memcmp(&routes[i], &route, sizeof(route))) {
			same->flows++;
			same->sent += flow.sent;
			same->echoes += flow.echoes;
			return;
		}
	}
	if (route.count)
		trace(fabric, &route, &flow);
	routes[path->flows.count] = route;
	*list_append(&path->flows) = flow;
}

static void add_path(struct simulated_fabric *fabric, struct host_evidence *host, const char *peer)
{
	auto_free struct simulated_route *routes = must_calloc(fabric->flows, sizeof(*routes));
	struct path_evidence *path = list_append(&host->paths);

	*path = (struct path_evidence){ .path = must_strdup("rail"),
					.acknowledged = fabric->no_way_back > 0,
					.peer = must_strdup(peer),
					.device = must_strdup("eth0"),
					.peer_device = must_strdup("eth0"),
					.culprit_value = NAN,
					.culprit_began_ago = NAN,
					.peer_absent_ago = NAN };
	for (unsigned int i = 0; i < fabric->flows; i++)
		add_flow(fabric, path, routes,
			 hash_route(fabric, (int)strtol(host->host + 1, NULL, 10),
				    (int)strtol(peer + 1, NULL, 10)));
}

fleet_evidence fabric_evidence(struct simulated_fabric *fabric)
{
	auto_names struct names hosts = { 0 };
	fleet_evidence evidence = { 0 };

	for (int i = 0; i < fabric_host_count(fabric); i++)
		names_addf(&hosts, "h%d", i);
	for (size_t i = 0; i < hosts.count; i++) {
		struct host_evidence *host = list_append(&evidence);
		auto_names struct names peers = { 0 };

		*host = (struct host_evidence){ .host = must_strdup(hosts.name[i]), .up = true };
		spread_peers(&hosts, i, fabric->peers, &peers);
		for (size_t j = 0; j < peers.count; j++)
			add_path(fabric, host, peers.name[j]);
	}
	return evidence;
}

bool place_is_of(const struct simulated_fabric *fabric, const struct fault_place *place,
		 const struct made_fault *fault)
{
	int hosts = fabric_host_count(fabric);
	int host = fault->from < hosts ? fault->from : fault->to;
	char *rest;

	if (host != ANY_NODE && host < hosts)
		return place->kind == FAULT_CABLE && strtol(place->host + 1, NULL, 10) == host;
	if (fault->to == ANY_NODE)
		return place->kind == FAULT_SWITCH &&
		       strtol(place->address, NULL, 10) == fault->from;
	return place->kind == FAULT_LINK && strtol(place->from, NULL, 10) == fault->from &&
	       strtol(place->to, &rest, 10) == fault->to &&
	       (!*rest || !strcmp(strrchr(rest, '.'), ".0"));
}
