/*
 * Traces the flows that the daemon names, side by side, with the probes that it allows. This runs
 * on the sender's control thread, and never waits.
 */
#pragma once

#include "transports/burst.h"

/* Starts zeroed. */
struct tracer {
	LIST_OF(struct trace) traces; /* in the order in which they begin */
	struct trace_hints hints;
	unsigned int credit; /* probes that it may still send */
	uint64_t next_begin;
	uint8_t serial;
};

/* At each tick: reports the traces that are over, and takes on more. */
void tracer_tick(struct tracer *tracer, const struct trace_orders *orders, struct end_reply *reply,
		 uint64_t now);

/* When tracer_advance() has something to do; NEVER if it has not. */
uint64_t tracer_due(const struct tracer *tracer);
void tracer_advance(struct tracer *tracer, const struct run *run, uint64_t now);

void tracer_answered(struct tracer *tracer, const struct trace_answer *answer, uint64_t now);

/* Leaves it as it started. */
void tracer_free(struct tracer *tracer);
