/* What a warm run has counted from one tick to the next. Times are monotonic. */
#pragma once

#include "common/clock.h"
#include "common/end_messages.h"

/* So many of so many, in that time. */
struct counted {
	uint64_t from, to;
	double events, total;
};

void counted_merge(struct counted *total, const struct counted *part);

/* Usual levels are learnt from blocks of this length. */
#define LEARNING_BLOCK (30 * SECOND)

/* Returns the ratio over a block that @part has completed, or else NAN. Trouble discards it. */
double counted_gather(struct counted *block, const struct counted *part, bool troubled);

struct path_interval {
	uint64_t from, to;
	bool first; /* of its run */
	double sent_bytes, received_bytes;
	double behind;       /* seconds of its pace that the sender gave up for want of its CPU */
	struct counted loss; /* of earlier messages, whose time to arrive is over */
	struct counted retransmits;
	double overflowed; /* messages for which the receiver had no room */
	unsigned int echoes;
	struct round_trip echo[RECENT_ROUND_TRIPS];
	struct mtu_report mtu;
	struct optional dscp;
};

/* In seconds, and NAN where there is none. */
struct round_trip_summary {
	struct delay_summary {
		double mean, longest;
		unsigned int count;
	} total, network, hosts;
};

struct round_trip_summary round_trips_summarise(const struct path_interval *interval);
