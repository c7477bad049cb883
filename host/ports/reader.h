/*
 * Reads ports of the calling thread's network namespace, of which @sysfs must be a view. These
 * calls go into drivers, and may take long or never return.
 */
#pragma once

#include "host/ports/module.h"

/*
 * If only a part could not be read, this fails and yet sets port->time: the rest is good. -ENODEV
 * if there is no such device.
 */
int port_read(const char *sysfs, const char *device, struct port *port, struct error *error);

/*
 * -ENOMEDIUM if the port has no module, or none that we may read. @module must be zeroed, or hold
 * the last reading.
 */
int port_read_module(const struct port *port, struct module *module, struct error *error);
