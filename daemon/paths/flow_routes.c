#include "daemon/paths/flow_routes.h"

#include "common/clock.h"

#define REFRESH MINUTE
#define RAREST_RETRY (15 * MINUTE)
#define SOONEST_RETRACE (5 * SECOND)

#define USUAL_PROBES 4

/* Far more than a fabric has between two hosts. Past it, all is learnt anew. */
#define MOST_ADDRESSES 8192

/* Any other number of a hop is one more than its place in the addresses. */
enum { HOP_UNSEEN = 0, HOP_RECEIVER = UINT16_MAX };

#define PLACES (MAX_HOPS + 1)

static uint32_t places_seen(const uint16_t hop[PLACES])
{
	uint32_t seen = 0;

	for (unsigned int i = 0; i < PLACES; i++)
		seen |= (uint32_t)(hop[i] != HOP_UNSEEN) << i;
	return seen;
}

/* PLACES if it has not been seen. */
static unsigned int receiver_place(const uint16_t hop[PLACES])
{
	unsigned int place = 0;

	while (place < PLACES && hop[place] != HOP_RECEIVER)
		place++;
	return place;
}

static bool covers(uint32_t places, uint32_t others)
{
	return (places & others) == others;
}

static bool is_complete(const struct flow_route *route)
{
	return covers(route->known, (2U << receiver_place(route->hop)) - 1);
}

static void forget_route(struct flow_route *route, uint64_t since)
{
	*route = (struct flow_route){ .ports = route->ports,
				      .since = since,
				      .traced = route->traced,
				      .changes = route->changes,
				      .need = NEED_UNKNOWN };
}

static void forget_routes(struct flow_routes *routes, uint64_t now)
{
	for (unsigned int i = 0; i < routes->count; i++)
		forget_route(&routes->flow[i], now);
	names_free(&routes->addresses);
}

void flow_routes_begin_run(struct flow_routes *routes, const char *sender, const char *receiver,
			   uint64_t now)
{
	if (strcmp(routes->sender, sender) != 0 || strcmp(routes->receiver, receiver) != 0)
		forget_routes(routes, now);
	text_copy(routes->sender, sizeof(routes->sender), sender);
	text_copy(routes->receiver, sizeof(routes->receiver), receiver);
	for (unsigned int i = 0; i < routes->count; i++)
		routes->flow[i].ordered = false;
}

static void take_ports(struct flow_routes *routes, const struct flow_ports *ports,
		       unsigned int count, uint64_t now)
{
	routes->flow = must_resize(routes->flow, count, sizeof(*routes->flow));
	for (unsigned int i = 0; i < count; i++) {
		struct flow_route *route = &routes->flow[i];
		bool is_new = i >= routes->count;

		if (is_new || route->ports.source != ports[i].source ||
		    route->ports.destination != ports[i].destination)
			*route = (struct flow_route){ .ports = ports[i],
						      .since = is_new ? 0 : now,
						      .need = NEED_UNKNOWN };
	}
	routes->count = count;
}

static uint16_t number_of(struct flow_routes *routes, const char *address)
{
	size_t place = names_find(&routes->addresses, address);

	if (!strcmp(address, SILENT_HOP))
		return HOP_UNSEEN;
	if (place == routes->addresses.count)
		names_add(&routes->addresses, address);
	return (uint16_t)(place + 1);
}

static bool is_switch(uint16_t hop)
{
	return hop != HOP_UNSEEN && hop != HOP_RECEIVER;
}

/* Silence contradicts nothing, and the receiver may seem further than it is if a probe is lost. */
static bool contradict(const uint16_t a[PLACES], const uint16_t b[PLACES])
{
	unsigned int end = MIN(receiver_place(a), receiver_place(b));

	for (unsigned int i = 0; i < PLACES; i++)
		if (i < end ? a[i] && b[i] && a[i] != b[i] : is_switch(a[i]) || is_switch(b[i]))
			return true;
	return false;
}

/*
 * Hops from several traces are one route only if all held at one moment. So when a trace adds one,
 * each must be seen again, unless that trace showed it at the same moment. Returns those shown.
 */
static uint32_t merge(struct flow_route *route, const uint16_t hop[PLACES], bool at_once)
{
	unsigned int end = MIN(receiver_place(route->hop), receiver_place(hop));
	uint32_t within = (2U << end) - 1, shown = places_seen(hop) & within;

	if (covers(places_seen(route->hop), shown)) {
		route->verified |= shown;
	} else {
		route->verified = at_once ? shown : 0;
		route->fruitless = 0;
	}
	for (unsigned int i = 0; i < PLACES; i++)
		if (i > end || hop[i])
			route->hop[i] = i > end ? HOP_UNSEEN : hop[i];
	route->known &= within;
	if (covers(route->verified, route->known))
		route->known = route->verified;
	return shown;
}

static void plan_trace(struct flow_route *route, bool confirmed, uint64_t now)
{
	uint64_t longest = is_complete(route) ? REFRESH : RAREST_RETRY;

	route->need = NEED_ROUTINE;
	if (confirmed && is_complete(route)) {
		route->fruitless = 0;
		route->due = now + REFRESH;
		return;
	}
	if (!route->fruitless && !is_complete(route))
		route->need = NEED_UNKNOWN;
	route->due = now + MIN(SECOND << 2 * route->fruitless, longest);
	route->fruitless += SECOND << 2 * route->fruitless < RAREST_RETRY;
}

/* What has moved one flow has probably moved others. */
static void doubt_all(struct flow_routes *routes, uint64_t now)
{
	if (routes->doubted && now - routes->doubted < REFRESH)
		return;
	routes->doubted = now;
	for (unsigned int i = 0; i < routes->count; i++) {
		routes->flow[i].need = MAX(routes->flow[i].need, NEED_UNKNOWN);
		routes->flow[i].due = MIN(routes->flow[i].due, now);
	}
}

/* The trace may have run through the change itself, so the new route waits for a second one. */
static void note_change(struct flow_routes *routes, struct flow_route *route,
			const uint16_t hop[PLACES], uint64_t now)
{
	/* Where packets are sprayed, such flows would take all of the host's probes for ever. */
	bool unsettled = route->changes && !route->first_seen;

	if (!unsettled)
		doubt_all(routes, now);
	forget_route(route, now);
	merge(route, hop, false);
	route->need = unsettled ? NEED_ROUTINE : NEED_URGENT;
	route->due = unsettled ? now + SOONEST_RETRACE : 0;
	route->changes++;
	routes->changes++;
}

static void take_trace(struct flow_routes *routes, const struct traced_route *trace, uint64_t now)
{
	struct flow_route *route = &routes->flow[trace->flow];
	size_t length = trace->hops.count;
	uint16_t hop[PLACES] = { 0 };
	uint32_t shown;
	bool confirmed;

	for (size_t i = 0; i < length; i++)
		hop[i] = number_of(routes, trace->hops.name[i]);
	if (trace->reached) {
		hop[length] = HOP_RECEIVER;
		routes->probes_each = (unsigned int)length + (!length || !hop[length - 1]);
	}
	route->ordered = false;
	route->traced = now;
	if (contradict(route->hop, hop)) {
		note_change(routes, route, hop, now);
		return;
	}
	shown = merge(route, hop, trace->at_once);
	confirmed = route->known && covers(shown, route->known);
	if (route->known && !route->first_seen)
		route->first_seen = now;
	if (confirmed)
		route->confirmed = now;
	plan_trace(route, confirmed, now);
}

void flow_routes_update(struct flow_routes *routes, const struct end_reply *reply, uint64_t now)
{
	if (routes->addresses.count > MOST_ADDRESSES)
		forget_routes(routes, now);
	if (reply->flows.count)
		take_ports(routes, reply->flows.item, MIN(reply->flows.count, MAX_FLOWS), now);
	/* A trace of a flow whose ports have changed meanwhile is no longer ordered. */
	list_for_each(trace, &reply->routes)
		if (trace->flow < routes->count && routes->flow[trace->flow].ordered &&
		    trace->hops.count <= MAX_HOPS)
			take_trace(routes, trace, now);
}

static bool is_due(const struct flow_route *route, uint64_t now)
{
	return !route->ordered && route->due <= now;
}

/* The greatest need, and of those the flow that has been due for longest; NULL if none is due. */
static struct flow_route *most_due(const struct flow_routes *routes, uint64_t now)
{
	struct flow_route *most = NULL;

	for (unsigned int i = 0; i < routes->count; i++) {
		struct flow_route *route = &routes->flow[i];

		if (is_due(route, now) && (!most || route->need > most->need ||
					   (route->need == most->need && route->due < most->due)))
			most = route;
	}
	return most;
}

static struct trace_claim claim_of(const struct flow_routes *routes, uint64_t now)
{
	const struct flow_route *first = most_due(routes, now);
	struct trace_claim claim = {
		.path = routes,
		.need = first ? first->need : NEED_ROUTINE,
		.probes_each = routes->probes_each ? routes->probes_each : USUAL_PROBES,
		.time = now,
	};

	for (unsigned int i = 0; i < routes->count && claim.traces < MAX_TRACE_ORDERS; i++)
		claim.traces += is_due(&routes->flow[i], now) && routes->flow[i].need == claim.need;
	return claim;
}

struct trace_orders flow_routes_order(struct flow_routes *routes, struct trace_budget *budget,
				      unsigned int probes_short, uint64_t now)
{
	struct trace_orders orders = { .probes = trace_budget_take(budget, probes_short, now) };
	struct trace_claim claim = claim_of(routes, now);

	orders.count = trace_budget_claim(budget, claim);
	orders.probes += orders.count * claim.probes_each;
	for (unsigned int i = 0; i < orders.count; i++) {
		struct flow_route *route = most_due(routes, now);

		route->ordered = true;
		orders.flow[i] = (uint16_t)(route - routes->flow);
	}
	return orders;
}

void flow_routes_retrace(struct flow_routes *routes, unsigned int flow, uint64_t now)
{
	struct flow_route *route = flow < routes->count ? &routes->flow[flow] : NULL;

	if (!route)
		return;
	route->need = NEED_URGENT;
	route->due = MIN(route->due, MAX(now, route->confirmed + SOONEST_RETRACE));
}

bool flow_route_hops(const struct flow_routes *routes, unsigned int flow, struct names *hops)
{
	const struct flow_route *route = flow < routes->count ? &routes->flow[flow] : NULL;

	for (unsigned int i = 0; route && route->known >> i; i++) {
		if (route->hop[i] == HOP_RECEIVER)
			return true;
		names_addf(hops, "%s",
			   route->known >> i & 1 ? routes->addresses.name[route->hop[i] - 1]
						 : SILENT_HOP);
	}
	return false;
}

bool flow_route_is_doubtful(const struct flow_routes *routes, unsigned int flow,
			    uint64_t trouble_began, uint64_t now)
{
	return flow < routes->count && now - routes->doubted < REFRESH &&
	       routes->flow[flow].traced < MIN(routes->doubted, trouble_began);
}

void flow_routes_free(struct flow_routes *routes)
{
	free(routes->flow);
	names_free(&routes->addresses);
}
