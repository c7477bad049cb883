/* The workloads: a product with a fixed matrix by cuBLAS, or a batch of transforms by cuFFT. */
#include "gpu/internal.h"

static int blas_check(cublasStatus_t status, const char *doing, struct error *error)
{
	if (status == CUBLAS_STATUS_SUCCESS)
		return 0;
	return error_set(error, EIO, "cannot %s: %s", doing,
			 status == CUBLAS_STATUS_ALLOC_FAILED ? "too little GPU memory"
							      : cublasGetStatusString(status));
}

static int fft_check(cufftResult status, const char *doing, struct error *error)
{
	if (status == CUFFT_SUCCESS)
		return 0;
	if (status == CUFFT_ALLOC_FAILED)
		return error_set(error, ENOMEM, "cannot %s: too little GPU memory", doing);
	return error_set(error, EIO, "cannot %s: cuFFT error %d", doing, status);
}

size_t compute_result_bytes(struct work work)
{
	return work.workload == WORKLOAD_FFT ? work_operand_bytes(work)
					     : work.order * work.order * sizeof(float);
}

/* Only for 0 and powers of two, as the weights are. */
static uint16_t to_half(float value)
{
	return value == 0 ? 0 : (uint16_t)((value < 0) << 15 | (ilogbf(value) + 15) << 10);
}

static int load_weights(struct compute *compute, struct error *error)
{
	uint64_t order = compute->work.order;
	size_t size = work_operand_bytes(compute->work);
	auto_free void *weights = must_calloc(1, size);

	for (uint64_t i = 0; i < order * order; i++) {
		float weight = compute_weight(i % order, i / order);

		if (compute->work.workload == WORKLOAD_GEMM_FP16)
			((uint16_t *)weights)[i] = to_half(weight);
		else
			((float *)weights)[i] = weight;
	}
	compute->weights = device_allocate(GPU_DEVICE, size, error);
	return compute->weights ? device_copy(compute->weights, weights, size, error) : -ENOMEM;
}

static int open_gemm(struct compute *compute, cudaStream_t stream, struct error *error)
{
	if (load_weights(compute, error) < 0 ||
	    blas_check(cublasCreate(&compute->blas), "start cuBLAS", error) < 0)
		return -EIO;
	return blas_check(cublasSetStream(compute->blas, stream), "start cuBLAS", error);
}

static int open_fft(struct compute *compute, cudaStream_t stream, struct error *error)
{
	if (fft_check(cufftPlan1d(&compute->plan, (int)compute->work.order, CUFFT_C2C,
				  (int)work_batch(compute->work)),
		      "plan the transform", error) < 0)
		return -EIO;
	compute->planned = true;
	return fft_check(cufftSetStream(compute->plan, stream), "plan the transform", error);
}

int compute_open(struct compute *compute, struct work work, cudaStream_t stream,
		 struct error *error)
{
	compute->work = work;
	compute->result = device_allocate(GPU_DEVICE, compute_result_bytes(work), error);
	if (!compute->result)
		return -ENOMEM;
	return (work.workload == WORKLOAD_FFT ? open_fft : open_gemm)(compute, stream, error);
}

void compute_close(struct compute *compute)
{
	if (compute->blas)
		cublasDestroy(compute->blas);
	if (compute->planned)
		cufftDestroy(compute->plan);
	device_release(GPU_DEVICE, compute->weights);
	device_release(GPU_DEVICE, compute->result);
}

int compute_launch(struct compute *compute, void *operand, struct error *error)
{
	static const float one = 1, zero = 0;
	cudaDataType type = compute->work.workload == WORKLOAD_GEMM_FP16 ? CUDA_R_16F : CUDA_R_32F;
	int order = (int)compute->work.order;

	if (compute->planned)
		return fft_check(
			cufftExecC2C(compute->plan, operand, compute->result, CUFFT_FORWARD),
			"transform", error);
	return blas_check(cublasGemmEx(compute->blas, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order,
				       &one, operand, type, order, compute->weights, type, order,
				       &zero, compute->result, CUDA_R_32F, order,
				       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
			  "multiply", error);
}

/* By default FP32 is what it says. With TF32 the same call is many times as fast, and coarser. */
const char *compute_math_mode(const struct compute *compute)
{
	cublasMath_t mode;

	if (!compute->blas || cublasGetMathMode(compute->blas, &mode) != CUBLAS_STATUS_SUCCESS)
		return NULL;
	if (mode == CUBLAS_DEFAULT_MATH)
		return "default";
	return mode == CUBLAS_TF32_TENSOR_OP_MATH ? "tf32" : "other";
}
