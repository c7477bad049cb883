/*
 * warmwire-gpu-test [GPU [GEMM_DIM [FFT_LEN]]]: feeds each workload as a receiver would, checks its
 * result against plain arithmetic on the CPU, and prints its rate. Each line starts "ok" or
 * "failed".
 */
#include <complex.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "gpu/internal.h"

#define INFLIGHT 8
#define SAMPLES 256
#define TIMED (500 * MILLISECOND)
#define PATIENCE MINUTE

/* Of the sum of the terms' sizes. FP32 stays well within it. */
#define TOLERANCE 1e-5

static const char *const names[] = { WORKLOAD_NAMES };

static uint64_t draw(uint64_t below)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (state >> 33) % below;
}

/* Numbers from 1/8 to 2 of either sign, with every bit of the fraction in use. */
static void fill(void *operand, struct work work)
{
	size_t size = work_operand_bytes(work);

	for (size_t i = 0; i < size / 2 && work.workload == WORKLOAD_GEMM_FP16; i++)
		((uint16_t *)operand)[i] =
			(uint16_t)(draw(2) << 15 | (12 + draw(4)) << 10 | draw(1024));
	for (size_t i = 0; i < size / 4 && work.workload != WORKLOAD_GEMM_FP16; i++)
		((float *)operand)[i] =
			ldexpf((draw(2) ? 1.0F : -1.0F) * (float)((1 << 23) + draw(1 << 23)),
			       -23 - (int)draw(4));
}

static double element(const void *operand, struct work work, size_t index)
{
	uint16_t half;

	if (work.workload != WORKLOAD_GEMM_FP16)
		return ((const float *)operand)[index];
	half = ((const uint16_t *)operand)[index];
	return ldexp((half >> 15 ? -1 : 1) * (1024 + (half & 1023)), (half >> 10 & 31) - 25);
}

static double product_error(const void *operand, const float *result, struct work work)
{
	uint64_t order = work.order, row = draw(order), column = draw(order);
	double sum = 0, size = 0;

	for (uint64_t k = 0; k < order; k++) {
		double term = element(operand, work, row + k * order) * compute_weight(k, column);

		sum += term;
		size += fabs(term);
	}
	return fabs(result[row + column * order] - sum) / size;
}

static double transform_error(const void *operand, const float *result, struct work work)
{
	uint64_t length = work.order, start = draw(work_batch(work)) * length, bin = draw(length);
	const float complex *signal = (const float complex *)operand + start;
	double complex sum = 0;
	double size = 0;

	for (uint64_t k = 0; k < length; k++) {
		sum += signal[k] *
		       cexp(-2 * M_PI * I * (double)(k * bin % length) / (double)length);
		size += cabsf(signal[k]);
	}
	return cabs(((const float complex *)result)[start + bin] - sum) / size;
}

/* Feeds one operand, in pieces that do not divide it, until @calls have ended. */
static int pump(struct gpu_engine *engine, const char *operand, size_t size, uint64_t calls,
		struct gpu_progress *progress, struct error *error)
{
	uint64_t deadline = clock_now() + PATIENCE;

	for (size_t fed = 0; fed < size || progress->calls < calls;) {
		ssize_t taken = fed < size ? engine_feed(engine, operand + fed,
							 MIN(size - fed, MIB + 4), error)
					   : 0;

		if (taken < 0 || engine_poll(engine, progress, error) < 0)
			return -EIO;
		if (clock_now() > deadline)
			return error_set(error, ETIMEDOUT, "the GPU does not finish");
		fed += (size_t)taken;
	}
	return 0;
}

static int check(struct gpu_engine *engine, const char *operand, struct work work, double *worst,
		 struct error *error)
{
	auto_free float *result = must_calloc(1, compute_result_bytes(work));
	struct gpu_progress progress = { 0 };

	if (pump(engine, operand, work_operand_bytes(work), 1, &progress, error) < 0 ||
	    device_copy(result, engine_result(engine), compute_result_bytes(work), error) < 0)
		return -EIO;
	for (int i = 0; i < SAMPLES; i++) {
		double off = (work.workload == WORKLOAD_FFT ? transform_error
							    : product_error)(operand, result, work);

		if (!(off <= TOLERANCE))
			return error_set(error, EDOM, "the result is off by %.2g from the CPU's",
					 off);
		*worst = fmax(*worst, off);
	}
	return 0;
}

static int exercise(struct gpu_engine *engine, const char *operand, struct work work,
		    struct error *error)
{
	struct gpu_progress first = { 0 }, last = { 0 };
	double worst = 0, calls, seconds;
	uint64_t began, fed = 1;

	if (check(engine, operand, work, &worst, error) < 0 ||
	    engine_poll(engine, &first, error) < 0)
		return -EIO;
	for (began = clock_now(); clock_now() - began < TIMED; fed++)
		if (pump(engine, operand, work_operand_bytes(work), 0, &last, error) < 0)
			return -EIO;
	if (pump(engine, NULL, 0, fed, &last, error) < 0)
		return -EIO;
	seconds = clock_seconds(clock_now() - began);
	calls = (double)(last.calls - first.calls);
	printf("ok %s %ju: within %.1e of the CPU; %.4g calls/s, %.4g Gbit/s from the host; "
	       "%.4g GFLOP/s while busy\n",
	       names[work.workload], (uintmax_t)work.order, worst, calls / seconds,
	       calls * (double)work_operand_bytes(work) * 8e-9 / seconds,
	       calls * work_operations(work) / (double)(last.busy - first.busy));
	return 0;
}

static bool passes(struct work work)
{
	struct error error;
	char *operand = device_allocate(GPU_PINNED, work_operand_bytes(work), &error);
	struct gpu_engine *engine =
		operand ? engine_create(&(struct gpu_job){ work, INFLIGHT, 0, 0 }, &error) : NULL;
	bool passed = false;

	if (engine) {
		fill(operand, work);
		passed = !exercise(engine, operand, work, &error);
		engine_destroy(engine);
	}
	if (!passed)
		printf("failed %s %ju: %s\n", names[work.workload], (uintmax_t)work.order,
		       error.message);
	device_release(GPU_PINNED, operand);
	return passed;
}

static bool read_arguments(int argc, char **argv, uint64_t *values)
{
	static const uint64_t least[] = { 0, 16, 16 }, most[] = { 255, 16384, 16 * MIB };

	for (int i = 0; i < argc - 1; i++) {
		char *end;

		if (i == ARRAY_SIZE(most))
			return false;
		values[i] = strtoull(argv[i + 1], &end, 10);
		if (*end || end == argv[i + 1] || values[i] < least[i] || values[i] > most[i])
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	uint64_t values[] = { 0, 1024, 1024 };
	struct gpu_facts facts = { 0 };
	struct error error;
	bool passed = true;

	if (!read_arguments(argc, argv, values)) {
		fputs("Usage: " GPU_TEST_PROGRAM " [GPU [GEMM_DIM [FFT_LEN]]]\n", stderr);
		return 2;
	}
	if (warmwire_gpu.open((unsigned int)values[0], &facts, &error) < 0) {
		printf("failed %s\n", error.message);
		return EXIT_FAILURE;
	}
	printf("ok GPU %ju is %s; CUDA %s, on a driver for %s; %s\n", (uintmax_t)values[0],
	       facts.name, facts.runtime, facts.driver,
	       facts.unified ? "unified memory"
			     : (facts.direct ? "GPUDirect RDMA" : "no GPUDirect RDMA"));
	for (enum workload workload = WORKLOAD_GEMM; workload < WORKLOAD_COUNT; workload++)
		passed &=
			passes((struct work){ workload, values[workload == WORKLOAD_FFT ? 2 : 1] });
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
