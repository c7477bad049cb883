/* Which GPU serves an end, and how its NIC reaches it. */
#pragma once

#include "common/pci.h"
#include "common/shape.h"

/* A peer of an older release tells only @pci. */
struct gpu_use {
	struct optional index; /* in CUDA's order */
	char pci[PCI_ADDRESS_SIZE], nic[PCI_ADDRESS_SIZE];
	enum pci_distance distance;
	struct optional nearer_gpu; /* if there is one */
	bool crosses_cpu;           /* GPUDirect goes through a root complex not made for that */
	char staged_because[256];
};

DECLARE_SHAPE(gpu_use);
