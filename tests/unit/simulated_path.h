/* A warm path on a simulated clock, with its detectors. For the unit tests and the benchmark. */
#pragma once

#include "watch/path_detectors.h"

/* What happens to the traffic. It may be changed between seconds. Delays are in seconds. */
struct weather {
	double loss;        /* of single packets */
	double bundle_loss; /* of all that one send has held */
	double network;     /* the median of its round trips */
	double jitter;      /* the deviation of their logarithm */
	double spikes;      /* the share of echoes that wait in a queue, for up to 50 ms */
	double host_wait;   /* the longest wait for a CPU, at each end */
	double carried;     /* the share of the set rate that the sender gets rid of */
	bool silent;        /* nothing arrives */
	bool unstamped;
};

#define FAIR_WEATHER ((struct weather){ .network = 50e-6, .jitter = 0.3, .carried = 1 })

struct simulated_path {
	struct path_detectors detectors;
	struct weather weather;
	double packets_per_second;
	uint64_t now;
	unsigned short seed[3];
	double fraction;           /* of a packet, carried over */
	struct counted pending[2]; /* loss that is not found yet */

	/* Of each kind: the latest, and how many there have been. */
	struct incident incident[PATH_KINDS];
	struct earlier_episodes earlier[PATH_KINDS];
	unsigned int incidents[PATH_KINDS];
};

/* Its packets have 1,000 bytes. One that is @reliable sends again what is lost. */
struct simulated_path *simulated_path_create(uint64_t rate, bool reliable, unsigned short seed);
void simulated_path_free(struct simulated_path *path);

void simulate(struct simulated_path *path, unsigned int seconds);

/* Returns the seconds until the incident of that kind is @open, or else @limit. */
unsigned int simulate_until(struct simulated_path *path, enum incident_kind kind, bool open,
			    unsigned int limit);

/* Tells the detectors how the path stands now. */
void simulate_condition(struct simulated_path *path, struct path_condition condition);

/* A day of all that a sound path meets. */
void simulate_sound_day(struct simulated_path *path);
