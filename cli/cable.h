/* Finds the two ports of this host that a cable joins, and makes sure that nobody is using them. */
#pragma once

#include "cli/inventory.h"

/* @named is two devices, or NULL to have them chosen. */
int cable_choose(const struct inventory *inventory, const char *const *named,
		 const struct port *pair[2], struct error *error);
