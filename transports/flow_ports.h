/*
 * Switches choose a route by both ports, so a flow keeps its route only if it keeps them. They
 * follow from a seed, which the daemon makes of names, and lie among the kernel's ephemeral ports.
 */
#pragma once

#include "common/util.h"

struct port_plan {
	unsigned int seed;
	unsigned int first, count;
	char *reserved; /* those that the host keeps for services, as Linux lists them; owned */
};

/* From ip_local_port_range and ip_local_reserved_ports, in the caller's network namespace. */
void port_plan_read(struct port_plan *plan, unsigned int seed);

/* Likewise, from their contents. */
void port_plan_init(struct port_plan *plan, unsigned int seed, const char *range,
		    const char *reserved);

/* The next port for @flow to try, or 0 if none is left. *@tries starts at 0. */
uint16_t port_plan_next(const struct port_plan *plan, unsigned int flow, unsigned int *tries);
