/* The table of ports that "warmwire status" and "warmwire ports" share. */
#pragma once

#include "client/status.h"

void ports_print_overview(const struct port_status *ports, size_t count);
