/* The worker's GPU: loading the module, and telling the daemon of it. */
#pragma once

#include "common/end_messages.h"
#include "common/settings.h"
#include "gpu/gpu.h"

/* How the payload gets from or to the place that the settings name. */
enum memory_way {
	WAY_HOST,        /* that place is the host */
	WAY_STAGED,      /* by a copy, through pinned host memory */
	WAY_PINNED,      /* the host's memory is the GPU's, and the NIC uses it pinned */
	WAY_DMABUF,      /* the NIC reaches the GPU's memory, as a dma-buf */
	WAY_PEERMEM,     /* likewise, through nvidia-peermem */
	WAY_DATA_DIRECT, /* as a dma-buf, by a second function of the NIC */
	WAY_HMEM,        /* libfabric is given the GPU's memory, and finds its own way */
	WAY_COUNT
};

extern const char *const memory_way_names[WAY_COUNT];

static inline bool way_is_direct(enum memory_way way)
{
	return way == WAY_DMABUF || way == WAY_PEERMEM || way == WAY_DATA_DIRECT || way == WAY_HMEM;
}

/* Empty until a run has needed a GPU. It then stays, for the life of the process. */
extern struct accelerator {
	const struct gpu_module *module;
	struct gpu_facts facts;
	struct gpu_use use;
} accelerator;

/* @choice is a number, or GPU_AUTO. @nic is that of the run, and may be unknown. */
int accelerator_open(uint64_t choice, const char *sysfs, const struct pci_place *nic,
		     struct error *error);

/* What the GPU is, and how it is doing just now. */
struct gpu_report *accelerator_describe(enum memory_way way, const char *staged_because);
