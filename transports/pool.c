#include "transports/pool.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transports/accelerator.h"

#define HUGE_PAGE (2 * MIB)
#define CACHE_LINE 128

#define MOST_PINNED (8 * GIB)
#define SHARE_OF_MEMORY 4

size_t pool_most_pinned(void)
{
	size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);

	return MIN(installed / SHARE_OF_MEMORY, MOST_PINNED);
}

static bool is_the_gpus(enum pool_kind kind)
{
	return kind == POOL_PINNED || kind == POOL_DEVICE;
}

static enum gpu_memory gpu_kind(enum pool_kind kind)
{
	return kind == POOL_DEVICE ? GPU_DEVICE : GPU_PINNED;
}

static char *map(size_t size, enum pool_kind kind, struct error *error)
{
	char *mapping;

	if (is_the_gpus(kind))
		return accelerator.module->allocate(gpu_kind(kind), size, error);
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping == MAP_FAILED) {
		error_format_errno(error, "cannot map %zu bytes of buffers", size);
		return NULL;
	}
	madvise(mapping, size, kind == POOL_HUGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return mapping;
}

size_t pool_extent(const struct pool *pool)
{
	return pool->mapped - HUGE_PAGE;
}

int pool_init(struct pool *pool, size_t count, size_t size, enum pool_kind kind,
	      struct error *error)
{
	size_t stride = roundup(size, CACHE_LINE);
	size_t mapped = roundup(count * stride, HUGE_PAGE) + HUGE_PAGE;
	char *mapping = map(mapped, kind, error), *first;

	if (!mapping)
		return -ENOMEM;
	first = mapping + (HUGE_PAGE - (uintptr_t)mapping % HUGE_PAGE) % HUGE_PAGE;
	*pool = (struct pool){ kind, mapping, mapped, must_calloc(count, sizeof(struct buffer)),
			       NULL };
	while (count--) {
		pool->buffers[count] = (struct buffer){ first + count * stride, 0, pool->free };
		pool->free = &pool->buffers[count];
	}
	return 0;
}

void pool_free(struct pool *pool)
{
	if (pool->mapping && is_the_gpus(pool->kind))
		accelerator.module->release(gpu_kind(pool->kind), pool->mapping);
	else if (pool->mapping)
		munmap(pool->mapping, pool->mapped);
	free(pool->buffers);
	*pool = (struct pool){ 0 };
}

int pool_write(const struct pool *pool, void *target, const void *source, size_t size,
	       struct error *error)
{
	if (pool->kind == POOL_DEVICE)
		return accelerator.module->copy(target, source, size, error);
	memcpy(target, source, size);
	return 0;
}
