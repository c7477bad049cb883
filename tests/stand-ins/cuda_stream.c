/* The stand-in's streams, events and copies. One lock guards them all. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/stand-ins/cuda.h"

struct CUstream_st {
	pthread_t thread;
	pthread_cond_t stirred;
	struct task *first, *last; /* a task stays until it has ended */
	bool closing;
	struct CUstream_st *next;
};

struct CUevent_st {
	uint64_t recorded, reached; /* tickets */
	uint64_t time;
	bool timed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static struct CUstream_st *streams;
static uint64_t tickets;
static long calls;
static cudaError_t sticky;

static bool overlap(const char *a, size_t a_size, const char *b, size_t b_size)
{
	return a_size && b_size && a < b + b_size && b < a + a_size;
}

#define for_each_task(each)                                                                        \
	for (const struct CUstream_st *its = streams; its; its = its->next)                        \
		for (const struct task *(each) = its->first; (each); (each) = (each)->next)

void insist_on_idle(const void *pointer, size_t size)
{
	pthread_mutex_lock(&lock);
	for_each_task(task)
		if (overlap(pointer, size, task->source, task->read) ||
		    overlap(pointer, size, task->target, task->written))
			misuse("memory was freed while work on it was pending");
	pthread_mutex_unlock(&lock);
}

/*
 * What was queued earlier, on any stream, must not be using what this task changes, or the
 * reverse.
 */
static void check_order(const struct task *task)
{
	for_each_task(other) {
		if (other->ticket >= task->ticket)
			continue;
		if (overlap(task->target, task->written, other->source, other->read))
			misuse("an operand was overwritten before its call had ended");
		if (overlap(task->source, task->read, other->target, other->written))
			misuse("a call began before its operand was complete");
	}
}

static void *stream_main(void *argument)
{
	struct CUstream_st *stream = argument;
	bool checks = !option("idle", 0);

	pthread_mutex_lock(&lock);
	while (stream->first || !stream->closing) {
		struct task *task = stream->first;

		if (!task) {
			pthread_cond_wait(&stream->stirred, &lock);
			continue;
		}
		if (checks)
			check_order(task);
		pthread_mutex_unlock(&lock);
		task->run(task);
		pthread_mutex_lock(&lock);
		if (task->is_call && ++calls > option("fail_after", LONG_MAX))
			sticky = cudaErrorIllegalAddress;
		stream->first = task->next;
		free(task);
		pthread_cond_broadcast(&progress);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void log_call(const struct CUstream_st *stream)
{
	FILE *log = in_folder("calls") ? fopen(in_folder("calls"), "ae") : NULL;
	unsigned int pending = 0;

	if (!log)
		return;
	for (const struct task *task = stream->first; task; task = task->next)
		pending += task->is_call;
	fprintf(log, "%u\n", pending);
	fclose(log);
}

static cudaError_t add_task(cudaStream_t stream, struct task task)
{
	struct task *copy = must_calloc(1, sizeof(*copy));

	if (!stream)
		misuse("the default stream waits for all others");
	*copy = task;
	copy->ticket = ++tickets;
	*(stream->first ? &stream->last->next : &stream->first) = copy;
	stream->last = copy;
	if (task.is_call)
		log_call(stream);
	pthread_cond_signal(&stream->stirred);
	return sticky;
}

cudaError_t enqueue(cudaStream_t stream, struct task task)
{
	cudaError_t status;

	pthread_mutex_lock(&lock);
	status = add_task(stream, task);
	pthread_mutex_unlock(&lock);
	return status;
}

/* A GPU takes no CPU, so the thread does not stay on that of the pinned one that made it. */
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *made, unsigned int flags)
{
	struct CUstream_st *stream = *made = must_calloc(1, sizeof(*stream));
	cpu_set_t anywhere;

	pthread_cond_init(&stream->stirred, NULL);
	pthread_mutex_lock(&lock);
	stream->next = streams;
	streams = stream;
	pthread_mutex_unlock(&lock);
	pthread_create(&stream->thread, NULL, stream_main, stream);
	memset(&anywhere, 0xff, sizeof(anywhere));
	pthread_setaffinity_np(stream->thread, sizeof(anywhere), &anywhere);
	return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
	cudaError_t status;

	pthread_mutex_lock(&lock);
	while (stream != cudaStreamPerThread && stream->first)
		pthread_cond_wait(&progress, &lock);
	status = sticky;
	pthread_mutex_unlock(&lock);
	return status;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
	struct CUstream_st **link = &streams;

	pthread_mutex_lock(&lock);
	stream->closing = true;
	pthread_cond_signal(&stream->stirred);
	pthread_mutex_unlock(&lock);
	pthread_join(stream->thread, NULL);
	pthread_mutex_lock(&lock);
	while (*link != stream)
		link = &(*link)->next;
	*link = stream->next;
	pthread_mutex_unlock(&lock);
	free(stream);
	return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
	*event = must_calloc(1, sizeof(**event));
	(*event)->timed = !(flags & cudaEventDisableTiming);
	return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
	free(event);
	return cudaSuccess;
}

static void run_record(struct task *task)
{
	pthread_mutex_lock(&lock);
	task->event->reached = task->ticket;
	task->event->time = clock_now();
	pthread_mutex_unlock(&lock);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
	cudaError_t status;

	pthread_mutex_lock(&lock);
	status = add_task(stream, (struct task){ run_record, .event = event });
	event->recorded = tickets;
	pthread_mutex_unlock(&lock);
	return status;
}

/* It waits for the record that was the latest when it was queued. */
static void run_wait(struct task *task)
{
	pthread_mutex_lock(&lock);
	while (task->event->reached < task->digest)
		pthread_cond_wait(&progress, &lock);
	pthread_mutex_unlock(&lock);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
	return enqueue(stream,
		       (struct task){ run_wait, .event = event, .digest = event->recorded });
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
	cudaError_t status;

	pthread_mutex_lock(&lock);
	status = sticky ? sticky
			: (event->reached == event->recorded ? cudaSuccess : cudaErrorNotReady);
	pthread_mutex_unlock(&lock);
	return status;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
	if (!start->timed || !end->timed || cudaEventQuery(start) == cudaErrorNotReady ||
	    cudaEventQuery(end) == cudaErrorNotReady)
		misuse("these events have no time");
	*milliseconds = (float)(end->time - start->time) / (float)MILLISECOND;
	return cudaSuccess;
}

static uint64_t old_digest_of(const char *data, size_t size)
{
	uint64_t digest = 0;

	for (size_t at = 0; at < size; at += sizeof(digest)) {
		uint64_t word = 0;

		memcpy(&word, data + at, MIN(sizeof(word), size - at));
		digest = (digest ^ word) * UINT64_C(0x100000001b3);
	}
	return digest;
}

static void run_copy(struct task *task)
{
	bool on_device;
	const char *source = reach(task->source, task->written, &on_device);

	if (option("copy_us", 0))
		usleep((useconds_t)option("copy_us", 0));
	memcpy(reach(task->target, task->written, &on_device), source, task->written);
	if (old_digest_of(source, task->written) != task->digest)
		misuse("a buffer was used again before its copy had ended");
}

static cudaError_t copy_at_once(void *target, const void *source, size_t size)
{
	bool on_device;
	char *to = reach(target, size, &on_device), *from = reach(source, size, &on_device);

	memcpy(to ? to : target, from ? from : source, size);
	return cudaStreamSynchronize(cudaStreamPerThread);
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t size, enum cudaMemcpyKind kind,
			    cudaStream_t stream)
{
	struct task task = { run_copy, .target = target, .written = size, .source = source };
	bool on_device;
	const char *from = reach(source, size, &on_device);

	if (stream == cudaStreamPerThread)
		return copy_at_once(target, source, size);
	if (!from || !reach(target, size, &on_device))
		misuse("a copy of memory that is not pinned blocks");
	if (option("idle", 0))
		return cudaSuccess;
	task.digest = old_digest_of(from, size);
	return enqueue(stream, task);
}

static bool has_earlier_call(const struct task *task)
{
	for_each_task(other)
		if (other->is_call && other->ticket < task->ticket)
			return true;
	return false;
}

/* It may be a kernel, and then waits for the calls that fill the GPU. A copy has its own engine. */
static void run_clear(struct task *task)
{
	bool on_device;
	char *target = reach(task->target, task->written, &on_device);

	pthread_mutex_lock(&lock);
	while (has_earlier_call(task))
		pthread_cond_wait(&progress, &lock);
	pthread_mutex_unlock(&lock);
	for (size_t at = 0; at < task->written; at += task->pitch)
		memset(target + at, task->order, task->width);
}

cudaError_t cudaMemset2DAsync(void *target, size_t pitch, int value, size_t width, size_t height,
			      cudaStream_t stream)
{
	size_t extent = pitch * (height - 1) + width;
	bool on_device;

	if (!width || !height || width > pitch || !reach(target, extent, &on_device) || !on_device)
		misuse("that is no rectangle of device memory");
	if (option("idle", 0))
		return cudaSuccess;
	return enqueue(stream, (struct task){ run_clear, .target = target, .written = extent,
					      .pitch = pitch, .width = width, .order = value });
}

cudaError_t cudaMemsetAsync(void *target, int value, size_t size, cudaStream_t stream)
{
	return cudaMemset2DAsync(target, size, value, size, 1, stream);
}
