/* The stand-in's cuBLAS and cuFFT: the plainest arithmetic that gives the same results. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/stand-ins/cuda.h"

#define OPERANDS_KEPT 6
#define MOST_PLANS 256

struct cublasContext {
	cudaStream_t stream;
};

static struct plan {
	cudaStream_t stream;
	int length, batch;
} plans[MOST_PLANS];

static void *on_device(const void *pointer, size_t size)
{
	bool is_there;
	void *inside = reach(pointer, size, &is_there);

	if (!is_there || (uintptr_t)pointer % 16)
		misuse("an operand is not aligned device memory");
	return inside;
}

static float from_half(uint16_t half)
{
	int exponent = half >> 10 & 31;
	float size = ldexpf((float)((half & 1023) | (exponent ? 1024 : 0)), MAX(exponent, 1) - 25);

	return exponent == 31 ? NAN : (half >> 15 ? -size : size);
}

static double *widen(const void *pointer, size_t size, bool half)
{
	const void *inside = on_device(pointer, size);
	size_t count = size / (half ? 2 : 4);
	double *values = must_calloc(count, sizeof(*values));

	for (size_t i = 0; i < count; i++) {
		values[i] = half ? from_half(((const uint16_t *)inside)[i])
				 : ((const float *)inside)[i];
		if (!isfinite(values[i]))
			misuse("an operand holds a number that is not finite");
	}
	return values;
}

static void multiply(const struct task *task, const double *left, float *result)
{
	auto_free double *right = widen(task->weights, task->read, task->half);
	size_t order = (size_t)task->order;

	for (size_t column = 0; column < order; column++) {
		for (size_t row = 0; row < order; row++) {
			double sum = 0;

			for (size_t k = 0; k < order; k++)
				sum += left[row + k * order] * right[k + column * order];
			result[row + column * order] = (float)sum;
		}
	}
}

static void transform(const struct task *task, const double complex *signal, float complex *result)
{
	size_t length = (size_t)task->order;
	auto_free double complex *roots = must_calloc(length, sizeof(*roots));

	for (size_t k = 0; k < length; k++)
		roots[k] = cexp(-2 * M_PI * I * (double)k / (double)length);
	for (size_t i = 0; i < length * (size_t)task->batch; i++) {
		double complex sum = 0;

		for (size_t k = 0; k < length; k++)
			sum += signal[i - i % length + k] * roots[k * (i % length) % length];
		result[i] = (float complex)sum;
	}
}

static void keep_operand(const struct task *task)
{
	static int kept;
	int number = __atomic_fetch_add(&kept, 1, __ATOMIC_RELAXED);
	const char *path = number < OPERANDS_KEPT ? in_folder("operand%d", number) : NULL;
	FILE *file = path ? fopen(path, "we") : NULL;

	if (!file)
		return;
	fwrite(on_device(task->source, task->read), 1, task->read, file);
	fclose(file);
}

static void compute(const struct task *task)
{
	auto_free double *operand = widen(task->source, task->read, task->half);
	float *result = on_device(task->target, task->written);

	keep_operand(task);
	if (task->weights)
		multiply(task, operand, result);
	else
		transform(task, (const double complex *)operand, (float complex *)result);
	for (size_t i = 0; i < task->written / sizeof(*result) && option("wrong", 0); i++)
		result[i] *= 1.001F;
}

static void run_call(struct task *task)
{
	struct timespec end =
		clock_timespec(clock_now() + (uint64_t)option("call_us", 0) * MICROSECOND);

	prctl(PR_SET_TIMERSLACK, 1);
	if (!option("idle", 0))
		compute(task);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
	while (in_folder("gate") && !access(in_folder("gate"), F_OK))
		usleep(1000);
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
	*handle = must_calloc(1, sizeof(**handle));
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
	free(handle);
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
	handle->stream = stream;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode)
{
	*mode = CUBLAS_DEFAULT_MATH;
	return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status)
{
	return "the function failed to launch on the GPU";
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
			    cublasOperation_t transb, int m, int n, int k, const void *alpha,
			    const void *A, cudaDataType Atype, int lda, const void *B,
			    cudaDataType Btype, int ldb, const void *beta, void *C,
			    cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
			    cublasGemmAlgo_t algo)
{
	size_t elements = (size_t)m * (size_t)m;
	bool half = Atype == CUDA_R_16F;

	if (transa != CUBLAS_OP_N || transb != CUBLAS_OP_N || n != m || k != m || lda != m ||
	    ldb != m || ldc != m || *(const float *)alpha != 1 || *(const float *)beta != 0 ||
	    Btype != Atype || Ctype != CUDA_R_32F || computeType != CUBLAS_COMPUTE_32F)
		misuse("the stand-in knows only plain square products");
	return enqueue(handle->stream,
		       (struct task){ run_call, A, C, elements * (half ? 2 : 4), elements * 4, B, m,
				      .is_call = true, .half = half })
		       ? CUBLAS_STATUS_EXECUTION_FAILED
		       : CUBLAS_STATUS_SUCCESS;
}

cufftResult cufftPlan1d(cufftHandle *plan, int nx, cufftType type, int batch)
{
	static unsigned int made;

	*plan = (int)(__atomic_fetch_add(&made, 1, __ATOMIC_RELAXED) % MOST_PLANS);
	plans[*plan] = (struct plan){ NULL, nx, batch };
	return type == CUFFT_C2C ? CUFFT_SUCCESS : CUFFT_INVALID_TYPE;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream)
{
	plans[plan].stream = stream;
	return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan)
{
	plans[plan] = (struct plan){ 0 };
	return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *idata, cufftComplex *odata, int direction)
{
	size_t size = (size_t)plans[plan].length * (size_t)plans[plan].batch * sizeof(*idata);

	if (direction != CUFFT_FORWARD)
		misuse("the stand-in knows only forward transforms");
	return enqueue(plans[plan].stream,
		       (struct task){ run_call, (char *)idata, (char *)odata, size, size, NULL,
				      plans[plan].length, plans[plan].batch, .is_call = true })
		       ? CUFFT_EXEC_FAILED
		       : CUFFT_SUCCESS;
}
