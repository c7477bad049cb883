#include "transports/accelerator.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/text.h"

const char *const memory_way_names[WAY_COUNT] = {
	[WAY_HOST] = "host",     [WAY_STAGED] = "staged",   [WAY_PINNED] = "pinned",
	[WAY_DMABUF] = "dmabuf", [WAY_PEERMEM] = "peermem", [WAY_DATA_DIRECT] = "data_direct",
	[WAY_HMEM] = "hmem",
};

struct accelerator accelerator;

/* A worker starts in the folder of our programs. CUDA has threads, so it is never unloaded. */
static const struct gpu_module *load_module(struct error *error)
{
	const struct gpu_module *module;
	void *library;

	if (access(GPU_MODULE_FILE, F_OK) < 0) {
		error_format(
			error,
			"there is no GPU support: install warmwire-cuda, or configure --with-cuda");
		return NULL;
	}
	library = dlopen("./" GPU_MODULE_FILE, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	module = library ? dlsym(library, GPU_MODULE_SYMBOL) : NULL;
	if (!module)
		error_format(error, "cannot load CUDA: %s", dlerror());
	else if (module->version != GPU_MODULE_VERSION)
		error_format(error,
			     GPU_MODULE_FILE " is of another release; restart after an upgrade");
	else
		return module;
	return NULL;
}

static struct names list_gpus(const struct gpu_module *module)
{
	struct names gpus = { 0 };
	char bus[PCI_ADDRESS_SIZE];

	while (gpus.count <= LAST_GPU && module->locate((unsigned int)gpus.count, bus, sizeof(bus)))
		names_add(&gpus, bus);
	return gpus;
}

static enum pci_distance distance_to(const char *sysfs, const struct pci_place *nic,
				     const char *gpu)
{
	struct pci_place place = pci_find(sysfs, gpu);

	return pci_distance(nic, &place);
}

int accelerator_open(uint64_t choice, const char *sysfs, const struct pci_place *nic,
		     struct error *error)
{
	const struct gpu_module *module = accelerator.module ?: load_module(error);
	auto_names struct names gpus = module ? list_gpus(module) : (struct names){ 0 };
	size_t nearest = pci_nearest(sysfs, nic, &gpus);
	uint64_t index = choice == GPU_AUTO ? nearest : choice;
	struct gpu_use *use = &accelerator.use;

	if (accelerator.module)
		index = use->index.value;
	else if (!module || module->open((unsigned int)index, &accelerator.facts, error) < 0)
		return -ENODEV;
	accelerator.module = module;
	*use = (struct gpu_use){ .index = OPTIONAL(index),
				 .distance = distance_to(sysfs, nic, accelerator.facts.bus) };
	text_copy(use->pci, sizeof(use->pci), accelerator.facts.bus);
	text_copy(use->nic, sizeof(use->nic), pci_address(nic));
	if (gpus.count && use->distance != PCI_DISTANCE_UNKNOWN &&
	    distance_to(sysfs, nic, gpus.name[nearest]) < use->distance)
		use->nearer_gpu = OPTIONAL(nearest);
	return 0;
}

/* As NCCL has it, which then stages: only a coherent GPU is well reached through its own CPU. */
static bool is_too_far(enum pci_distance distance)
{
	return distance == PCI_OTHER_NODE ||
	       (distance != PCI_DISTANCE_UNKNOWN && !pci_is_switched(distance) &&
		!accelerator.facts.coherent);
}

struct gpu_report *accelerator_describe(enum memory_way way, const char *staged_because)
{
	struct gpu_report *gpu = must_calloc(1, sizeof(*gpu));
	struct gpu_condition condition;

	text_copy(gpu->name, sizeof(gpu->name), accelerator.facts.name);
	gpu->use = accelerator.use;
	gpu->use.crosses_cpu = way_is_direct(way) && is_too_far(gpu->use.distance);
	if (way == WAY_STAGED)
		text_copy_printable(gpu->use.staged_because, sizeof(gpu->use.staged_because),
				    staged_because);
	text_copy(gpu->cuda, sizeof(gpu->cuda), accelerator.facts.runtime);
	if (!accelerator.module->observe(&condition))
		return gpu;
	text_copy(gpu->driver, sizeof(gpu->driver), condition.driver);
	text_copy(gpu->throttled_by, sizeof(gpu->throttled_by), or_empty(condition.throttled_by));
	gpu->clock_hertz = UINT64_C(1000000) * condition.clock_mhz;
	gpu->memory_clock_hertz = UINT64_C(1000000) * condition.memory_clock_mhz;
	if (condition.others >= 0)
		gpu->other_processes = OPTIONAL((uint64_t)condition.others);
	return gpu;
}
