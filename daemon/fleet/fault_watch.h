/*
 * Learns which faults hurt this host's paths, while one of them is in trouble. All hosts ask the
 * same daemon, the first that answers, so a fault that troubles a thousand causes one survey.
 */
#pragma once

#include "daemon/fleet/gatherer.h"

struct fault_watch {
	struct gatherer *gatherer;
	fault_list faults; /* the open ones, with only this host's paths */

	struct timer timer;
	bool polling; /* it has asked since the trouble began */
	struct host_call call;
	size_t asked; /* the place in the hosts of whom it asks */
	unsigned int pendings, unheard;
};

void fault_watch_start(struct fault_watch *watch, struct gatherer *gatherer);
void fault_watch_stop(struct fault_watch *watch);
