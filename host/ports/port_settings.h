/* What an administrator can set of a netdev and its namespace, and that may change a result. */
#pragma once

#include "common/list.h"

/*
 * Adds those of @device in the calling thread's namespace, of which @sysfs must be a view. What it
 * does not have or tell is left out. This goes into its driver, and may take long or never return.
 */
void port_settings_read(const char *sysfs, const char *device, struct pairs *settings);
