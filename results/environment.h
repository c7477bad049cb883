/* The hosts, ports and labels that a cell was measured with, and what differs between two such. */
#pragma once

#include "results/sweep.h"

struct environment {
	bool known;
	struct pairs facts; /* "mtu of eth0": "1500" */
};

DECLARE_SHAPE(environment);

/* Of a cell of @sweep, whose cells are not looked at. */
struct environment environment_of(const struct cell *cell, const struct sweep *sweep);

/* None if either is not known. */
struct host_changes environment_changes(const struct environment *before,
					const struct environment *after);
