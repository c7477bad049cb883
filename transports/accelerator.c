#include "transports/accelerator.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/text.h"

const char *const memory_way_names[WAY_COUNT] = {
	[WAY_HOST] = "host",     [WAY_STAGED] = "staged",   [WAY_PINNED] = "pinned",
	[WAY_DMABUF] = "dmabuf", [WAY_PEERMEM] = "peermem",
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

int accelerator_open(unsigned int index, struct error *error)
{
	const struct gpu_module *module;

	if (accelerator.module)
		return 0;
	module = load_module(error);
	if (!module || module->open(index, &accelerator.facts, error) < 0)
		return -ENODEV;
	accelerator.module = module;
	return 0;
}

struct gpu_report *accelerator_describe(void)
{
	struct gpu_report *gpu = must_calloc(1, sizeof(*gpu));
	struct gpu_condition condition;

	text_copy(gpu->name, sizeof(gpu->name), accelerator.facts.name);
	text_copy(gpu->pci, sizeof(gpu->pci), accelerator.facts.bus);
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
