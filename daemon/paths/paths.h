/*
 * The host's paths, in the order of the config file, and what rests their warm traffic: sweeps,
 * the host's lock and pauses.
 */
#pragma once

#include "daemon/locks/lock.h"
#include "daemon/paths/path.h"

/* How long a pause waits for traffic to end in good order. */
#define DRAIN_TIMEOUT (3 * SECOND)

/* The traffic that peers send here. It rests when the paths do. */
struct inbound {
	void (*enforce)(struct inbound *inbound); /* the rest, the lock or the config has changed */
	bool (*is_idle)(const struct inbound *inbound);
	void (*want_ports)(struct inbound *inbound); /* for each of the monitor's rounds */
};

struct paths {
	struct cores *cores;
	struct monitor *monitor;
	struct timer port_check;
	cpu_set_t reserved; /* what the paths were placed in */
	size_t count;
	struct path **path;
	uint64_t epoch;          /* how many configurations there have been */
	struct inbound *inbound; /* set by whoever serves ends to peers */

	/* Warm traffic rests for our own sweep, for whoever has the lock, and for a pause. */
	bool sweeping;
	unsigned int serving; /* trials that this host sends for peers */
	struct lock lock;
	enum rest rest; /* of the host, as peers are told */
	enum rest held; /* of its paths, which may sweep during a pause */

	struct path_observer observer;
	struct timer notice, drain_timer, served;
	void (*quiet)(void *context);
	void *context;
	void (*changed)(const struct paths *paths); /* optional: a path, a rest or the config has */
};

/* Set @inbound before any other call. */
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

/* Likewise, the reverse of a section whose ends are both here. NULL if there can be none. */
struct path *paths_provide_reversed(struct paths *paths, const char *name);

/* Those that are in no trial. */
void paths_remove_temporary(struct paths *paths);

/* Around a trial for the peer that has the lock. The paths stay held even if it loses that. */
void paths_begin_serving(struct paths *paths);
void paths_end_serving(struct paths *paths);

/* For our own sweep: rests all warm traffic, and calls @quiet, later, once none flows. */
void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context);
void paths_stop_waiting(struct paths *paths);
void paths_release(struct paths *paths);

/* Whenever the pauses have changed. */
void paths_heed_pauses(struct paths *paths);

/* Whether no warm traffic flows, to or from this host. */
bool paths_are_quiet(const struct paths *paths);

size_t paths_count_up(const struct paths *paths);
