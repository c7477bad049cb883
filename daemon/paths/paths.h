/* All paths, in the order of the config file. */
#pragma once

#include "daemon/paths/path.h"
#include "daemon/ports/monitor.h"

struct paths {
	struct cores *cores;
	struct monitor *monitor;
	struct timer audit;
	cpu_set_t reserved; /* what the paths were placed in */
	size_t count;
	struct path **path;
	uint64_t epoch; /* how many configurations there have been */

	struct path_observer observer;
	struct timer notice, patience;
	bool held;
	void (*quiet)(void *context);
	void *context;
	void (*changed)(const struct paths *paths); /* optional: some path's state has */
};

void paths_init(struct paths *paths, struct cores *cores, struct monitor *monitor);

/* Starts, restarts and ends paths to match @config. Those that are the same are not disturbed. */
void paths_configure(struct paths *paths, const struct config *config);
void paths_free(struct paths *paths);

struct path *paths_find(const struct paths *paths, const char *name);

/* Rests all warm traffic, and calls @quiet, later, once none flows. */
void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context);
void paths_release(struct paths *paths);

size_t paths_count_up(const struct paths *paths);
