/* Keeps looking for who this host is: at boot, its address or name may come after the daemon. */
#pragma once

#include "config/fleet.h"
#include "daemon/loop/job.h"

/* Starts zeroed, but for the first three members. */
struct self_finder {
	struct config *config;
	struct job_thread *background;
	void (*found)(struct self_finder *finder); /* the config's self has changed */

	struct timer timer;
	struct job job;
	struct own_names own;
	bool looking; /* the timer is set, or the job under way */
};

/* Whenever the config or its hosts have changed. Does nothing for a host that is listed. */
void self_finder_wake(struct self_finder *finder);

/* Before the background thread is stopped. */
void self_finder_stop(struct self_finder *finder);
