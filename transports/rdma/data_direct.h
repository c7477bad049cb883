/*
 * Data Direct. Beside a Grace CPU, a ConnectX-8 has a second PCIe function, which sits under one
 * switch with a GPU and only moves data. Memory that is registered as usual is reached through the
 * first function, and so through the CPU.
 */
#pragma once

#include <infiniband/verbs.h>

#include "common/pci.h"

/* Of that second function; unknown if the adapter has none, or rdma-core knows of none. */
struct pci_place data_direct_find(const char *sysfs, struct ibv_context *verbs);

/* As ibv_reg_dmabuf_mr(), for an adapter that has one. */
struct ibv_mr *data_direct_register(struct ibv_pd *domain, size_t size, uint64_t address,
				    int dmabuf, int access);
