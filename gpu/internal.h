/* What the parts of the GPU module share, among themselves and with the self-test. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cufft.h>

#include "gpu/gpu.h"

extern const struct gpu_module warmwire_gpu;

/* device.c */

/* 0 for success. Otherwise sets "cannot @doing: ..." and returns a negative errno. */
int cuda_check(cudaError_t status, const char *doing, struct error *error);

/*
 * The choice of GPU is each thread's own, so every entry that may be a thread's first calls
 * this.
 */
int device_enter(struct error *error);
void *device_allocate(enum gpu_memory kind, size_t size, struct error *error);
void device_release(enum gpu_memory kind, void *memory);
int device_copy(void *target, const void *source, size_t size, struct error *error);

/* nvml.c */
void nvml_open(const char *bus);
bool nvml_observe(struct gpu_condition *condition);

/* compute.c: a workload's library, on one stream. Starts zeroed. */
struct compute {
	struct work work;
	cublasHandle_t blas;
	cufftHandle plan;
	bool planned;
	void *weights, *result;
};

/* A product is operand x weights, by columns, and in FP32 whatever the operands are. */
static inline float compute_weight(uint64_t row, uint64_t column)
{
	return (float)((int)((row * 3 + column * 7) % 5) - 2) / 4;
}

int compute_open(struct compute *compute, struct work work, cudaStream_t stream,
		 struct error *error);
void compute_close(struct compute *compute);
int compute_launch(struct compute *compute, void *operand, struct error *error);
size_t compute_result_bytes(struct work work);
const char *compute_math_mode(const struct compute *compute);

/* engine.c: these fit struct gpu_module. */
struct gpu_engine *engine_create(const struct gpu_job *job, struct error *error);
void engine_destroy(struct gpu_engine *engine);
ssize_t engine_feed(struct gpu_engine *engine, const void *data, size_t size, struct error *error);
int engine_poll(struct gpu_engine *engine, struct gpu_progress *progress, struct error *error);
const char *engine_math_mode(const struct gpu_engine *engine);

/* In device memory: what the last call gave. */
const void *engine_result(const struct gpu_engine *engine);
