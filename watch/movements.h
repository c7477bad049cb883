/*
 * What has moved lately around a path or a port. An incident is detected some time after it began,
 * so this is kept all along, and costs nothing while nothing moves.
 */
#pragma once

#include "common/clock.h"
#include "host/ports/port.h"
#include "watch/incident.h"

/* Readings are not in step with the traffic, so a cause may be seen this long before or after. */
#define MOVEMENT_LEAD (3 * SECOND)

/* Starts zeroed. */
struct movements {
	LIST_OF(struct movement {
		uint64_t time; /* monotonic */
		struct beside beside;
	});
};

/* Each copies what it is given. A @rise that is not above 0 is no movement. */
void movements_add_rise(struct movements *movements, uint64_t now, const char *what,
			const struct port *port, double rise);
void movements_add_change(struct movements *movements, uint64_t now, const char *what,
			  const struct port *port, const char *before, const char *after);
void movements_add_busy_core(struct movements *movements, uint64_t now, int cpu, double seconds);

/* The error, discard and pause counters that rose between two readings, and the facts that changed.
 */
void movements_add_port(struct movements *movements, uint64_t now, const struct port *before,
			const struct port *after);

/* Adds to @list those after @since, and up to @until. */
void movements_collect(const struct movements *movements, uint64_t since, uint64_t until,
		       beside_list *list);

void movements_free(struct movements *movements);

/* The rise of @what on all devices. */
double beside_rise(const beside_list *list, const char *what);
