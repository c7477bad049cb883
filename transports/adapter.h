/*
 * The adapter under a netdev. sysfs shows the daemon's namespace and not a worker's, so the kernel
 * is asked, and a bus address means the same in both.
 */
#pragma once

#include "common/pci.h"

/*
 * Looks through VLANs, bonds and bridges. Leaves @bus empty if there is no adapter, or if there are
 * several on different NUMA nodes.
 */
void adapter_find(const char *sysfs, const char *netdev, char bus[PCI_ADDRESS_SIZE]);

/*
 * Until adapter_memory_end(), pages that this thread claims come from the adapter's node, also
 * those that CUDA pins for it. A policy that the process was started with stands.
 */
bool adapter_memory_begin(const struct pci_place *adapter);
void adapter_memory_end(bool begun);
