/* Whether traffic really left one physical port and entered another. A pure function. */
#pragma once

#include "common/clock.h"
#include "common/transport.h"
#include "host/ports/port.h"
#include "results/trial.h"

/*
 * Some drivers are not known to count promptly, and are given this long before they are
 * believed.
 */
#define LONGEST_COUNTER_LAG (2 * SECOND)

static inline uint64_t wire_counter_lag(const struct port *port)
{
	return port->known_driver ? port->lag : LONGEST_COUNTER_LAG;
}

/* What one end's port saw. */
struct port_observation {
	bool local;                        /* the end is on loopback */
	const struct port *before, *after; /* NULL if it could not be read */
	bool settled; /* @after is late enough for lagging counters to have caught up */
};

/* @reason is a sentence, or empty if there is nothing to say. */
enum wire wire_judge(const struct port_observation end[ROLE_COUNT], double payload_bytes,
		     struct error *reason);

/* The phy bytes or packets that went the path's way through an end's port; NAN if unknown. */
double wire_bytes(const struct port_observation *end, enum role role);
double wire_packets(const struct port_observation *end, enum role role);
