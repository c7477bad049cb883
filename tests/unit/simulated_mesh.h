/* Hosts with made-up faults, measured and retested as "pairs" and "accept" would. */
#pragma once

#include "results/mesh_judge.h"

#define SIMULATED_HOSTS 8

/* All is sound where this is zeroed. */
struct simulated_cable {
	double loss, delay;
	double slowdown; /* the share of the rate that is missing */
	bool dead, narrow, corrupts;
	size_t from_trial;  /* it is sound before that one */
	size_t until_trial; /* and from that one on, unless that is 0 */
	size_t every;       /* seconds between bursts, each on another fifth of the flows */
};

struct simulated_host {
	struct simulated_cable cable[ROLE_COUNT];
	uint64_t mtu, speed, link_errors;
	const char *size; /* if its config file has one of its own */
	bool declines;
	unsigned int flags; /* of its trials */
	double cpu_wait, socket_loss;
	bool dies; /* after the first trials */
};

struct simulated_mesh {
	size_t hosts;
	struct simulated_host host[SIMULATED_HOSTS];
	struct mesh_terms terms;
	const char *transport;
	unsigned int flows;
	double rate; /* of messages of 1000 bytes */
	bool unpaced;
	bool flat; /* no two hosts share a leaf; else 0 and 1 do, 2 and 3, and so on */

	/* The uplinks of the first leaf, of which one may be bad. */
	unsigned int uplinks;
	struct simulated_cable uplink;

	size_t trials, retests;
	size_t began, ends; /* of the latest trial, in seconds */
};

/* UDP at 20 Mbit/s on 32 flows, over 4 uplinks. @subject is 0 or NO_HOST. */
struct simulated_mesh simulated_mesh(size_t hosts, size_t subject);

/* Concluded and described. */
struct mesh_result simulated_mesh_run(struct simulated_mesh *mesh);
