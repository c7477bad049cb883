/* A port that the kernel has handed over to DPDK, as the worker that has it describes it. */
#pragma once

#include "common/end_messages.h"
#include "host/ports/port.h"

void port_from_report(struct port *port, const struct port_report *report, uint64_t time);
