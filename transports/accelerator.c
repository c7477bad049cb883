#include "transports/accelerator.h"

#include <dlfcn.h>
#include <unistd.h>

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

json_object *accelerator_describe(void)
{
	json_object *gpu = json_new_object();
	struct gpu_condition condition;

	json_put_string(gpu, "name", accelerator.facts.name);
	json_put_string(gpu, "pci", accelerator.facts.bus);
	json_put_string(gpu, "cuda", accelerator.facts.runtime);
	if (!accelerator.module->observe(&condition))
		return gpu;
	json_put_string(gpu, "driver", condition.driver);
	json_put_string(gpu, "throttled_by", condition.throttled_by);
	if (condition.clock_mhz)
		json_put_u64(gpu, "clock_hertz", UINT64_C(1000000) * condition.clock_mhz);
	if (condition.memory_clock_mhz)
		json_put_u64(gpu, "memory_clock_hertz",
			     UINT64_C(1000000) * condition.memory_clock_mhz);
	if (condition.others >= 0)
		json_put_int(gpu, "other_processes", condition.others);
	return gpu;
}
