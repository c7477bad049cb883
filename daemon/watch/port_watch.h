/* Takes the monitor's readings to the detectors of each port, and reports what they find. */
#pragma once

#include "daemon/monitor/monitor.h"
#include "daemon/watch/incidents.h"

struct port_watch {
	const struct monitor *monitor;
	struct incidents *incidents;
	TAILQ_HEAD(judged_ports, judged_port) ports; /* in the monitor's order */
	struct timer timer;
};

void port_watch_start(struct port_watch *watch, const struct monitor *monitor,
		      struct incidents *incidents);

/* What is open stays so, for the next daemon. */
void port_watch_stop(struct port_watch *watch);
