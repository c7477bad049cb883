/*
 * Reads ports of the calling thread's network namespace, of which @sysfs must be a view. These
 * calls go into drivers, and may take long or never return.
 */
#pragma once

#include "host/ports/module.h"
#include "host/ports/statistics.h"

/*
 * If only a part could not be read, this fails and yet sets port->time: the rest is good. -ENODEV
 * if there is no such device.
 */
int port_read(const char *sysfs, const char *device, struct port *port, struct error *error);

/* -ENOMEDIUM if the port has no module, or none that we may read. */
int port_read_module(const struct port *port, struct module *module, struct error *error);

/* What need not be asked of the driver again while the link stays as it is. Starts zeroed. */
struct port_memory {
	uint64_t readings; /* since the link changed */
	struct port last;
	struct statistics statistics; /* to be freed */
	unsigned int queries;         /* see ethtool_netlink_read() */
};

/* Likewise. */
struct cage_memory {
	struct port port; /* as it was when the module was read whole */
	struct module_memory module;
};

/* As the two above, for one who reads a port again and again. */
int port_read_again(const char *sysfs, const char *device, struct port_memory *memory,
		    struct port *port, struct error *error);
int port_read_module_again(const struct port *port, struct cage_memory *memory,
			   struct module *module, struct error *error);

/* These two never wait for a driver. @found is empty if @device lies on no other. */
void port_find_lower(const char *sysfs, const char *device, char found[IF_NAMESIZE]);
bool port_carrier_has_changed(const char *sysfs, const struct port *port);
