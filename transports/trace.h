/*
 * One trace of one flow's route: probes with a rising TTL, each sent when the last has been
 * answered or given up. It is told of answers and of the time, and says what to send next.
 */
#pragma once

#include "common/end_messages.h"

struct trace_probe {
	uint16_t flow;
	uint8_t ttl;
	uint8_t serial; /* of its trace; never 0 */
};

struct trace_answer {
	/* What the answer does not tell is 0, but for the flow. Some switches quote no payload. */
	struct trace_probe probe;
	enum answer_kind {
		ANSWER_EXPIRED, /* at the switch @from */
		ANSWER_ARRIVED, /* at the receiver */
		ANSWER_REFUSED, /* on the way, as for want of a route */
	} kind;
	union address from;
};

#define LAST_HOPS 64

/* What the traces of one path have in common, which saves probes. Starts zeroed. */
struct trace_hints {
	unsigned int arrival; /* the TTL that last reached the receiver */
	/* Addresses behind which the receiver was next. A trace that meets one can end there. */
	struct last_hop {
		union address address;
		uint64_t until;
	} last[LAST_HOPS];
};

/* Starts zeroed, but for the flow and the serial. The arrays are indexed by TTL. */
struct trace {
	struct trace_probe last;
	unsigned int arrival; /* the lowest TTL that reaches the receiver; 0 if none is known */
	bool refused;
	uint64_t sent[MAX_HOPS + 2];
	union address hop[MAX_HOPS + 2]; /* zeroed while silent */
};

/* From when it wants to send another probe; NEVER if it does not. */
uint64_t trace_probe_due(const struct trace *trace, const struct trace_hints *hints);
struct trace_probe trace_next_probe(struct trace *trace, uint64_t now);

/* How many more probes it is likely to want. */
unsigned int trace_probes_left(const struct trace *trace, const struct trace_hints *hints);

void trace_answered(struct trace *trace, struct trace_hints *hints,
		    const struct trace_answer *answer, uint64_t now);

/* When it is over, unless an answer comes first; NEVER while it has more to send. */
uint64_t trace_end(const struct trace *trace, const struct trace_hints *hints);

struct traced_route trace_result(const struct trace *trace);
