/* All that is judged of one path. It reads no clock, and does no I/O. */
#pragma once

#include "watch/count_detector.h"
#include "watch/delay_detector.h"
#include "watch/flow_history.h"
#include "watch/movements.h"
#include "watch/outage.h"

#define PATH_KINDS (INCIDENT_REMARKED + 1)

/* So long between two of its seconds means that the daemon did not run. */
#define FROZEN_AFTER (4 * SECOND)

#define SOCKET_OVERFLOWS "socket_overflows"

/* What the detectors need of the path's section. */
struct path_traits {
	bool reliable, has_peer;
	uint64_t rate, dscp;
	uint64_t piece_time; /* the longest that it goes without counting anything */
	double extra_echoes; /* a share of the usual number, which many flows add */
};

/* NAN where none is known. The last two are only ever accepted, and never learnt. */
struct path_levels {
	uint64_t section; /* a hash of the keys that they depend on */
	uint64_t rate;
	struct delay_level network, host;
	double retransmit_ratio, throughput_bps;
	double mtu, dscp;
};

DECLARE_SHAPE(path_levels);

struct path_detectors {
	struct path_traits traits;
	struct path_levels levels;
	struct movements movements;
	struct flow_histories flows;
	bool local; /* the traffic never leaves the host */

	struct outage outage;
	struct count_detector loss, retransmits;
	struct delay_detector latency, host_delay;
	struct episode rate, mtu, remarked;

	struct path_interval held; /* those in which nothing arrived */
	unsigned int settling;     /* how many more are the aftermath of an outage */
	bool stalled;              /* in that outage */
	unsigned int unstamped;    /* echoes in a row */
	struct counted sound_retransmits, sound_bits; /* towards the usual levels */
	double last_retransmit_ratio;

	/* Towards the blame of what is open. */
	beside_list around_loss;
	uint64_t around_loss_until;
	char loss_cause[80], delay_cause[80];
	double behind;
	struct round_trip slow_network, slow_hosts; /* sums */
};

void path_detectors_init(struct path_detectors *path);
void path_detectors_free(struct path_detectors *path);

/*
 * After the traits or the levels were set. Forgets the levels that were of another @section or
 * rate, and returns a bit for each kind that was judged against them.
 */
unsigned int path_detectors_set_section(struct path_detectors *path, uint64_t section);

/* At each change, and once a second. */
void path_detectors_note(struct path_detectors *path, const struct path_condition *condition,
			 uint64_t now);
void path_detectors_add(struct path_detectors *path, const struct path_interval *interval);

enum flow_health path_flow_health(const struct path_detectors *path, unsigned int flow);

const struct finding *path_finding(struct path_detectors *path, enum incident_kind kind);

/* Carries on an @incident that is open. Returns true if it took the level of an accepted one. */
bool path_detectors_heed(struct path_detectors *path, const struct incident *incident,
			 uint64_t now);
