/* A path: kept warm, watched, restarted when it fails, and lent to sweeps. */
#pragma once

#include "daemon/paths/audit.h"
#include "daemon/paths/ledger.h"
#include "daemon/paths/pulse.h"
#include "daemon/ports/monitor.h"

enum path_state {
	PATH_STARTING,
	PATH_WARM,
	PATH_SWEEPING,
	PATH_RESTING,
	PATH_STALLED,
	PATH_FAILED,
	PATH_STATE_COUNT
};

extern const char *const path_state_names[PATH_STATE_COUNT];

struct path_observer {
	/* A path's state has changed, or it has fallen quiet. */
	void (*changed)(struct path_observer *observer);
};

struct path {
	struct path_config config;
	uint64_t epoch; /* the number of the configuration that last changed it */
	struct path_observer *observer;
	struct runner runner;

	enum path_state state;
	struct error trouble; /* while stalled or failed */
	uint64_t since;
	bool held;    /* warm traffic must rest */
	bool lent;    /* the runner is a trial's */
	bool running; /* the runner's counts are those of a warm run, and not yet in the ledger */

	struct timer timer;
	uint64_t back_off;
	uint64_t began;    /* the present run */
	uint64_t give_up;  /* when to end a stalled run; 0 if it is not stalled */
	json_object *sent; /* by the last tick */
	struct pulse pulse;

	struct ledger ledger;
	struct audit audit;
	uint64_t restarts;
	double target_bytes; /* up to @since */
};

struct path *path_create(const struct path_config *config, struct cores *cores,
			 struct path_observer *observer);

/* Restarts the path. Its totals carry on. A trial that has it fails. */
void path_reconfigure(struct path *path, const struct path_config *config);
void path_destroy(struct path *path);

/* A path is created held. */
void path_hold(struct path *path, bool held);
bool path_is_quiet(const struct path *path);

/* Only a quiet, held path can be lent. */
struct runner *path_lend(struct path *path, void *owner, runner_failure_fn *failed);
void path_take_back(struct path *path);

/* Warm, or resting for a good reason. */
bool path_is_up(const struct path *path);

/* The device that the end was last found on, or else the one configured; may be empty. */
const char *path_device(const struct path *path, enum role role);

/* What the end's worker said of its RDMA device in this run, or NULL; and that device's watch. */
json_object *path_rdma(const struct path *path, enum role role);
const struct watched *path_watched_rdma(const struct path *path, enum role role,
					const struct monitor *monitor);

/* A port is read by a probe or, if the kernel does not have it, reported by the end's worker. */
bool path_needs_probe(const struct path *path, enum role role);
const char *path_port_netns(const struct path *path, enum role role);
bool path_reported_port(const struct path *path, enum role role, struct port *port);

/* Whether its device is loopback, or shared memory. */
bool path_is_local(const struct path *path, enum role role);
enum wire path_wire(const struct path *path);

/* The totals as of now. Free the copy. */
struct tally path_received(const struct path *path);
void path_read_ledger(const struct path *path, struct ledger *copy);
double path_target_bytes(const struct path *path);
