/*
 * What hosts have measured among themselves, for "pairs" or "accept", and what follows from it.
 * Its JSON is a superset of what "pairs" has always printed.
 */
#pragma once

#include "results/mesh_heading.h"
#include "results/sweep.h"

enum check_id {
	/* Of a pair, and so of the hosts at its ends. */
	CHECK_DELIVERY,
	CHECK_RATE,
	CHECK_LOSS, /* of a reliable transport, its retransmits */
	CHECK_RTT,
	CHECK_FULL_FRAMES,
	/* Of a port. */
	CHECK_LINK_ERRORS,
	CHECK_MTU,
	CHECK_SPEED,
	CHECK_COUNT
};

#define PAIR_CHECKS CHECK_LINK_ERRORS
#define for_each_pair_check(id) for (enum check_id id = 0; (id) < PAIR_CHECKS; (id)++)

enum grade {
	GRADE_NONE, /* there is no figure, or no limit */
	GRADE_GOOD,
	GRADE_THIN,     /* too little evidence to call it good, and none against it */
	GRADE_DOUBTFUL, /* beyond the limit, as chance or a busy host may explain */
	GRADE_BAD,
	GRADE_COUNT
};

/* Which of a pair's flows are hurt. A cable hurts all, and one of the fabric's links some. */
enum extent {
	EXTENT_UNKNOWN, /* its flows are not counted apart */
	EXTENT_UNCLEAR, /* more trials may tell */
	EXTENT_SOME,
	EXTENT_ALL,
	EXTENT_COUNT
};

enum pair_blame { PAIR_BLAME_UNKNOWN, PAIR_BLAME_HOST, PAIR_BLAME_FABRIC, PAIR_BLAMES };

struct losses {
	double packets, lost;
};

/* One pair in one check. */
struct pair_grade {
	enum check_id check;
	enum grade grade;
	double value, limit;
	bool disturbed;   /* a busy host may explain it */
	bool repeated;    /* it was beyond the limit in two trials that count */
	bool rechecked;   /* its last trial was a retest, and within the limit */
	bool lapsed;      /* a trial failed, or a flow lost much, and in the last that was gone */
	bool wrong_bytes; /* in any trial */
	bool other_settings; /* its limit is of pairs that were measured otherwise */
	enum pair_blame blame;
	struct losses losses;

	/* The worst trial that counted against it. If the grade is sound, others have made up. */
	struct bad_trial {
		bool seen;
		double value;
		struct losses losses;
	} worst;

	enum extent extent;
	unsigned int flows, flows_hurt;
	/* With EXTENT_SOME, of the flows that are not hurt. Otherwise the same as of all. */
	struct best_flows {
		enum grade grade;
		double value;
		struct losses losses;
	} best;
};

struct pair_verdict {
	bool slow;
	LIST_OF(struct pair_grade) findings;  /* those beyond their limits */
	LIST_OF(struct pair_grade) recovered; /* those within them, with a bad trial's figure */
};

enum trial_kind {
	TRIAL_LOAD,     /* as was asked for */
	TRIAL_LIGHT,    /* at a low rate: for the idle round trip, and full-size frames */
	TRIAL_ONE_FLOW, /* after failures, since one dead route fails a reliable transport's trial
			 */
	TRIAL_KINDS
};

/* One direction between two hosts, on one rail. */
struct mesh_pair {
	char *from, *to;
	char *variant;         /* of its rail */
	double throughput_bps; /* of its best trial */
	char *sweep;           /* of its first, at the sender */
	struct cell cell;      /* with the rail's name as its path, and all trials under load */
	struct trials light, one_flow;
	struct pair_verdict *verdict; /* NULL if all ran at once */

	/* Only while it is judged. The first two are places in the result's lists. */
	size_t rail, host[ROLE_COUNT];
	size_t serial; /* in the order of mesh_add() */
	unsigned int retests[TRIAL_KINDS];
	struct pair_grade grade[PAIR_CHECKS];
};

struct mesh_pairs {
	size_t count;
	struct mesh_pair *item;
};

/* Where a limit comes from. */
enum bound_basis {
	BOUND_GIVEN,
	BOUND_PEERS,
	BOUND_ASKED,
	BOUND_LINE_RATE,
	BOUND_DEFAULT,
	BOUND_BASES
};

struct bound {
	double limit;     /* NAN if there is none */
	double reference; /* what sound pairs reach, or else NAN */
	enum bound_basis basis;
};

/* A path is one rail for each combination of the settings that were given as lists. */
struct mesh_rail {
	char *path, *transport;
	char *variant; /* "size=1K streams=2", or NULL */

	/* Only while it is judged. */
	size_t first_port; /* the rails of one path share their ports */
	bool leads;        /* it is the first of them */
	struct bound bound[PAIR_CHECKS];
};

struct counter_rise {
	char *name;
	uint64_t rise;
};

/* A host's port on a rail, as far as trials have shown it. Its facts are among the host's. */
struct mesh_port {
	char *host, *path, *device;
	char *rx_device; /* if it receives on another */
	uint64_t mtu, speed_bps;
	bool physical;
	double link_errors;
	LIST_OF(struct counter_rise) counters; /* those that rose, but for bytes and packets */
};

/* Why a check has no outcome. */
enum doubt {
	DOUBT_NONE,
	DOUBT_NO_FIGURE,
	DOUBT_NO_LIMIT,
	DOUBT_FEW_PACKETS,
	DOUBT_DISTURBED,
	DOUBT_FEW_PEERS,
	DOUBT_SOME_FLOWS,
	DOUBT_UNCONFIRMED,
	DOUBT_INTERMITTENT,
	DOUBT_OTHER_SETTINGS,
	DOUBT_WRONG_BYTES,
	DOUBT_COUNT
};

/* One limit beside one host's figure. */
struct host_check {
	enum check_id check;
	enum mesh_outcome outcome;
	enum doubt doubt;
	char *host, *path, *variant, *device;
	enum role role;          /* ROLE_COUNT for a port's check */
	enum measure_id measure; /* MEASURE_NONE if the figure is none of those */
	double value;
	struct bound bound;
	struct losses losses;
	unsigned int peers, peers_bad;   /* with which it has a figure, and a bad one */
	unsigned int peers_recovered;    /* with which only some trials were bad */
	char *settings, *usual_settings; /* if they differ */
	char *summary;
};

struct host_checks {
	size_t count;
	struct host_check *item;
};

struct absent_host {
	char *host, *error;
};

/* A pair that a daemon would not measure. That says nothing of its link. */
struct omitted_pair {
	char *from, *to, *error;
};

/* Settings that a path's transport cannot have. */
struct skipped_variant {
	char *path, *variant, *reason;
};

struct faulty_host {
	char *host, *device, *path, *variant;
	double sends_bps, receives_bps; /* NAN in a direction that is not slow */
	double reference_bps;
	char *error; /* this and the next two are of its bad pairs */
	struct names flags, notes;
	struct host_checks checks; /* that it has failed */
};

/* A host's sums on one path, if all ran at once. */
struct host_rates {
	char *host, *path;
	double sends_bps, receives_bps;
	bool incomplete;
};

struct mesh_result {
	struct mesh_heading heading;
	char *summary;
	char *id, *kept_at; /* the daemon that has it, if that is not the one asked */
	char *name;
	struct pairs labels;
	uint64_t started, finished; /* wall clock */
	bool all_at_once; /* pairs then share their links, so no single one is called slow */
	bool duplex;      /* the two directions between two hosts ran at once */
	uint64_t rounds, retest_rounds;

	struct names hosts;
	LIST_OF(struct absent_host) absent;
	LIST_OF(struct omitted_pair) omitted;
	LIST_OF(struct skipped_variant) skipped;
	struct host_checks checks; /* all of the host to accept; else those that are not judged */
	LIST_OF(struct faulty_host) faults;
	struct mesh_pairs unexplained, doubtful; /* copies of those that no host's fault explains */
	struct mesh_pairs pairs;                 /* by rail, sender and receiver */
	LIST_OF(struct host_rates) rates;
	size_t pairs_added;

	LIST_OF(struct mesh_rail) rails;
	LIST_OF(struct mesh_port) ports;  /* path by path, one for each host */
	LIST_OF(struct host_facts) facts; /* one for each host, whose name is its "peer" */
};

extern const char *const check_names[CHECK_COUNT], *const doubt_names[DOUBT_COUNT],
							   *const direction_of_role[ROLE_COUNT];

DECLARE_SHAPE(mesh_pair);
DECLARE_SHAPE(host_check);
DECLARE_SHAPE(mesh_result);

static inline struct mesh_port *mesh_port_of(const struct mesh_result *result, size_t rail,
					     size_t host)
{
	return &result->ports.item[result->rails.item[rail].first_port + host];
}

/* Those of a transport that this release does not know are NULL. */
const struct transport_facts *mesh_transport(const char *name);

static inline bool mesh_is_reliable(const char *transport)
{
	return !mesh_transport(transport) || mesh_transport(transport)->reliable;
}

/* In any trial under load. */
bool pair_had_wrong_bytes(const struct mesh_pair *pair);

/* One with nothing measured. */
struct mesh_result mesh_make(enum mesh_kind kind, const struct names *hosts);

/* The terms of those @listed settings, a bit for each, that matter to a cell. NULL for none. */
char *mesh_variant_of(const struct identity *identity, uint64_t listed);

/* Returns its place among the rails. A new path has a port for each host. */
size_t mesh_provide_rail(struct mesh_result *result, const char *path, const char *transport,
			 const char *variant);

/* Makes a cell that its receiver, @to, has asked for read as if its sender had. */
void mesh_turn_cell(struct cell *cell, const char *to);

/* Takes over the trials of @cell. A pair that is there already has them after mesh_gather(). */
void mesh_add(struct mesh_result *result, size_t rail, const size_t host[ROLE_COUNT],
	      enum trial_kind kind, const char *sweep, struct cell *cell);

/* Makes one pair of all that was added for it, and sorts them. */
void mesh_gather(struct mesh_result *result);

/* A host that has died on the way must not make its partners look bad. */
void mesh_drop_host(struct mesh_result *result, size_t host);

/* For strangers: errors and notes may name processes and users, so only their causes are left. */
void mesh_make_plain(struct mesh_result *result);

/* As the store and the commands' operands have it: a sweep without cells. And back. */
struct sweep mesh_as_sweep(const struct mesh_result *result);
struct mesh_result mesh_of_sweep(const struct sweep *sweep);

/* NULL if no trial has shown it. */
const struct port_facts *mesh_port_facts(const struct mesh_result *result, size_t host,
					 const char *device);
