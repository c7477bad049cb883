#include "transports/feeder.h"

#include "common/clock.h"

#define LONG_SPAN (32 * KIB)
#define RING_SIZE (2 * MIB)
#define WORTH_A_COPY (256 * KIB)
#define QUEUE_SIZE (2 * MAX_SPANS)

/* A call that ends is only to be counted. A copy that does frees a buffer. */
#define LOOK_FOR_COPIES (100 * MICROSECOND)
#define LOOK_FOR_CALLS MILLISECOND

/* Positions count the bytes of all spans, and so are the engine's too. */
struct feeder {
	struct lane *lane;
	const struct gpu_module *gpu;
	struct gpu_engine *engine;
	bool synchronous;
	struct pool ring;              /* holds position p at p % RING_SIZE */
	uint64_t fed, gathered, added; /* to the engine; to it or the ring; to the queue */
	struct gpu_progress progress;

	uint64_t oldest, next, end; /* in the queue: still held; not wholly gathered; free */
	struct entry {
		struct span span;
		uint64_t end;
		uint64_t lent_until; /* the engine copies from the span itself up to here */
	} queue[QUEUE_SIZE];
};

struct feeder *feeder_create(struct lane *lane, struct error *error)
{
	const struct settings *settings = &lane->run->settings;
	const struct gpu_job job = { settings_work(settings), (unsigned int)settings->max_inflight,
				     settings->size, HEADER_SIZE };
	struct feeder *feeder = must_calloc(1, sizeof(*feeder));

	feeder->lane = lane;
	feeder->gpu = accelerator.module;
	feeder->synchronous = settings->workload && settings->max_inflight == 1;
	if (!pool_init(&feeder->ring, 1, RING_SIZE, POOL_PINNED, error))
		feeder->engine = feeder->gpu->engine_create(&job, error);
	if (feeder->engine)
		return feeder;
	feeder_destroy(feeder);
	return NULL;
}

static struct entry *entry_at(struct feeder *feeder, uint64_t index)
{
	return &feeder->queue[index % QUEUE_SIZE];
}

static void release_oldest(struct feeder *feeder)
{
	feeder->lane->run->ops->release(feeder->lane, &entry_at(feeder, feeder->oldest++)->span);
}

void feeder_destroy(struct feeder *feeder)
{
	if (!feeder)
		return;
	if (feeder->engine)
		feeder->gpu->engine_destroy(feeder->engine);
	while (feeder->oldest < feeder->end)
		release_oldest(feeder);
	pool_free(&feeder->ring);
	free(feeder);
}

bool feeder_has_room(const struct feeder *feeder)
{
	return feeder->end - feeder->oldest <= QUEUE_SIZE - MAX_SPANS &&
	       !(feeder->synchronous && feeder->progress.inflight);
}

void feeder_add(struct feeder *feeder, const struct span *span)
{
	feeder->added += span->bytes;
	*entry_at(feeder, feeder->end++) = (struct entry){ *span, .end = feeder->added };
}

static bool is_copied_in_place(const struct feeder *feeder, const struct span *span)
{
	return span->bytes >= LONG_SPAN || way_is_direct(feeder->lane->run->way);
}

static ssize_t feed(struct feeder *feeder, const char *data, size_t size, struct error *error)
{
	ssize_t taken = feeder->gpu->feed(feeder->engine, data, size, error);

	feeder->fed += (size_t)MAX(taken, 0);
	return taken;
}

static int flush_ring(struct feeder *feeder, struct error *error)
{
	ssize_t taken = 1;

	while (feeder->fed < feeder->gathered && taken > 0) {
		size_t start = feeder->fed % RING_SIZE;

		taken = feed(feeder, feeder->ring.buffers->data + start,
			     MIN(feeder->gathered - feeder->fed, RING_SIZE - start), error);
	}
	return (int)MIN(taken, 0);
}

static size_t put_in_ring(struct feeder *feeder, const char *data, size_t size)
{
	size_t start = feeder->gathered % RING_SIZE;
	uint64_t held = feeder->gathered - feeder->progress.copied;

	size = MIN(size, RING_SIZE - MIN(MAX(held, start), RING_SIZE));
	memcpy(feeder->ring.buffers->data + start, data, size);
	return size;
}

/* Each short span holds a whole buffer, so those that queue up would soon starve the transport. */
static bool short_span_waits(struct feeder *feeder)
{
	return !is_copied_in_place(feeder, &entry_at(feeder, feeder->end - 1)->span);
}

/* Returns how much of the entry's rest found room. */
static ssize_t gather(struct feeder *feeder, struct entry *entry, struct error *error)
{
	size_t rest = entry->end - feeder->gathered;
	const char *data = entry->span.data + entry->span.bytes - rest;
	ssize_t taken;

	if (!is_copied_in_place(feeder, &entry->span))
		return (ssize_t)put_in_ring(feeder, data, rest);
	if (flush_ring(feeder, error) < 0)
		return -EIO;
	taken = feeder->fed == feeder->gathered ? feed(feeder, data, rest, error) : 0;
	if (taken > 0)
		entry->lent_until = feeder->fed;
	if (!taken && short_span_waits(feeder))
		return (ssize_t)put_in_ring(feeder, data, rest);
	return taken;
}

static int gather_queue(struct feeder *feeder, struct error *error)
{
	while (feeder->next < feeder->end) {
		struct entry *entry = entry_at(feeder, feeder->next);
		ssize_t taken = gather(feeder, entry, error);

		if (taken <= 0)
			return (int)taken;
		feeder->gathered += (size_t)taken;
		feeder->next += feeder->gathered == entry->end;
	}
	return 0;
}

static bool oldest_is_done(struct feeder *feeder)
{
	return feeder->oldest < feeder->next &&
	       entry_at(feeder, feeder->oldest)->lent_until <= feeder->progress.copied;
}

int feeder_advance(struct feeder *feeder, bool idle, struct error *error)
{
	uint64_t *count = feeder->lane->tally->count;

	if (gather_queue(feeder, error) < 0)
		return -EIO;
	if ((idle || feeder->gathered - feeder->fed >= WORTH_A_COPY) &&
	    flush_ring(feeder, error) < 0)
		return -EIO;
	if (feeder->gpu->poll(feeder->engine, &feeder->progress, error) < 0)
		return -EIO;
	while (oldest_is_done(feeder))
		release_oldest(feeder);
	counter_set(&count[COUNT_GPU_BUSY_NS], feeder->progress.busy);
	counter_set(&count[COUNT_GPU_CALLS], feeder->progress.calls);
	return 0;
}

uint64_t feeder_patience(const struct feeder *feeder)
{
	if (feeder->progress.copied < feeder->added || !feeder_has_room(feeder))
		return LOOK_FOR_COPIES;
	return feeder->progress.inflight ? LOOK_FOR_CALLS : NEVER;
}

const char *feeder_math_mode(const struct feeder *feeder)
{
	return feeder->gpu->math_mode(feeder->engine);
}
