/* The process's GPU and its memory, and the module's table. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "common/text.h"
#include "gpu/internal.h"

/* CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE, which the headers of CUDA 12.0 lack. */
#define MAPPED_BY_PCIE 1

#define UVM_NODE "/dev/nvidia-uvm"

static int chosen;

int cuda_check(cudaError_t status, const char *doing, struct error *error)
{
	if (status == cudaSuccess)
		return 0;
	return error_set(error, EIO, "cannot %s: CUDA error %d (%s)", doing, status,
			 cudaGetErrorString(status));
}

int device_enter(struct error *error)
{
	return cuda_check(cudaSetDevice(chosen), "use the GPU", error);
}

static void spell_version(char *text, size_t size, int version)
{
	snprintf(text, size, "%d.%d", version / 1000 % 1000, version % 1000 / 10);
}

/* The runtime gives one and the same error for no driver and for an old one. */
static int find_gpu(unsigned int index, struct gpu_facts *facts, struct error *error)
{
	int driver = 0, runtime = 0, count = 0;
	cudaError_t status = cudaGetDeviceCount(&count);

	cudaDriverGetVersion(&driver);
	cudaRuntimeGetVersion(&runtime);
	spell_version(facts->driver, sizeof(facts->driver), driver);
	spell_version(facts->runtime, sizeof(facts->runtime), runtime);
	if (status == cudaErrorInsufficientDriver && !driver)
		return error_set(error, ENODEV, "there is no NVIDIA driver here");
	if (status == cudaErrorInsufficientDriver)
		return error_set(error, ENODEV,
				 "the NVIDIA driver is for CUDA %s, and this build needs %s",
				 facts->driver, facts->runtime);
	if (status == cudaErrorNoDevice)
		return error_set(error, ENODEV,
				 "there is no GPU here; under systemd, use the drop-in gpu.conf");
	if (status == cudaErrorUnknown && access(UVM_NODE, F_OK) < 0)
		return error_set(error, ENODEV,
				 "CUDA cannot start without " UVM_NODE "; under systemd, use the "
				 "drop-in gpu.conf, or else run nvidia-modprobe -u -c 0");
	if (cuda_check(status, "count the GPUs", error) < 0)
		return -EIO;
	if (index >= (unsigned int)count)
		return error_set(error, ENODEV, "gpu: there is no GPU %u; the last is %d", index,
				 count - 1);
	return 0;
}

static bool has(enum cudaDeviceAttr attribute)
{
	int value = 0;

	return cudaDeviceGetAttribute(&value, attribute, chosen) == cudaSuccess && value;
}

static bool device_locate(unsigned int index, char *bus, size_t size)
{
	int count = 0;

	*bus = '\0';
	if (cudaGetDeviceCount(&count) != cudaSuccess || index >= (unsigned int)count)
		return false;
	cudaDeviceGetPCIBusId(bus, (int)size, (int)index);
	return true;
}

static int device_open(unsigned int index, struct gpu_facts *facts, struct error *error)
{
	struct cudaDeviceProp properties;

	if (find_gpu(index, facts, error) < 0)
		return -ENODEV;
	chosen = (int)index;
	if (device_enter(error) < 0 ||
	    cuda_check(cudaGetDeviceProperties(&properties, chosen), "ask the GPU", error) < 0)
		return -EIO;
	text_copy_printable(facts->name, sizeof(facts->name), properties.name);
	facts->unified = has(cudaDevAttrIntegrated);
	facts->direct = !facts->unified && has(cudaDevAttrGPUDirectRDMASupported);
	facts->coherent = has(cudaDevAttrPageableMemoryAccessUsesHostPageTables);
	if (device_locate(index, facts->bus, sizeof(facts->bus)) && *facts->bus)
		nvml_open(facts->bus);
	return 0;
}

void *device_allocate(enum gpu_memory kind, size_t size, struct error *error)
{
	void *memory = NULL;
	size_t available = 0, total = 0;
	cudaError_t status;

	if (device_enter(error) < 0)
		return NULL;
	status = kind == GPU_DEVICE ? cudaMalloc(&memory, size)
				    : cudaHostAlloc(&memory, size, cudaHostAllocMapped);
	if (status == cudaErrorMemoryAllocation && kind == GPU_DEVICE) {
		cudaMemGetInfo(&available, &total);
		error_format(error,
			     "too little GPU memory: %zu MiB more are needed, and %zu of %zu MiB "
			     "are free",
			     (size_t)howmany(size, MIB), (size_t)(available / MIB),
			     (size_t)(total / MIB));
		return NULL;
	}
	return cuda_check(status, kind == GPU_DEVICE ? "get GPU memory" : "pin host memory",
			  error) < 0
		       ? NULL
		       : memory;
}

void device_release(enum gpu_memory kind, void *memory)
{
	struct error ignored;

	if (memory && !device_enter(&ignored))
		(kind == GPU_DEVICE ? cudaFree : cudaFreeHost)(memory);
}

/* These calls are the driver's, which must not be linked: the module loads where there is none. */
static int export_dmabuf(void *memory, size_t size, unsigned long long flags)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
	typeof(cuPointerSetAttribute) *set = driver ? dlsym(driver, "cuPointerSetAttribute") : NULL;
	typeof(cuMemGetHandleForAddressRange) *export =
		driver ? dlsym(driver, "cuMemGetHandleForAddressRange") : NULL;
	int fd = -1;

	/* Otherwise a copy may still be on its way when the call returns and the NIC reads. */
	if (set)
		set(&(unsigned int){ 1 }, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)memory);
	if (!export || export(&fd, (CUdeviceptr)memory, size, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
			      flags) != CUDA_SUCCESS)
		return -1;
	return fd;
}

static int device_share(void *memory, size_t size)
{
	return export_dmabuf(memory, size, 0);
}

static int device_share_by_pcie(void *memory, size_t size)
{
	return export_dmabuf(memory, size, MAPPED_BY_PCIE);
}

/* cudaMemcpy() would not do: from memory that is not pinned, it returns before the bytes land. */
int device_copy(void *target, const void *source, size_t size, struct error *error)
{
	if (device_enter(error) < 0 ||
	    cuda_check(
		    cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, cudaStreamPerThread),
		    "copy to or from the GPU", error) < 0)
		return -EIO;
	return cuda_check(cudaStreamSynchronize(cudaStreamPerThread), "copy to or from the GPU",
			  error);
}

__attribute__((visibility("default"))) const struct gpu_module warmwire_gpu = {
	.version = GPU_MODULE_VERSION,
	.locate = device_locate,
	.open = device_open,
	.observe = nvml_observe,
	.allocate = device_allocate,
	.release = device_release,
	.share = device_share,
	.share_by_pcie = device_share_by_pcie,
	.copy = device_copy,
	.engine_create = engine_create,
	.engine_destroy = engine_destroy,
	.feed = engine_feed,
	.poll = engine_poll,
	.math_mode = engine_math_mode,
};
