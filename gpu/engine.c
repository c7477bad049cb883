/*
 * Copies and calls have a stream each. So a buffer comes back as soon as it has been copied,
 * however many calls are waiting, and the next operand fills while the last is being worked on.
 */
#include "gpu/internal.h"

#define COPIES 256

/* Without a workload, received bytes still have to land somewhere. */
#define IDLE_OPERAND (4 * MIB)

/* As cudaMalloc() would align each by itself. The libraries' fast kernels depend on it. */
#define OPERAND_ALIGNMENT 256

struct gpu_engine {
	struct gpu_job job;
	size_t operand_size, stride;
	char *operands;
	cudaStream_t copying, computing;
	struct compute compute;
	cudaEvent_t filled;

	uint64_t fed, launched;
	uint64_t copies_begun, copies_ended;
	struct gpu_progress progress;
	struct {
		cudaEvent_t event;
		uint64_t end;
	} copy[COPIES];
	struct call {
		cudaEvent_t began, ended;
	} call[];
};

static bool computes(const struct gpu_engine *engine)
{
	return engine->job.work.workload != WORKLOAD_NONE;
}

static char *open_operand(const struct gpu_engine *engine)
{
	return engine->operands + engine->launched % engine->job.max_inflight * engine->stride;
}

static cudaError_t create_streams_and_events(struct gpu_engine *engine)
{
	cudaError_t status = cudaStreamCreateWithFlags(&engine->copying, cudaStreamNonBlocking);

	if (!status)
		status = cudaStreamCreateWithFlags(&engine->computing, cudaStreamNonBlocking);
	if (!status)
		status = cudaEventCreateWithFlags(&engine->filled, cudaEventDisableTiming);
	for (size_t i = 0; i < COPIES && !status; i++)
		status = cudaEventCreateWithFlags(&engine->copy[i].event, cudaEventDisableTiming);
	for (size_t i = 0; i < engine->job.max_inflight && !status; i++) {
		status = cudaEventCreateWithFlags(&engine->call[i].began, cudaEventDefault);
		if (!status)
			status = cudaEventCreateWithFlags(&engine->call[i].ended, cudaEventDefault);
	}
	return status;
}

static int warm_up(struct gpu_engine *engine, struct error *error)
{
	if (compute_open(&engine->compute, engine->job.work, engine->computing, error) < 0 ||
	    cuda_check(
		    cudaMemsetAsync(engine->operands, 0, engine->operand_size, engine->computing),
		    "clear an operand", error) < 0 ||
	    compute_launch(&engine->compute, engine->operands, error) < 0)
		return -EIO;
	return cuda_check(cudaStreamSynchronize(engine->computing), "make a first call", error);
}

static int engine_open(struct gpu_engine *engine, struct error *error)
{
	engine->operands =
		device_allocate(GPU_DEVICE, engine->job.max_inflight * engine->stride, error);
	if (!engine->operands) {
		error_prefix(error, "for max_inflight = %u operands: ", engine->job.max_inflight);
		return -ENOMEM;
	}
	if (cuda_check(create_streams_and_events(engine), "create streams and events", error) < 0)
		return -EIO;
	return computes(engine) ? warm_up(engine, error) : 0;
}

struct gpu_engine *engine_create(const struct gpu_job *job, struct error *error)
{
	struct gpu_engine *engine =
		must_calloc(1, sizeof(*engine) + job->max_inflight * sizeof(struct call));

	engine->job = *job;
	if (!computes(engine))
		engine->job.max_inflight = 1;
	engine->operand_size = computes(engine) ? work_operand_bytes(job->work) : IDLE_OPERAND;
	engine->stride = roundup(engine->operand_size, OPERAND_ALIGNMENT);
	if (!engine_open(engine, error))
		return engine;
	engine_destroy(engine);
	return NULL;
}

static void destroy_event(cudaEvent_t event)
{
	if (event)
		cudaEventDestroy(event);
}

void engine_destroy(struct gpu_engine *engine)
{
	cudaStream_t streams[] = { engine->copying, engine->computing };

	for (size_t i = 0; i < ARRAY_SIZE(streams) && streams[i]; i++)
		cudaStreamSynchronize(streams[i]);
	compute_close(&engine->compute);
	destroy_event(engine->filled);
	for (size_t i = 0; i < COPIES; i++)
		destroy_event(engine->copy[i].event);
	for (size_t i = 0; i < engine->job.max_inflight; i++) {
		destroy_event(engine->call[i].began);
		destroy_event(engine->call[i].ended);
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams) && streams[i]; i++)
		cudaStreamDestroy(streams[i]);
	device_release(GPU_DEVICE, engine->operands);
	free(engine);
}

/*
 * The operand may begin, and may end, within a header. All between is one call. A memset may be a
 * kernel that waits for earlier calls, so on the copies' stream it would hold up the next operands.
 */
static cudaError_t zero_headers(const struct gpu_engine *engine, char *operand)
{
	size_t period = engine->job.message_size, header = engine->job.header_size;
	size_t size = engine->operand_size, into = (engine->fed - size) % period;
	size_t first = into ? period - into : 0;
	size_t whole = first + header <= size ? (size - first - header) / period + 1 : 0;
	size_t last = first + whole * period;
	cudaError_t status = cudaSuccess;

	if (into && into < header)
		status = cudaMemsetAsync(operand, 0, MIN(header - into, size), engine->computing);
	if (!status && whole)
		status = cudaMemset2DAsync(operand + first, period, 0, header, whole,
					   engine->computing);
	if (!status && last < size)
		status = cudaMemsetAsync(operand + last, 0, size - last, engine->computing);
	return status;
}

static int launch(struct gpu_engine *engine, struct error *error)
{
	struct call *call = &engine->call[engine->launched % engine->job.max_inflight];
	char *operand = open_operand(engine);
	cudaError_t status = cudaEventRecord(engine->filled, engine->copying);

	if (!status)
		status = cudaStreamWaitEvent(engine->computing, engine->filled, 0);
	if (!status && engine->job.header_size)
		status = zero_headers(engine, operand);
	if (!status)
		status = cudaEventRecord(call->began, engine->computing);
	if (cuda_check(status, "hand an operand over", error) < 0 ||
	    compute_launch(&engine->compute, operand, error) < 0)
		return -EIO;
	engine->launched++;
	return cuda_check(cudaEventRecord(call->ended, engine->computing), "time a call", error);
}

ssize_t engine_feed(struct gpu_engine *engine, const void *data, size_t size, struct error *error)
{
	size_t filled = engine->fed % engine->operand_size;
	size_t taken = MIN(size, engine->operand_size - filled),
	       slot = engine->copies_begun % COPIES;
	cudaError_t status;

	if (engine->launched - engine->progress.calls == engine->job.max_inflight ||
	    engine->copies_begun - engine->copies_ended == COPIES)
		return 0;
	status = cudaMemcpyAsync(open_operand(engine) + filled, data, taken, cudaMemcpyDefault,
				 engine->copying);
	if (!status)
		status = cudaEventRecord(engine->copy[slot].event, engine->copying);
	if (cuda_check(status, "copy to the GPU", error) < 0)
		return -EIO;
	engine->copy[slot].end = engine->fed += taken;
	engine->copies_begun++;
	if (filled + taken == engine->operand_size && computes(engine) && launch(engine, error) < 0)
		return -EIO;
	return (ssize_t)taken;
}

static cudaError_t collect_copies(struct gpu_engine *engine)
{
	for (; engine->copies_ended < engine->copies_begun; engine->copies_ended++) {
		cudaError_t status =
			cudaEventQuery(engine->copy[engine->copies_ended % COPIES].event);

		if (status)
			return status;
		engine->progress.copied = engine->copy[engine->copies_ended % COPIES].end;
	}
	return cudaSuccess;
}

static cudaError_t collect_calls(struct gpu_engine *engine)
{
	for (; engine->progress.calls < engine->launched; engine->progress.calls++) {
		const struct call *call =
			&engine->call[engine->progress.calls % engine->job.max_inflight];
		cudaError_t status = cudaEventQuery(call->ended);
		float milliseconds = 0;

		if (!status)
			status = cudaEventElapsedTime(&milliseconds, call->began, call->ended);
		if (status)
			return status;
		engine->progress.busy += (uint64_t)(1e6 * milliseconds);
	}
	return cudaSuccess;
}

int engine_poll(struct gpu_engine *engine, struct gpu_progress *progress, struct error *error)
{
	cudaError_t status = collect_copies(engine);

	if (!status || status == cudaErrorNotReady)
		status = collect_calls(engine);
	engine->progress.inflight = (unsigned int)(engine->launched - engine->progress.calls);
	*progress = engine->progress;
	return status == cudaErrorNotReady ? 0 : cuda_check(status, "finish the GPU's work", error);
}

const char *engine_math_mode(const struct gpu_engine *engine)
{
	return compute_math_mode(&engine->compute);
}

const void *engine_result(const struct gpu_engine *engine)
{
	return engine->compute.result;
}
