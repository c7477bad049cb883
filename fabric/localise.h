/* Finds the fewest faults that explain every host's counts. It reads no clock, and does no I/O. */
#pragma once

#include "fabric/evidence.h"
#include "fabric/fault.h"

/* Addresses that must be one switch's are one node. */
struct fabric_node {
	char *host;             /* NULL for a switch */
	struct names addresses; /* by the first of which it is known */
	unsigned int tier;      /* 0 for a host, 1 for a switch next to one, and so on */
};

struct fabric_link {
	unsigned int from, to; /* nodes */
	char *address;         /* with which @to answers for what comes this way */
	unsigned int flows;
};

/* The fabric as the routes show it. */
struct fabric_map {
	LIST_OF(struct fabric_node) nodes;
	LIST_OF(struct fabric_link) links;
};

DECLARE_SHAPE(fabric_map);

/*
 * Appends to @faults, and overwrites @map, which may be NULL. @now is the wall clock. A fault whose
 * trouble is over has ended.
 */
void localise(const fleet_evidence *hosts, uint64_t now, fault_list *faults,
	      struct fabric_map *map);
