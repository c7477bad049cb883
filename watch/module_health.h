/* The detector of module: a reading beyond its maker's thresholds, or light that has fallen. */
#pragma once

#include "host/ports/module.h"
#include "watch/finding.h"

/* The light that each lane of one module usually receives; 0 for a lane that is not in use. */
struct light_levels {
	char serial[sizeof(((struct module *)0)->serial)];
	unsigned int lanes;
	unsigned int nanowatts[MAX_LANES];
};

/* Starts zeroed. */
struct module_health {
	struct finding finding;
	struct text cause;
	struct light_levels levels;
	unsigned int bad, good; /* readings in a row */
};

/* @port is the latest reading of the one that it sits in. */
void module_health_update(struct module_health *health, const struct module *module,
			  const struct port *port, uint64_t now);

/* Closes the finding, and learns the usual light anew. The maker's thresholds still hold. */
void module_health_accept(struct module_health *health);
