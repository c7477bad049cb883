/* The probes that all of a host's paths together may send to learn routes. It reads no clock. */
#pragma once

#include "common/list.h"

#define PROBES_A_SECOND 20
#define ROUTINE_PROBES_A_SECOND 2

/* Why a flow is to be traced. The higher go first. */
enum trace_need {
	NEED_ROUTINE, /* to confirm its route, or to ask a silent switch again */
	NEED_UNKNOWN, /* its route is not known, or others of its path have changed */
	NEED_URGENT,  /* it has turned bad, or has just changed its route */
};

/* A path's wish for some traces, at one of its ticks. */
struct trace_claim {
	const void *path;
	enum trace_need need;
	unsigned int traces, probes_each;
	uint64_t time;
};

/* Starts zeroed. It saves up no more than one second's probes. */
struct trace_budget {
	uint64_t time;
	double credit, routine_credit;
	LIST_OF(struct trace_claim) waiting; /* the longest first */
};

/* Returns how many of the traces may begin. Paths with the same need take turns. */
unsigned int trace_budget_claim(struct trace_budget *budget, struct trace_claim claim);

/* For traces that have begun, and need more than was thought. Returns how many it grants. */
unsigned int trace_budget_take(struct trace_budget *budget, unsigned int probes, uint64_t now);

void trace_budget_free(struct trace_budget *budget);
