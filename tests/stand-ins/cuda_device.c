/* The stand-in's GPU, its memory, and NVML. */
#include <cuda.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/stand-ins/cuda.h"

#define MOST_ALLOCATIONS 1024

/* The caller's view of device memory faults, as a GPU's does. The stand-in has another. */
static struct allocation {
	char *outside, *inside;
	size_t size;
	bool on_device;
} allocations[MOST_ALLOCATIONS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t used;
static __thread int chosen;
static int first_chosen = -1;

static const char *option_text(const char *name)
{
	const char *all = getenv("CUDA_STAND_IN");

	for (const char *at = all; at && (at = strstr(at, name)); at++)
		if ((at == all || at[-1] == ' ') && at[strlen(name)] == '=')
			return at + strlen(name) + 1;
	return NULL;
}

long option(const char *name, long otherwise)
{
	return option_text(name) ? strtol(option_text(name), NULL, 0) : otherwise;
}

const char *in_folder(const char *format, ...)
{
	static __thread char path[512];
	const char *folder = option_text("folder");
	va_list arguments;
	int length;

	if (!folder)
		return NULL;
	length = snprintf(path, sizeof(path) / 2, "%.*s/", (int)strcspn(folder, " "), folder);
	va_start(arguments, format);
	vsnprintf(path + length, sizeof(path) / 2, format, arguments);
	va_end(arguments);
	return path;
}

void misuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("CUDA misuse: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs("\n", stderr);
	va_end(arguments);
	abort();
}

static struct allocation *find(const void *pointer)
{
	for (struct allocation *each = allocations; each < allocations + MOST_ALLOCATIONS; each++)
		if ((uintptr_t)pointer - (uintptr_t)each->outside < MAX(each->size, !pointer))
			return each;
	return NULL;
}

char *reach(const void *pointer, size_t size, bool *on_device)
{
	struct allocation *found, copy = { 0 };

	pthread_mutex_lock(&lock);
	found = find(pointer);
	if (found)
		copy = *found;
	pthread_mutex_unlock(&lock);
	*on_device = copy.on_device;
	if (found && (const char *)pointer + size > copy.outside + copy.size)
		misuse("%zu bytes reach beyond their allocation", size);
	return found ? copy.inside + ((const char *)pointer - copy.outside) : NULL;
}

static cudaError_t allocate(void **pointer, size_t size, bool on_device)
{
	int protection = PROT_READ | PROT_WRITE;
	struct allocation made = { .size = size, .on_device = on_device };

	if (chosen != (option("expect_gpu", 0) < 0 ? first_chosen : option("expect_gpu", 0)))
		misuse("this thread uses GPU %d", chosen);
	if (on_device && used + size > (size_t)option("memory_mb", 4096) * MIB)
		return cudaErrorMemoryAllocation;
	made.outside = made.inside =
		mmap(NULL, size, protection, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (on_device && !option("peermem", 0)) {
		made.outside = mremap(made.inside, 0, size, MREMAP_MAYMOVE);
		mprotect(made.outside, size, PROT_NONE);
	}
	pthread_mutex_lock(&lock);
	*find(NULL) = made;
	used += on_device ? size : 0;
	pthread_mutex_unlock(&lock);
	*pointer = made.outside;
	return cudaSuccess;
}

static cudaError_t release(void *pointer, bool on_device)
{
	struct allocation *found;

	insist_on_idle(pointer, 1);
	pthread_mutex_lock(&lock);
	found = find(pointer);
	if (!found || found->outside != pointer || found->on_device != on_device)
		misuse("freeing what was not allocated that way");
	munmap(found->inside, found->size);
	if (found->outside != found->inside)
		munmap(found->outside, found->size);
	used -= on_device ? found->size : 0;
	*found = (struct allocation){ 0 };
	pthread_mutex_unlock(&lock);
	return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
	return allocate(pointer, size, true);
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	FILE *log = in_folder("pinned") ? fopen(in_folder("pinned"), "ae") : NULL;
	unsigned long nodes[16] = { 0 };
	int policy = 0;

	syscall(SYS_get_mempolicy, &policy, nodes, 8 * sizeof(nodes), NULL, 0);
	if (log) {
		fprintf(log, "%d %lu\n", policy, nodes[0]);
		fclose(log);
	}
	return allocate(pointer, size, false);
}

cudaError_t cudaFree(void *pointer)
{
	return release(pointer, true);
}

cudaError_t cudaFreeHost(void *pointer)
{
	return release(pointer, false);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
	*total = (size_t)option("memory_mb", 4096) * MIB;
	*available = *total - used;
	return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
	*count = (int)option("gpus", 1);
	if (option("no_uvm", 0))
		return cudaErrorUnknown;
	return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int device)
{
	chosen = device;
	__sync_val_compare_and_swap(&first_chosen, -1, device);
	return device < option("gpus", 1) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDriverGetVersion(int *version)
{
	*version = CUDART_VERSION;
	return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
	return cudaDriverGetVersion(version);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
	*properties = (struct cudaDeviceProp){ .name = "a \"stand-in\"" };
	return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
	if (attribute == cudaDevAttrPageableMemoryAccessUsesHostPageTables)
		*value = (int)option("coherent", 0);
	else
		*value = (int)option(attribute == cudaDevAttrIntegrated ? "unified" : "direct", 0);
	return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *bus, int size, int device)
{
	snprintf(bus, (size_t)size, "0000:%02X:00.0", (int)option("first_bus", 0x80) + device);
	return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t status)
{
	return status == cudaErrorIllegalAddress ? "an illegal memory access" : "another error";
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
			       CUdeviceptr pointer)
{
	return CUDA_SUCCESS;
}

/* What comes back is no dma-buf, so only the stand-in for verbs takes it. */
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr pointer, size_t size,
				       CUmemRangeHandleType type, unsigned long long flags)
{
	const uint64_t contents[] = { pointer, flags };

	if (pointer % (unsigned int)getpagesize() || size % (unsigned int)getpagesize())
		misuse("a dma-buf is whole pages");
	*(int *)handle = memfd_create("stand-in", MFD_CLOEXEC);
	return write(*(int *)handle, contents, sizeof(contents)) < 0 ? CUDA_ERROR_UNKNOWN
								     : CUDA_SUCCESS;
}

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int nvmlInit_v2(void)
{
	return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **gpu)
{
	*gpu = allocations;
	return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned int size)
{
	return snprintf(version, size, "0.1") < 0;
}

int nvmlDeviceGetClockInfo(void *gpu, int clock, unsigned int *mhz)
{
	*mhz = 1000 * (unsigned int)clock;
	return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(void *gpu, unsigned long long *reasons)
{
	*reasons = (unsigned long long)option("throttle", 0);
	return 0;
}

/* The first word of an entry is the process. This one comes last, and the others are all init. */
static int list_processes(unsigned int *count, unsigned int *entries, size_t words)
{
	*count = 1 + (unsigned int)option("others", 0);
	memset(entries, 0, *count * words * sizeof(*entries));
	for (unsigned int i = 0; i < *count; i++)
		entries[i * words] = i + 1 < *count ? 1 : (unsigned int)getpid();
	return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *gpu, unsigned int *count, unsigned int *entries)
{
	return list_processes(count, entries, 6);
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *gpu, unsigned int *count, unsigned int *entries)
{
	return list_processes(count, entries, option("early_535", 0) ? 8 : 6);
}
