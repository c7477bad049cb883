/* The metrics of ports, their modules, and RDMA ports. */
#pragma once

#include "daemon/monitor/monitor.h"
#include "exporters/exposition.h"

void expose_source(struct exposition *out, const char *name, const struct source *source);
void expose_ports(struct exposition *out, const struct monitor *monitor);

/* @module may be NULL. With those of its sources, a port has at most MAX_PORT_SERIES series. */
#define MAX_PORT_SERIES 60
void expose_port(struct exposition *out, const struct watched *watched,
		 const struct module *module);
void expose_rdma(struct exposition *out, const struct watched *watched);
