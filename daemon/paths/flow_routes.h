/*
 * The route of each of a path's flows, put together from traces, and which to trace next. It reads
 * no clock, and does no I/O. Times are the monotonic clock's, and 0 for never.
 */
#pragma once

#include "common/end_messages.h"
#include "daemon/paths/trace_budget.h"

struct flow_route {
	struct flow_ports ports;
	/* When its ports or its route last changed. Earlier counts are not of this route. */
	uint64_t since;
	uint64_t first_seen, confirmed; /* the first and last time that a trace showed the route */
	uint64_t traced;                /* the last time that one ended, whatever it showed */
	unsigned int changes;           /* of the route, while the ports stayed */

	/*
	 * All that traces have shown since, as numbers of addresses, up to the receiver itself.
	 * @known has a bit for each that is part of the route; read it with flow_route_hops().
	 */
	uint16_t hop[MAX_HOPS + 1];
	uint32_t known;
	uint32_t verified; /* those that are known to have held when the latest was added */

	uint64_t due; /* its next trace */
	enum trace_need need;
	uint8_t fruitless; /* traces in a row */
	bool ordered;
};

/* Starts zeroed. It outlasts the path's runs. */
struct flow_routes {
	unsigned int count;
	struct flow_route *flow;
	struct names addresses;
	char sender[ADDRESS_TEXT_SIZE], receiver[ADDRESS_TEXT_SIZE];
	uint64_t changes;         /* of all flows, ever */
	uint64_t doubted;         /* when a change last had all flows traced again */
	unsigned int probes_each; /* what a trace takes; 0 until one has reached the receiver */
};

/* A run has begun. Its routes are those of the last, if it is between the same addresses. */
void flow_routes_begin_run(struct flow_routes *routes, const char *sender, const char *receiver,
			   uint64_t now);

/* Takes up the ports and the traces in a reply of the sender's worker. */
void flow_routes_update(struct flow_routes *routes, const struct end_reply *reply, uint64_t now);

/* What the worker is to trace until the next tick. It has said that it is @probes_short. */
struct trace_orders flow_routes_order(struct flow_routes *routes, struct trace_budget *budget,
				      unsigned int probes_short, uint64_t now);

/* Puts the flow before all that are not bad. */
void flow_routes_retrace(struct flow_routes *routes, unsigned int flow, uint64_t now);

/*
 * Appends the switches of the route to @hops, as struct flow_evidence has them. Returns whether it
 * reaches the receiver. A flow that is not one of @routes has none, and does not.
 */
bool flow_route_hops(const struct flow_routes *routes, unsigned int flow, struct names *hops);

/*
 * Whether a flow's trouble may come of a move that no trace has shown yet: others of its path have
 * just moved, and it has been traced neither since then nor since @trouble_began.
 */
bool flow_route_is_doubtful(const struct flow_routes *routes, unsigned int flow,
			    uint64_t trouble_began, uint64_t now);

void flow_routes_free(struct flow_routes *routes);
