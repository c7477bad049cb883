/* The hosts, ports and labels that a cell was measured with, and what differs between two such. */
#pragma once

#include "results/sweep.h"

struct environment {
	bool known;
	struct pairs facts; /* "mtu of eth0": "1500" */

	/* Likewise, but one that is absent is not known, as in what an older release recorded. */
	struct pairs settings;
};

DECLARE_SHAPE(environment);

/* Of a cell of @sweep, whose cells are not looked at. */
struct environment environment_of(const struct cell *cell, const struct sweep *sweep);

/* In words that are the same on every host: "kernel", and "firmware". */
struct environment environment_of_host(const struct host_facts *host);
struct environment environment_of_port(const struct port_facts *port);

bool environment_equal(const struct environment *a, const struct environment *b);

/* None if either is not known. */
struct host_changes environment_changes(const struct environment *before,
					const struct environment *after);
