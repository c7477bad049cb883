/* What a device tells through the ethtool ioctl, which alone has the driver's own statistics. */
#pragma once

#include "host/ports/module.h"
#include "host/ports/statistics.h"

/* Fills in the driver, firmware and bus address of @device. What it does not offer is no error. */
int ethtool_ioctl_read(const char *device, struct port *port, struct statistics *statistics,
		       struct error *error);

/* For kernels before 5.13. */
int ethtool_ioctl_read_module(const char *device, struct module *module, struct error *error);
