/*
 * All traffic of the host: its paths, in the order of the config file, and the ends that it
 * serves to peers.
 */
#pragma once

#include "daemon/paths/path.h"
#include "daemon/peer_server/peer_server.h"

/* How long a pause waits for traffic to end in good order. */
#define DRAIN_TIMEOUT (3 * SECOND)

struct paths {
	struct cores *cores;
	struct monitor *monitor;
	struct timer port_check;
	cpu_set_t reserved; /* what the paths were placed in */
	size_t count;
	struct path **path;
	uint64_t epoch; /* how many configurations there have been */
	struct peer_server server;

	/* Warm traffic rests for our own sweep, for whoever has the lock, and for a pause. */
	bool sweeping;
	struct lock lock;
	enum rest held;

	struct path_observer observer;
	struct timer notice, drain_timer;
	void (*quiet)(void *context);
	void *context;
	void (*changed)(const struct paths *paths); /* optional: some path's state has */
};

void paths_init(struct paths *paths, struct cores *cores, struct monitor *monitor,
		const struct pauses *pauses);

/* Starts, restarts and ends paths to match @config. Those that are the same are not disturbed. */
void paths_configure(struct paths *paths, const struct config *config);
void paths_free(struct paths *paths);

/*
 * For a sweep: makes a temporary path if the section has no path to that peer. NULL if there is no
 * section.
 */
struct path *paths_provide(struct paths *paths, const char *name, const char *peer);
void paths_remove_temporary(struct paths *paths);

/* For our own sweep: rests all warm traffic, and calls @quiet, later, once none flows. */
void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context);
void paths_stop_waiting(struct paths *paths);
void paths_release(struct paths *paths);

/* Whenever the pauses have changed. */
void paths_heed_pauses(struct paths *paths);

/* Whether no warm traffic flows, to or from this host. */
bool paths_are_quiet(const struct paths *paths);

size_t paths_count_up(const struct paths *paths);
