/* Keeps the series of each path, port and pinned core, and has the store save them. */
#pragma once

#include "daemon/store/store_thread.h"
#include "watch/incident.h"

enum path_measure {
	PATH_THROUGHPUT,  /* throughput_bps */
	PATH_LOSS,        /* loss_ratio */
	PATH_RTT,         /* rtt_seconds */
	PATH_NETWORK_RTT, /* network_rtt_seconds */
	PATH_HOST_DELAY,  /* host_delay_seconds */
	PATH_RETRANSMITS, /* retransmit_ratio */
	PATH_MEASURES
};

/* One measure over one interval. With a @weight of 0 it was not measured. */
struct observation {
	double mean, worst;
	double weight; /* what the mean is over: messages, echoes or seconds */
};

struct recorder;
struct track;

struct recorder *recorder_start(struct store_thread *store);

/* Queues the last save. Free it only once the store's thread has stopped. */
void recorder_stop(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

/* What a closed track has recorded is still saved. */
struct track *recorder_open_path(struct recorder *recorder, const struct subject *path);
void track_close(struct track *track);

/* Times are monotonic. @observations has one for each measure of the track's kind. */
void track_add(struct track *track, uint64_t from, uint64_t to,
	       const struct observation *observations);
