/* What one call of a GPU workload takes in and does. The size of a message has no part in it. */
#pragma once

#include <math.h>

#include "common/util.h"

enum workload { WORKLOAD_NONE, WORKLOAD_GEMM, WORKLOAD_GEMM_FP16, WORKLOAD_FFT, WORKLOAD_COUNT };

#define WORKLOAD_NAMES "none", "gemm", "gemm_fp16", "fft"

/* A call transforms so many signals, or as many as this many points make. */
#define FFT_BATCH 256
#define FFT_MOST_POINTS (8 * MIB)

struct work {
	enum workload workload;
	uint64_t order; /* the side of the matrices, or the length of a signal */
};

static inline uint64_t work_batch(struct work work)
{
	return clamp_u64(FFT_MOST_POINTS / work.order, 1, FFT_BATCH);
}

static inline size_t work_operand_bytes(struct work work)
{
	if (work.workload == WORKLOAD_FFT)
		return work_batch(work) * work.order * 2 * sizeof(float);
	return work.order * work.order * (work.workload == WORKLOAD_GEMM_FP16 ? 2 : sizeof(float));
}

/* By the usual conventions: 2n^3 for a product, and 5n log2(n) for a complex transform. */
static inline double work_operations(struct work work)
{
	double order = (double)work.order;

	if (work.workload == WORKLOAD_FFT)
		return (double)work_batch(work) * 5 * order * log2(order);
	return work.workload == WORKLOAD_NONE ? 0 : 2 * order * order * order;
}
