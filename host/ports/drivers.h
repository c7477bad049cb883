/*
 * Which of a driver's statistics are the port's. Names alone mislead: rx_bytes may be any
 * layer's.
 */
#pragma once

#include "host/ports/port.h"
#include "host/ports/statistics.h"

/* Fills in the counters that @port still lacks, and what is known of port->driver. */
void drivers_translate(struct port *port, const struct statistics *statistics);

/* NULL if @driver has a table; else the name of the nearest that has. */
const char *drivers_nearest(const char *driver);
