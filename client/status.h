/*
 * The body of /api/v1/status: the daemon fills it in and the command line reads it. A string that
 * is not known is NULL, and a number NAN.
 */
#pragma once

#include "client/client.h"
#include "common/cpulist.h"
#include "common/failure.h"
#include "host/ports/wire.h"
#include "watch/flow_history.h"
#include "watch/incident.h"

/* For a yes or no that does not always apply. */
enum tristate { TRISTATE_UNKNOWN, TRISTATE_NO, TRISTATE_YES };

struct thread_status {
	uint64_t tid;
	int cpu; /* or CPU_UNPINNED */
	enum thread_poll { THREAD_SLEEPS, THREAD_SPINS } poll;
	double useful_ratio;
};

struct end_status {
	uint64_t pid;
	char *host, *netns, *device, *address, *mac, *memory;
	struct optional port;
	json_object *rdma, *gpu; /* as the worker reported them */
	struct cpulist cpus;
	LIST_OF(struct thread_status) threads;
};

struct path_status {
	char *name, *transport, *peer, *state;
	enum tristate peer_up;
	char *error; /* while it is stalled or failed */
	struct failure failure;
	double state_seconds;
	bool warm;
	enum wire wire;
	char *wire_reason;
	json_object *settings;
	struct end_status tx, rx;
	uint64_t restarts, sent_messages, received_messages, lost_messages;
	double throughput_bps, loss_ratio, rtt_mean_seconds, gpu_calls_per_second, gpu_busy_ratio;
	double minute_loss_ratio, retransmit_ratio; /* over the last minute */
	double network_rtt_seconds, host_delay_seconds;
	uint64_t flows[FLOW_HEALTHS];
	bool degraded; /* it is warm, but some of its flows are not good */
};

/* The receiving end of a peer's path. */
struct served_status {
	char *path, *from;
	enum served_use { SERVED_IDLE, SERVED_WARM, SERVED_TRIAL } use;
	uint64_t received_bytes;
	struct end_status rx;
};

extern const char *const served_use_names[SERVED_TRIAL + 1];

struct port_status {
	struct port port;
	char *netns;
	double pre_fec_error_ratio, post_fec_error_ratio;
	json_object *module;
	char *same_port_as, *interrupt_cpus, *error; /* only from "warmwire ports" */
};

DECLARE_SHAPE(port_status);

struct cpu_status {
	unsigned int cpu, threads;
	bool isolated;
	double busy_ratio, useful_ratio;
};

struct pause_status {
	char *holder;
	bool keep_warm;
	uint64_t since, until;
};

typedef LIST_OF(struct pause_status) pause_list;

struct schedule_status {
	char *name;
	uint64_t last, next, skipped;
};

struct daemon_status {
	char *version, *reload_error, *housekeeping_cpus;
	uint64_t pid, started;
	struct queue_status {
		char *running;
		uint64_t queued;
	} sweeps;
	struct store_status {
		char *file, *error, *damage;
	} store;
	struct fleet_status {
		char *self, *hosts, *scheme, *locked_by, *name_conflict, *certificate_error;
		char *config; /* a hash */
		char *hosts_error;
		uint16_t port;
	} fleet;
	incident_list incidents; /* the open ones */
	LIST_OF(struct served_status) served;
	pause_list pauses;
	LIST_OF(struct schedule_status) schedules;
	LIST_OF(struct path_status) paths;
	LIST_OF(struct port_status) ports;
	json_object *rdma;
	struct pairs sample_errors;
	LIST_OF(struct cpu_status) cpus;
};

DECLARE_SHAPE(daemon_status);

/* The reply to a pause or a resume. */
struct pause_reply {
	bool paused;
	pause_list pauses;
	char *store_error;
};

DECLARE_SHAPE(pause_reply);

#define STATUS_ROUTE "/api/v1/status"

int status_fetch(struct client *client, struct daemon_status *status, struct error *error);

/* "ring", or "ring to node2". */
struct path_title {
	char text[ERROR_MESSAGE_SIZE];
};

struct path_title path_title(const struct path_status *path);
