/*
 * What the daemon and a worker or probe say in the steps of protocol.h. Each step uses a few
 * members, and leaves the others empty.
 */
#pragma once

#include "common/address.h"
#include "common/cpulist.h"
#include "common/gpu_use.h"
#include "common/pcie.h"
#include "common/tally.h"

/* A number for each stream of an end. */
struct per_stream {
	unsigned int count;
	uint64_t value[MAX_STREAMS];
};

struct thread_placement {
	int16_t cpu; /* or CPU_UNPINNED */
	bool spin;
};

DECLARE_SHAPE(thread_placement);

/* Where a receiver is to be reached. */
struct endpoint {
	char address[ADDRESS_TEXT_SIZE];
	struct optional port;
	char mac[18];    /* DPDK's */
	uint64_t region; /* RDMA's, with its key */
	unsigned int key;
	bool long_echoes;    /* it sends them, as it was asked to */
	uint16_t probe_port; /* UDP's, where it answers probes of the MTU; else 0 */
};

/* All that a receiver is told of the traffic, and so all that a peer may tell it. */
struct end_orders {
	bool long_echoes;         /* open: the sender can read them */
	struct per_stream sent;   /* tick, drain: the messages that are due */
	uint64_t bytes, quiet_ns; /* drain */
	uint64_t window_ns;       /* mark */
	bool census;              /* sample */
	bool settings;            /* sample: those of the port too */
};

DECLARE_SHAPE(end_orders);

#define MAX_TRACE_ORDERS 20

/* The flows whose routes a sender is to trace, and how many more probes it may send. */
struct trace_orders {
	unsigned int count;
	uint16_t flow[MAX_TRACE_ORDERS];
	unsigned int probes;
};

struct end_request {
	char *housekeeping;
	struct end_orders orders;
	json_object *introduction; /* connect, tick: the other end's latest, if it is new */

	/* locate */
	char transport[16];
	unsigned int revision; /* see struct transport_facts */
	bool sends;
	bool other_by_name; /* to the sender: the receiver's by_name */
	char address[ADDRESS_TEXT_SIZE], device[64], other[ADDRESS_TEXT_SIZE];
	char provider[64];
	char *sysfs;

	/* open */
	json_object *settings; /* for settings_from_json() */
	uint64_t token;
	bool trial;
	bool traced; /* routes are wanted */
	uint16_t port;
	unsigned int port_seed; /* see transports/flow_ports.h */
	struct names eal;

	struct endpoint endpoint;                 /* connect */
	LIST_OF(struct thread_placement) threads; /* start */
	struct trace_orders trace;                /* tick */
	uint64_t silence_ns;                      /* diagnose */
};

DECLARE_SHAPE(end_request);

struct rdma_link {
	char device[64], gid[INET6_ADDRSTRLEN], gid_type[16];
	unsigned int port, mtu, lid, outstanding_reads;
	struct optional gid_index, service_level;
};

DECLARE_SHAPE(rdma_link);

struct gpu_report {
	struct gpu_use use;
	char name[256], cuda[16], driver[80], throttled_by[64];
	uint64_t clock_hertz, memory_clock_hertz; /* 0 if unknown */
	struct optional other_processes;
};

DECLARE_SHAPE(gpu_report);

/* A reading of a port that only its worker can see. */
struct port_report {
	char device[64], driver[32], driver_version[32], firmware[32], pci[32];
	bool up;
	uint64_t speed_bps;
	unsigned int mtu;
	int node; /* or -1 */
	struct pcie_link current, max;
	json_object *statistics; /* by the driver's names */
};

DECLARE_SHAPE(port_report);

/* What a probe of the route has found, in bytes of an IP packet. */
struct mtu_report {
	unsigned int device; /* what the sender's device and route allow; 0 if no probe has ended */
	unsigned int passes;
};

/* As a flow's packets carry them. */
struct flow_ports {
	uint16_t source, destination;
};

#define MAX_HOPS 15
#define SILENT_HOP "*"

struct traced_route {
	unsigned int flow;
	struct names hops; /* as in struct flow_evidence */
	bool reached;
	bool at_once; /* all of it was seen at one moment */
};

struct end_reply {
	char *error;
	json_object *introduction; /* open, connect, tick: to be passed on to the other end */

	/* locate; DPDK knows its device only at open */
	char address[ADDRESS_TEXT_SIZE], device[64], bus[32];
	bool local, bypass;
	bool by_name; /* it is connected by introductions, and to the receiver first */
	struct pairs libraries;
	struct pairs facts; /* see struct path_facts */

	/* open */
	struct endpoint endpoint;
	uint64_t batch, depth, nap_ns;
	char memory[32];

	/* connect */
	struct rdma_link *rdma; /* its device and port also at locate, if by name */
	bool hands_over;
	LIST_OF(struct flow_ports) flows; /* from the sender; also at a tick, if one has changed */

	/* start */
	integer_list tids;
	uint64_t quantum;
	char math_mode[32];
	bool traces; /* it takes orders for that */

	struct mark *mark;           /* mark, stop, drain */
	json_object *windows;        /* mark: percentiles, named as measures */
	integer_list interrupt_cpus; /* mark: where its packets come in, each CPU once */
	bool again;                  /* drain */
	char *finding;               /* diagnose */
	struct gpu_report *gpu;      /* start, tick, mark */
	struct port_report *port;    /* connect, tick, close */
	struct mtu_report mtu;       /* tick, from the sender: once for each probe */
	LIST_OF(struct traced_route)
	routes;                    /* tick, from the sender: those traced since the last */
	unsigned int probes_short; /* likewise: what it lacks for the traces that it has */
	struct optional dscp;      /* tick, from the receiver: what has arrived since the last */
};

DECLARE_SHAPE(end_reply);

/* A probe's one step. It leaves its readings in shared memory. */
struct probe_request {
	char *housekeeping;
	char *sysfs, *procfs;  /* of the daemon's own namespace */
	bool elsewhere;        /* the probe is in another */
	struct names devices;  /* to read */
	struct names ordered;  /* those of which a trial needs a new reading */
	struct names settings; /* netdevs whose settings a sweep needs */
	struct names patterns; /* globs of more netdevs and RDMA devices */
	uint64_t interval_ns;  /* between rounds */
	uint64_t module_ns;    /* how often modules are read; 0 for never */
	bool timed;            /* a trial is being timed: read the least */
	bool thorough;         /* for a trial, and no round: wait for modules too */
	bool census;           /* also list the tasks that ran */
	char *census_cpus;     /* on these */
};

DECLARE_SHAPE(probe_request);
