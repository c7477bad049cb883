/* Everything that was gathered around one trial. The judge and the record read nothing else. */
#pragma once

#include "common/tally.h"
#include "daemon/monitor/cores.h"
#include "host/ports/drops.h"
#include "host/ports/rdma.h"
#include "host/ports/wire.h"
#include "results/trial.h"

/* Of the GPU that an end used: the worse of what was seen at the two marks. */
struct gpu_evidence {
	uint64_t others;    /* processes */
	double clock_hertz; /* NAN if unknown */
	char throttled_by[16];
	struct gpu_use use;
};

struct end_evidence {
	char host[HOST_SIZE]; /* the peer that has it; empty for this host */
	json_object *tasks;   /* a census of the trial's CPUs there, if there was cause for one */
	struct mark window;   /* between the end's two marks */
	struct tally run;     /* from the first message to the end of the drain */
	struct core_evidence core[MAX_STREAMS];
	struct interrupt_load interrupts;

	char memory_way[16], math_mode[16];
	struct gpu_evidence gpu;

	bool local;
	char netns[NAME_SIZE];
	struct port before, after; /* around the whole run; with a time of 0 if not read */
	struct rdma_port rdma_before, rdma_after; /* likewise; without a device if not read */
};

struct evidence {
	enum transport transport;
	struct settings settings;
	uint64_t link_speed;   /* as configured; 0 if not */
	uint64_t batch, depth; /* what the settings came to */
	uint64_t quantum;      /* the bytes that a paced stream sends at once */
	uint64_t rdma_mtu;     /* of the queue pairs; 0 for other transports */
	uint64_t nap;          /* of a sleeping receiver that nothing can wake; else 0 */
	bool handed_over;      /* the receiving threads sorted the flows, for the NIC could not */
	bool opposed;          /* a peer sent a trial of its own the other way meanwhile */
	struct placement placement;
	uint64_t started; /* wall clock */
	uint64_t drained; /* on the clock of the ports' readings */
	struct end_evidence end[ROLE_COUNT];
	double shortest_round_trip; /* nanoseconds, with the warm-up; 0 or NAN if there was none */
	struct flow_loss flow[MAX_FLOWS];
	struct error finding; /* the sender's explanation, if nothing arrived */

	json_object *windows; /* percentiles of throughput, as measures; may be NULL */
	uint64_t window_length;

	/*
	 * The evidence of all paths that ran together, this one's included. NULL if it ran
	 * alone.
	 */
	const struct evidence *concurrent;
	size_t concurrent_count;
};

static inline const struct evidence *evidence_next_concurrent(const struct evidence *evidence,
							      const struct evidence *each)
{
	if (!each)
		return evidence->concurrent ? evidence->concurrent : evidence;
	return evidence->concurrent && each + 1 < evidence->concurrent + evidence->concurrent_count
		       ? each + 1
		       : NULL;
}

#define for_each_concurrent(each, evidence)                                                        \
	for (const struct evidence *(each) = NULL;                                                 \
	     ((each) = evidence_next_concurrent(evidence, each));)

bool evidence_same_port(const struct end_evidence *a, const struct end_evidence *b);

bool evidence_same_host(const struct end_evidence *a, const struct end_evidence *b);

/* How many threads of the whole trial sit on @cpu of that end's host. */
unsigned int evidence_threads_on(const struct evidence *evidence, enum role role, int cpu);

/* The CPU time that they used. */
double evidence_seconds_on(const struct evidence *evidence, enum role role, int cpu);

double evidence_seconds(const struct evidence *evidence, enum role role);

/* What an end counted in its window. */
uint64_t evidence_count(const struct evidence *evidence, enum role role, enum count kind);
double evidence_per_second(const struct evidence *evidence, enum role role, enum count kind);

/* The share of the window that one thread, or an end's most loaded one, spent moving messages. */
double evidence_useful(const struct evidence *evidence, enum role role, unsigned int stream);
double evidence_most_useful(const struct evidence *evidence, enum role role);

/* The share of the window that the most stalled receiving thread waited for its GPU. */
double evidence_gpu_stall(const struct evidence *evidence);

/* Messages that were sent and never came. A reliable transport loses none. */
uint64_t evidence_lost(const struct evidence *evidence);
struct drops evidence_drops(const struct evidence *evidence);

struct port_observation evidence_port_observation(const struct evidence *evidence, enum role role);
enum wire evidence_wire(const struct evidence *evidence, struct error *reason);

/* The rise of counters of an end's port over the run; NAN if unknown. */
double evidence_port_rise(const struct evidence *evidence, enum role role, enum port_counter first,
			  unsigned int count);

/* The rise on an end's RDMA port over the run; NAN if unknown. */
double evidence_rdma(const struct evidence *evidence, enum role role, enum rdma_trouble trouble);

/* The errors that both ports counted over the run; NAN if the receiver's are not known. */
double evidence_link_errors(const struct evidence *evidence);
double evidence_link_errors_at(const struct end_evidence *end);
