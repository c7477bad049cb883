/*
 * Readings and thread placements as they travel from a peer. Everything goes by name, so that two
 * releases understand what both know, and what comes back is in range and printable whatever was
 * sent.
 */
#pragma once

#include "daemon/monitor/cores.h"
#include "host/ports/port.h"
#include "host/ports/rdma.h"

json_object *encode_port(const struct port *port);
json_object *encode_rdma(const struct rdma_port *port);
json_object *encode_core(const struct core_evidence *core);

/* Without an @object these give what stands for "not read". */
void decode_port(json_object *object, const char *host, uint64_t time, struct port *port);
void decode_rdma(json_object *object, struct rdma_port *port);
void decode_core(json_object *object, struct core_evidence *core);

/* One end's. A worker is told of its threads in the same form. */
json_object *encode_placement(const struct placement *placement, enum role role);
void decode_placement(json_object *array, struct placement *placement, enum role role);
