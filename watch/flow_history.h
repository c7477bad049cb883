/* The last minute of each of a path's flows. It reads no clock, and does no I/O. */
#pragma once

#include "common/clock.h"
#include "fabric/evidence.h"

struct round_trip;

#define FLOW_SLOTS 6
#define FLOW_SLOT (EVIDENCE_SECONDS * SECOND / FLOW_SLOTS)

struct flow_slot {
	float sent, lost, delay;
	uint8_t lossy_ticks, echoes, slow;
};

struct trouble_span {
	uint64_t began, seen; /* 0 if there has been none */
};

struct flow_history {
	uint64_t since; /* nothing earlier counts */
	struct flow_slot slot[FLOW_SLOTS];
	struct trouble_span loss, delay;
	float lost_in_a_row;
	uint64_t last_dead; /* or 0 */
	double round_trip;  /* of its last echo... */
	uint64_t echoed;    /* ...and when that was; or 0 */
	unsigned int slow_in_a_row;
};

/* Starts zeroed. */
struct flow_histories {
	unsigned int count;
	struct flow_history *flow;
	uint64_t slot; /* the number of the latest */
	/* Of the latest echo that was quick both ways. It stands in for the clocks' difference. */
	int64_t quick_outward;
};

/* Forgets all, if that is another number of flows. */
void flow_histories_resize(struct flow_histories *flows, unsigned int count, uint64_t now);
void flow_histories_free(struct flow_histories *flows);

/* Before each of the calls below. */
void flow_histories_advance(struct flow_histories *flows, uint64_t now);

/* Its route has changed, and its old counts say nothing of the new one. */
void flow_forget(struct flow_histories *flows, unsigned int flow, uint64_t now);

/* The packets of one tick. Those that are lost were sent in the time from @from to @to. */
struct flow_counts {
	uint64_t from, to;
	double sent, received, lost;
};

/* Returns whether they are the first that the flow has lost in a minute. */
bool flow_count(struct flow_histories *flows, unsigned int flow, const struct flow_counts *counts);

/* @usual is the path's round trip in seconds, and @rise how much more is slow. */
void flow_count_echo(struct flow_histories *flows, const struct round_trip *echo, double usual,
		     double rise, uint64_t now);

/* All but its route. */
struct flow_evidence flow_evidence_of(const struct flow_histories *flows, unsigned int flow,
				      uint64_t now);

enum flow_health { FLOW_GOOD, FLOW_SLOW, FLOW_LOSSY, FLOW_DEAD, FLOW_HEALTHS };

extern const char *const flow_health_names[FLOW_HEALTHS];

/* A single loss or delay is no trouble, so each counts only from a time that may be NEVER. */
enum flow_health flow_health_of(const struct flow_history *flow, uint64_t loss_since,
				uint64_t delay_since);

/* Whether some flows lose and others do not, which no cable or host would bring about. */
bool flows_lose_unevenly(const struct flow_histories *flows);
