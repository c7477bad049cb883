/*
 * Which of a driver's statistics are the port's. Names alone mislead: rx_bytes may be any
 * layer's.
 */
#pragma once

#include "host/ports/port.h"
#include "host/ports/statistics.h"

/* Fills in the counters that @port still lacks, and what is known of port->driver. */
void drivers_translate(struct port *port, const struct statistics *statistics);

/* Likewise, only from the statistics that mean the same for every driver. */
void drivers_add_standard(struct port *port, const struct statistics *statistics);

bool drivers_have_table(const char *driver);
