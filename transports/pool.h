/*
 * One thread's buffers. They are lent by reference count, and the last one returned is the first
 * one taken, so that a thread which keeps up stays within its cache.
 */
#pragma once

#include "common/error.h"

struct buffer {
	char *data;
	unsigned int references;
	struct buffer *next_free;
};

struct pool {
	char *mapping;
	size_t mapped;
	struct buffer *buffers;
	struct buffer *free;
};

/* Memory is claimed only when first touched. @huge trades some of that thrift for speed. */
int pool_init(struct pool *pool, size_t count, size_t size, bool huge, struct error *error);
void pool_free(struct pool *pool);

/* A buffer with one reference; NULL while all are lent. */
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
