/* What a device tells through ethtool's netlink family. */
#pragma once

#include "common/netlink.h"
#include "host/ports/module.h"
#include "host/ports/statistics.h"

#define ALL_QUERIES (~0U)

/*
 * Adds the standard groups, FEC, pause and link state of the device port->index. What the kernel or
 * the driver does not offer stays absent, and is no error. *@wanted has a bit for each query to
 * make, and keeps those that gave a counter which @port lacked.
 */
int ethtool_netlink_read(struct port *port, unsigned int *wanted, struct error *error);

/* Takes in the attributes of the reply to @command, one of the ETHTOOL_MSG_..._GET. */
void ethtool_netlink_take(uint8_t command, struct attributes reply, struct port *port,
			  struct statistics *statistics);

/* -EOPNOTSUPP if this way is not offered. */
int ethtool_netlink_read_module(unsigned int index, struct module_memory *memory,
				struct module *module, struct error *error);
