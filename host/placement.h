/* Chooses a CPU for every thread of a run, and whether it spins. A pure function. */
#pragma once

#include "common/end_messages.h"
#include "config/config.h"
#include "host/topology.h"

struct placement {
	unsigned int threads[ROLE_COUNT]; /* 0 while it is empty */
	bool of_trial;
	uint32_t load[ROLE_COUNT]; /* of an end in a shared worker, in packets a second */
	struct thread_placement thread[ROLE_COUNT][MAX_STREAMS];
};

/* The threads of other runs. */
struct occupancy {
	uint32_t threads[CPU_SETSIZE];
	uint32_t spinners[CPU_SETSIZE];
	uint32_t load[CPU_SETSIZE];
	bool crowded; /* there are more threads to place than isolated cores */
};

struct placement_input {
	const struct topology *topology;
	const cpu_set_t *pool;      /* what auto may take */
	const cpu_set_t *reachable; /* what a list may name */
	const struct occupancy *occupancy;
	const struct settings *settings;
	const struct cpu_choice *choice[ROLE_COUNT];
	int node[ROLE_COUNT];       /* of each end's device */
	bool eager;                 /* as for full rate, whatever the rate */
	bool elsewhere[ROLE_COUNT]; /* the end is on another host, and gets no CPU here */
	bool shares[ROLE_COUNT];    /* the end is in a shared worker */
};

#define MOST_SHARED_ENDS 128 /* in one worker */
#define MOST_SHARED_FLOWS 64 /* of one end */

/* Whether a warm end is slow, sleeps, and has no CPU of its own choice. */
bool may_share_thread(const struct settings *settings, const struct cpu_choice *choice,
		      const struct occupancy *occupancy);

int place(const struct placement_input *input, struct placement *placement, struct error *error);

/* How many of the run's threads sit on @cpu. */
unsigned int placement_count(const struct placement *placement, int cpu);

static inline unsigned int placement_total(const struct placement *placement)
{
	return placement->threads[ROLE_TX] + placement->threads[ROLE_RX];
}

/* The thread at one end of a flow. */
static inline unsigned int placement_thread_of(const struct placement *placement, enum role role,
					       unsigned int flow)
{
	return flow % MAX(placement->threads[role], 1);
}
