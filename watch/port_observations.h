/* What a port's series gets of two readings. */
#pragma once

#include "host/ports/module.h"
#include "watch/timeseries.h"

/* False if they are too close together for the port's counters to tell. @module may be NULL. */
bool port_observe(const struct port *before, const struct port *after, const struct module *module,
		  struct observation observations[PORT_MEASURES]);
