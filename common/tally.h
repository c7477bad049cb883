/* What an end counts, the memory it counts in, and marks: those counts at one instant. */
#pragma once

#include <stdalign.h>

#include "common/counter.h"
#include "common/histogram.h"
#include "common/settings.h"
#include "common/shape.h"

enum count {
	/* Written by the stream's thread. */
	COUNT_MESSAGES, /* sent or received, without duplicates */
	COUNT_BYTES,
	COUNT_LOST,
	COUNT_LATE,
	COUNT_REORDERED,
	COUNT_DUPLICATE,
	COUNT_CORRUPT,
	COUNT_STRAY,
	COUNT_ANSWERED,
	COUNT_UNANSWERED,
	COUNT_BUNDLES, /* what the kernel handed over as one, whatever it held */
	COUNT_USEFUL_NS,
	COUNT_BEHIND_NS, /* of its pace, that a sender gave up though it had room to send */
	COUNT_GPU_CALLS,
	COUNT_GPU_BUSY_NS,
	COUNT_GPU_STALL_NS, /* without a buffer to receive into, since the GPU had them all */
	/* Written by the worker's control thread. */
	COUNT_CPU_NS,
	COUNT_WAITED_NS,  /* for its CPU, by a thread that spins or is of a trial */
	COUNT_OVERFLOWED, /* messages for which the receiver had no room */
	COUNT_MISSED,     /* frames for which a ring had none, if no port counter tells */
	COUNT_MIGRATIONS,
	COUNT_RETRANSMITS,
	COUNT_STRAY_CONNECTIONS,
	COUNT_SEGMENTS,             /* the packets of which COUNT_RETRANSMITS is a share */
	COUNT_NEEDLESS_RETRANSMITS, /* of packets that had arrived after all */
	COUNT_SENDING_NS,           /* with data unacknowledged, if the transport can tell */
	COUNT_WINDOW_FULL_NS,       /* of that, when a larger window would have helped */
	COUNT_KINDS
};

struct tally {
	uint64_t count[COUNT_KINDS];
};

/* One echo, in nanoseconds. The parts are 0 unless the kernel has stamped it at both ends. */
struct round_trip {
	uint64_t total;
	uint64_t network; /* the rest of the total is the hosts' */
	uint64_t queued;  /* of the network's: in the queue of the sender's own port */
	uint64_t far;     /* of the hosts': the receiver's */
	int64_t outward;  /* the way out, plus what the receiver's clock is ahead; 0 if unknown */
	unsigned int flow;
};

#define RECENT_ROUND_TRIPS 32

/* The two parts of the round trips that were stamped. */
struct delays {
	struct coarse_histogram network, hosts;
};

/* One flow's share of its stream's counts. Each has one writer, at the end that is named. */
struct flow_score {
	uint64_t messages;              /* either: sent, or received */
	uint64_t lost;                  /* rx: and not turned up since */
	uint64_t segments, retransmits; /* tx, of a reliable transport */
	uint64_t broken;     /* tx: not 0 while it has no connection, or makes no progress */
	uint64_t padding[3]; /* to a cache line, since the next is another thread's */
};

/* Shared memory that the daemon owns, so that the counts outlive a worker. Zeroed for each run. */
struct scoreboard {
	struct stream_score {
		alignas(128) struct tally tally;
		/*
		 * Answer number N is at N % RECENT_ROUND_TRIPS before COUNT_ANSWERED passes N. A
		 * reader acquires that count, and keeps away from the oldest entries.
		 */
		struct round_trip recent[RECENT_ROUND_TRIPS];
		struct delays delays;
		struct histogram rtt;
	} stream[MAX_STREAMS];
	alignas(128) struct flow_score flow[MAX_FLOWS];
};

struct mark {
	uint64_t time; /* on the end's own clock, which is never compared with another's */
	unsigned int streams;
	struct tally stream[MAX_STREAMS];
	struct histogram rtt;
};

DECLARE_SHAPE(mark);

/* @part may be a live tally on a scoreboard. */
void tally_add(struct tally *total, const struct tally *part);

/* For the stream's thread: counts an echo as answered. */
void round_trip_publish(struct stream_score *score, const struct round_trip *trip);

/* Strays of either kind: datagrams, and connections. */
uint64_t tally_strays(const struct tally *tally);

void mark_take(struct mark *mark, const struct scoreboard *board, unsigned int streams);
struct tally mark_total(const struct mark *mark);

/* Leaves in @later what happened since @earlier; its time becomes the time between them. */
void mark_subtract(struct mark *later, const struct mark *earlier);
