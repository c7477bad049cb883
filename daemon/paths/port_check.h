/*
 * Holds a path's warm traffic against its ports, second by second. Unlike a trial it has no quiet
 * moment to read them in, so it allows for the readings being out of step with the traffic.
 */
#pragma once

#include "host/ports/drops.h"
#include "host/ports/rdma.h"
#include "host/ports/wire.h"

struct port_check_input {
	uint64_t now;
	bool warm;
	uint64_t port_interval;
	const struct tally *received; /* the path's totals */
	bool local[ROLE_COUNT];
	const struct port *port[ROLE_COUNT]; /* totals too; NULL if unknown */
	const struct rdma_port *rdma;        /* the sender's, likewise */
};

/* Starts as port_check_init() leaves it. */
struct port_check {
	enum wire wire;
	struct error reason;
	uint64_t opened; /* the present window; 0 if there is none */
	uint64_t bytes;
	struct port *first; /* one for each end, if either has a port */

	struct drops placed;
	struct drops counted, unmatched;
	uint64_t unmatched_at[DROP_PLACES];
	bool had_port[ROLE_COUNT];
	uint64_t lost, unplaced, unplaced_since;

	/* No adapter counts these by queue pair, so they are the port's, while the path is warm. */
	uint64_t rdma_retransmits;
	double rdma_counted;       /* NAN if the last update had none */
	bool has_rdma_retransmits; /* some update had */
};

void port_check_init(struct port_check *check);
void port_check_update(struct port_check *check, const struct port_check_input *input);

/* After a failure or a change, the verdict on the wire no longer holds. */
void port_check_invalidate(struct port_check *check);
void port_check_free(struct port_check *check);
