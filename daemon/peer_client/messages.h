/*
 * What two daemons say to each other. Everything goes by name, so that two releases understand what
 * both know. Names have room to spare: one that is too long must not be cut down to a valid one.
 */
#pragma once

#include "common/peer_protocol.h"
#include "daemon/locks/pauses.h"
#include "daemon/monitor/cores.h"
#include "host/ports/port.h"
#include "host/ports/rdma.h"

/* Part of every request. */
struct peer_header {
	uint64_t protocol;
	char from[2 * HOST_SIZE], to[2 * HOST_SIZE], instance[NAME_SIZE];
};

DECLARE_SHAPE(peer_header);

struct lease_request {
	char op[24]; /* empty if it only renews the lease */
	struct end_orders orders;
	json_object *introduction; /* see struct end_request */

	/* locate; the peer finds all else in its own section of that name */
	char path[2 * NAME_SIZE], transport[16];
	unsigned int revision; /* of that transport at the sender */
	json_object *settings;
	uint64_t token;
	char party[2 * NAME_SIZE]; /* of a trial */
	bool eager;
	char replaces[2 * NAME_SIZE];
};

DECLARE_SHAPE(lease_request);

struct lease_answer {
	char rest[16]; /* see rest_name() */
	char *name_conflict, *fault;
	bool may_echo;         /* the fault may only be the effect of one at the sender */
	unsigned int revision; /* of the transport, as both know it */
	struct mark *counts;
	json_object *flows; /* see flow_counts_write(); only with more flows than threads */
	json_object *reply; /* a step_reply, once the step is done */
};

DECLARE_SHAPE(lease_answer);

/*
 * A receiver's counts of its first @count flows. Sound flows have the same as their neighbours, so
 * they travel as runs: how many flows, and their value.
 */
json_object *flow_counts_write(const struct flow_score *flows, unsigned int count);
void flow_counts_read(json_object *counts, struct flow_score flows[MAX_FLOWS]);

/* Ports as they travel. */
struct port_reading {
	struct port port;
};

struct rdma_reading {
	struct rdma_port port;
};

/* A worker's reply and, if it is at a peer, what that host has added. */
struct step_reply {
	struct end_reply worker;

	uint64_t pid;                               /* locate */
	json_object *host;                          /* locate, of a trial: host_facts() */
	LIST_OF(struct thread_placement) placement; /* open, start */
	char netns[NAME_SIZE];                      /* likewise */
	uint64_t interval_ns;                       /* tick: between its readings */
	struct port_reading *reading;               /* tick, sample */
	LIST_OF(struct core_evidence) cores;        /* mark */
	struct interrupt_load interrupts;           /* mark */
	struct rdma_reading *rdma_reading;          /* sample */
	json_object *settings, *module;             /* sample: of its port, the first if asked */
	json_object *tasks;                         /* sample: see census_update() */
};

DECLARE_SHAPE(step_reply);

struct lock_message {
	char party[2 * NAME_SIZE], holder[2 * HOLDER_SIZE];
	bool firm;
};

DECLARE_SHAPE(lock_message);

struct lock_answer {
	char *name_conflict, *refusal;
	bool paused; /* is why it is refused */
	bool quiet;
};

DECLARE_SHAPE(lock_answer);

/* The port that @host has read by @time. Without a @reading, one with a time of 0. */
struct port port_from_peer(const struct port_reading *reading, const char *host, uint64_t time);
