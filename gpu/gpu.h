/*
 * The GPU module, as a worker sees it. It is loaded only when a run needs a GPU, and nothing of
 * CUDA's shows here. After any error the GPU may be unusable until the process ends.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/workload.h"

#define GPU_MODULE_FILE "warmwire-gpu.so"
#define GPU_MODULE_SYMBOL "warmwire_gpu"
#define GPU_MODULE_VERSION 2
#define GPU_TEST_PROGRAM "warmwire-gpu-test"

struct gpu_facts {
	char name[256], bus[32];
	char runtime[16], driver[16]; /* the CUDA versions of each */
	bool unified;                 /* it has no memory but the host's */
	bool direct;                  /* it lets a NIC at its memory */
	bool coherent;                /* its link to the CPU is not PCIe, as with Grace */
};

/* From NVML. */
struct gpu_condition {
	char driver[80];
	unsigned int clock_mhz, memory_clock_mhz; /* 0 if unknown */
	const char *throttled_by;                 /* NULL if by nothing, or unknown */
	int others;                               /* processes that are not ours; -1 if unknown */
};

enum gpu_memory {
	GPU_PINNED, /* the host's, which the GPU can reach */
	GPU_DEVICE, /* which the CPU cannot */
};

struct gpu_job {
	struct work work;
	unsigned int max_inflight;
	/* Messages follow each other without a gap. Their headers are no floats, and are zeroed. */
	size_t message_size, header_size;
};

struct gpu_progress {
	uint64_t copied; /* of all bytes that were fed, so many are no longer needed */
	uint64_t calls;  /* that have ended */
	uint64_t busy;   /* nanoseconds, in those */
	unsigned int inflight;
};

/* Gathers bytes into operands on the GPU, and makes a call on each. For one thread. */
struct gpu_engine;

struct gpu_module {
	unsigned int version;

	/* The PCI address of a GPU, which is not opened for that. False if there is none. */
	bool (*locate)(unsigned int index, char *bus, size_t size);
	/* Chooses the process's GPU, which all threads then use. */
	int (*open)(unsigned int index, struct gpu_facts *facts, struct error *error);
	/* False without NVML. */
	bool (*observe)(struct gpu_condition *condition);

	/* Sizes are multiples of 2 MiB. NULL on failure. */
	void *(*allocate)(enum gpu_memory kind, size_t size, struct error *error);
	void (*release)(enum gpu_memory kind, void *memory);
	/* Readies device memory for a NIC. Returns a dma-buf for it, or -1 if there is none. */
	int (*share)(void *memory, size_t size);
	/* Likewise, but a coherent GPU's is then reached over PCIe, and not through the CPU. */
	int (*share_by_pcie)(void *memory, size_t size);
	/* Between any two kinds of memory, and done when it returns. */
	int (*copy)(void *target, const void *source, size_t size, struct error *error);

	/* Makes one call, so that no later one pays for loading the library's kernels. */
	struct gpu_engine *(*engine_create)(const struct gpu_job *job, struct error *error);
	/* Waits for what is pending. */
	void (*engine_destroy)(struct gpu_engine *engine);
	/*
	 * These two never wait. feed returns how many bytes it took, 0 while no operand is free;
	 * they must stay as they are until they count as copied.
	 */
	ssize_t (*feed)(struct gpu_engine *engine, const void *data, size_t size,
			struct error *error);
	int (*poll)(struct gpu_engine *engine, struct gpu_progress *progress, struct error *error);
	/* How the library multiplies; NULL if the workload does not. */
	const char *(*math_mode)(const struct gpu_engine *engine);
};
