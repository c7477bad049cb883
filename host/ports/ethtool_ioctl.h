/* What a device tells through the ethtool ioctl, which alone has the driver's own statistics. */
#pragma once

#include "host/ports/module.h"
#include "host/ports/statistics.h"

/* @fd is any socket of the device's namespace. */
int ethtool_ioctl_call(int fd, const char *device, void *command);

/*
 * If @statistics is empty, this fills in the driver, firmware and bus address of @device, and the
 * statistics if the driver has a table. Otherwise it asks only for their new values, unless their
 * number has changed. What the device does not offer is no error.
 */
int ethtool_ioctl_read(const char *device, struct port *port, struct statistics *statistics,
		       struct error *error);

/* For kernels before 5.13. */
int ethtool_ioctl_read_module(const char *device, struct module_memory *memory,
			      struct module *module, struct error *error);
