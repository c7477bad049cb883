/*
 * One thread's buffers. Each has a reference count, and the last one released is the first
 * one taken, so that a thread which keeps up stays within its cache.
 */
#pragma once

#include "common/error.h"

struct buffer {
	char *data;
	unsigned int references;
	struct buffer *next_free;
};

enum pool_kind {
	POOL_PLAIN,  /* claimed only when first touched */
	POOL_HUGE,   /* trades some of that thrift for speed */
	POOL_PINNED, /* where the GPU can reach it */
	POOL_DEVICE, /* on the GPU */
};

struct pool {
	enum pool_kind kind;
	char *mapping;
	size_t mapped;
	struct buffer *buffers;
	struct buffer *free;
};

int pool_init(struct pool *pool, size_t count, size_t size, enum pool_kind kind,
	      struct error *error);
void pool_free(struct pool *pool);

/* From the first buffer on, in whole huge pages: what to hand to a NIC. */
size_t pool_extent(const struct pool *pool);

/* memcpy() into one of its buffers, which the CPU may be unable to reach. */
int pool_write(const struct pool *pool, void *target, const void *source, size_t size,
	       struct error *error);

/* A buffer with one reference; NULL while all are in use. */
static inline struct buffer *pool_take(struct pool *pool)
{
	struct buffer *buffer = pool->free;

	if (buffer) {
		pool->free = buffer->next_free;
		buffer->references = 1;
	}
	return buffer;
}

static inline struct buffer *buffer_share(struct buffer *buffer)
{
	buffer->references++;
	return buffer;
}

static inline void pool_release(struct pool *pool, struct buffer *buffer)
{
	if (--buffer->references)
		return;
	buffer->next_free = pool->free;
	pool->free = buffer;
}

/* For each end: what can be pinned and filled within a step's deadline, and spares the host. */
size_t pool_most_pinned(void);
