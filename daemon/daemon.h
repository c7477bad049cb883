/* The daemon's parts, and the order in which they come and go. Exporters read from here. */
#pragma once

#include "daemon/fleet/fault_watch.h"
#include "daemon/fleet/host_source.h"
#include "daemon/fleet/self_finder.h"
#include "daemon/peer_client/names.h"
#include "daemon/peer_server/peer_server.h"
#include "daemon/sweeps/importer.h"
#include "daemon/sweeps/scheduler.h"
#include "daemon/sweeps/trial_server.h"
#include "daemon/watch/events.h"
#include "daemon/watch/host_recorder.h"
#include "daemon/watch/incidents.h"
#include "daemon/watch/path_watch.h"
#include "daemon/watch/port_watch.h"
#include "daemon/watch/regressions.h"

struct daemon_options {
	const char *config_file; /* NULL for the built-in configuration */
	const char *state_dir;   /* NULL for the configuration's */
	bool standalone;         /* no warm traffic, no schedules, and nothing on disk */
};

struct daemon {
	struct daemon_options options;
	struct config config;
	struct secrets secrets;
	uint64_t started;          /* wall clock */
	struct error reload_error; /* empty unless the last reload was refused */

	struct cores *cores;
	struct monitor monitor;
	struct pauses pauses;
	struct timer pause_deadline; /* for a sweep that a pause has interrupted */
	struct timer device_timer;   /* for devices that appear */
	struct peer_names peer_names;
	struct paths paths;
	struct peer_server peer_server;
	struct trial_server trial_server;
	struct store_thread store;
	struct recorder *recorder;
	struct host_recorder *host_recorder;
	struct job_thread background; /* for long work that needs no store */
	struct queue queue;
	struct events events;
	struct regressions regressions;
	struct scheduler scheduler;
	struct importer importer;
	struct incidents incidents;
	struct path_watch path_watch;
	struct port_watch port_watch;
	struct host_source host_source;
	struct self_finder self_finder;
	struct reporter reporter;
	struct gatherer gatherer;
	struct fault_watch fault_watch;

	/* Optional. */
	void (*reloaded)(void *context);
	void *context;
};

/* Takes over @config and @secrets. The launcher must be running. */
struct daemon *daemon_start(const struct daemon_options *options, const struct config *config,
			    const struct secrets *secrets);

/*
 * For a reload or a check: reads the config file, which must not be empty, and the files that it
 * names. On failure nothing is left to free.
 */
int daemon_load(const char *file, struct config *config, struct secrets *secrets,
		struct error *error);

/* Fails, and says what is left, until all that the pauses forbid has stopped and its workers are
 * gone. */
int daemon_check_settled(const struct daemon *daemon, struct error *error);

/* A file that is refused changes nothing. */
void daemon_reload(struct daemon *daemon);

/* Ends all traffic, and waits for the workers to be gone. */
void daemon_free(struct daemon *daemon);
