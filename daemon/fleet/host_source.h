/*
 * Follows hosts_file or hosts_dns. A file system or a name server may hang, so each reading has a
 * thread, and there is one at a time. The file is polled: inotify sees no other host's writes.
 */
#pragma once

#include "config/host_list.h"
#include "daemon/loop/loop.h"

struct host_source {
	struct config *config;
	void (*changed)(struct host_source *source); /* the hosts of the config have */
	struct error error; /* why they are not what the source says; or empty */

	struct host_origin origin;
	struct host_lists lists;
	struct host_reading *reading; /* NULL unless one is under way */
	struct timer timer, grace;
};

/* Gives @config its hosts, unless the first reading takes over two seconds. */
void host_source_start(struct host_source *source, struct config *config,
		       void (*changed)(struct host_source *source));

/* After a reload, which has kept the last hosts if they still vary. */
void host_source_configure(struct host_source *source);

void host_source_stop(struct host_source *source);
