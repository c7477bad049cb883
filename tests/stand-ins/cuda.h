/*
 * A stand-in for the CUDA runtime, cuBLAS, cuFFT, NVML and two calls of the driver, in one library.
 * Each stream is a thread that really copies and computes. It aborts on misuse that a GPU would
 * punish with wrong results, or by blocking. CUDA_STAND_IN holds its options, as "name=value ...":
 *
 *   gpus (1), memory_mb (4096), unified, direct, coherent   what there is
 *   first_bus (0x80)   on which GPU 0 is; the others follow
 *   no_uvm        /dev/nvidia-uvm is missing, and cannot be made
 *   expect_gpu (0)   the one that every thread must have chosen; with -1, the process's first
 *   peermem       a NIC, and so also the CPU, can reach device memory
 *   copy_us, call_us   the least that each takes
 *   idle          nothing is copied, computed or checked: calls only sleep
 *   fail_after    so many calls succeed, and then the error is sticky
 *   wrong         results are off by a little
 *   others, throttle   what NVML reports
 *   early_535     NVML's _v3 call has longer entries, as in the first R535 drivers
 *   folder        "calls" there gets a line for each call, "operandN" the first few operands,
 *                 "pinned" the NUMA policy of each cudaHostAlloc(), and while "gate" exists no call
 *                 ends
 */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cufft.h>

#include "common/util.h"

long option(const char *name, long otherwise);

/* NULL without the option. Lives until the thread's next call. */
const char *in_folder(const char *format, ...) printf_like(1, 2);

_Noreturn void misuse(const char *format, ...) printf_like(1, 2);

/* Where the stand-in can reach a range that lies in one allocation; NULL if it starts in none. */
char *reach(const void *pointer, size_t size, bool *on_device);

struct task {
	void (*run)(struct task *task);
	const char *source; /* as the caller knows them */
	char *target;
	size_t read, written;
	const void *weights;
	int order, batch;
	size_t pitch, width;
	bool is_call, half;
	uint64_t digest; /* of the source, when the task was queued */
	struct CUevent_st *event;
	uint64_t ticket;
	struct task *next;
};

/* Returns the sticky error, if there is one. */
cudaError_t enqueue(cudaStream_t stream, struct task task);

/* Aborts if a task that has yet to end uses the range. */
void insist_on_idle(const void *pointer, size_t size);
