/* A sweep's result, as the API shows it and as files hold it. */
#pragma once

#include "results/cell.h"
#include "results/mesh_heading.h"

#define MAX_CELLS 10000
#define MAX_TRIALS 100000
#define MAX_REPEATS 100

enum sweep_state {
	SWEEP_QUEUED,
	SWEEP_RUNNING,
	SWEEP_DONE,
	SWEEP_FAILED,
	SWEEP_CANCELLED,
	SWEEP_INTERRUPTED,
	SWEEP_STATE_COUNT
};

extern const char *const sweep_state_names[SWEEP_STATE_COUNT];

struct sweep_progress {
	uint64_t done, total, reruns; /* of trials; the first two leave the reruns out */
};

struct shard {
	uint64_t index, count; /* from 1 */
	uint64_t cells;        /* of the whole sweep */
	char *plan;            /* a hash that is the same for all shards of one sweep */
};

struct import_origin {
	struct names formats, notes;
	bool cut_off;
};

/* What a list shows of a sweep. Times are of the wall clock, and 0 until they have come. */
struct sweep_heading {
	char *id, *name;
	struct pairs labels;
	enum sweep_state state; /* SWEEP_STATE_COUNT if a file does not say */
	char *error;
	char *waiting_for; /* a host that another sweep has */
	char *job;         /* JSON, as the request gave it */
	struct sweep_progress progress;
	uint64_t verdicts[VERDICT_COUNT];
	bool pinned;
	struct shard *shard;
	struct import_origin *import; /* NULL if it was measured by Warmwire */
	struct mesh_heading *mesh;    /* NULL unless it holds a result of "pairs" or "accept" */
	double estimated_seconds;
	uint64_t created, started, finished;
	char *store_error;
};

struct sweep_headings {
	size_t count;
	struct sweep_heading *item;
};

struct pcie_facts {
	uint64_t generation, width, max_generation, max_width;
};

DECLARE_SHAPE(pcie_facts);

struct port_facts {
	char *whole; /* JSON, with more that is only ever shown */
	struct port_name name;
	char *driver, *driver_version, *firmware, *pci, *fec;
	uint64_t speed_bps, lanes, mtu;
	struct pcie_facts pcie;
	struct pairs module;   /* "vendor", "part" and "serial" */
	struct pairs settings; /* of the netdev and its namespace: "qdisc", "gro" and so on */
	struct names paths;    /* of a loopback device: those that used it */
};

struct port_list {
	size_t count;
	struct port_facts *item;
};

struct host_gpu {
	char *pci;
	struct pairs facts;
};

/* What a path's worker has found that no setting says, such as libfabric's provider. */
struct path_facts {
	char *path;
	struct pairs facts;
};

/* What a sweep records of a host, so that a later one can say what has changed. */
struct host_facts {
	char *peer;         /* of one among the peers: its name in the config file */
	char *whole;        /* JSON as it was read, so that what a later release adds is kept */
	struct pairs facts; /* "name", "kernel", "cpu" and so on */
	struct pairs libraries;
	struct port_list ports, loopbacks;
	LIST_OF(struct host_gpu) gpus;
	LIST_OF(struct path_facts) paths;
	LIST_OF(struct host_facts) peers;
};

void host_facts_add_path(struct host_facts *host, const char *path, const struct pairs *facts);

/* Adds what the workers have told of: libraries, and the facts of paths. */
void host_facts_add_software(struct host_facts *host, const struct host_facts *seen);

struct skipped_cell {
	struct identity identity;
	char *reason;
};

struct cliff {
	char *path, *cell; /* the name of its cells, without the size */
	uint64_t from_size, to_size, recovered_size;
	double drop_ratio;
};

struct cliffs {
	size_t count;
	struct cliff *item;
};

struct sweep_details {
	char *request; /* JSON, as it was given */
	double duration_seconds, warmup_seconds;
	uint64_t repeats;
	struct host_facts host;
	LIST_OF(struct skipped_cell) skipped;
	struct cliffs cliffs;
	char *mesh_json; /* that result, as a string, so that no daemon need parse it */
};

struct merged_shard {
	uint64_t index;
	char *id;
	enum sweep_state state;
	struct host_facts host;
};

struct merge {
	LIST_OF(struct merged_shard) shards;
	integer_list missing_shards;
};

struct sweep {
	struct sweep_heading heading;
	struct sweep_details details;
	struct merge *merge; /* NULL unless it was joined from shards */
	LIST_OF(struct cell) cells;
};

DECLARE_SHAPE(port_facts);
DECLARE_SHAPE(host_facts);
DECLARE_SHAPE(skipped_cell);
DECLARE_SHAPE(cliff);
DECLARE_SHAPE(sweep_heading);
DECLARE_SHAPE(sweep_details);
DECLARE_SHAPE(sweep);

/* A queued one with a new id, in which @random keeps hosts apart. */
struct sweep sweep_make(uint64_t created, uint32_t random);

/* "" if it is not known. */
static inline const char *sweep_state_name(enum sweep_state state)
{
	return state < SWEEP_STATE_COUNT ? sweep_state_names[state] : "";
}

/* Fails for a reply that the store's failure cut short, whose missing cells would pass for sound.
 */
int sweep_check_whole(const struct sweep *sweep, struct error *error);

static inline bool sweep_state_is_final(enum sweep_state state)
{
	return state != SWEEP_QUEUED && state != SWEEP_RUNNING;
}

/* "" if it is not known. */
static inline const char *host_facts_name(const struct host_facts *host)
{
	return or_empty(pairs_get(&host->facts, "name"));
}
