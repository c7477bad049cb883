#include "transports/pool.h"

#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)
#define CACHE_LINE 128

int pool_init(struct pool *pool, size_t count, size_t size, bool huge, struct error *error)
{
	size_t stride = roundup(size, CACHE_LINE);
	size_t mapped = roundup(count * stride, HUGE_PAGE) + HUGE_PAGE;
	char *mapping =
		mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *first;

	if (mapping == MAP_FAILED)
		return error_from_errno(error, "cannot map %zu bytes of buffers", mapped);
	madvise(mapping, mapped, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	first = mapping + (HUGE_PAGE - (uintptr_t)mapping % HUGE_PAGE) % HUGE_PAGE;

	*pool = (struct pool){ mapping, mapped, must_calloc(count, sizeof(struct buffer)), NULL };
	while (count--) {
		pool->buffers[count] = (struct buffer){ first + count * stride, 0, pool->free };
		pool->free = &pool->buffers[count];
	}
	return 0;
}

void pool_free(struct pool *pool)
{
	if (pool->mapping)
		munmap(pool->mapping, pool->mapped);
	free(pool->buffers);
	*pool = (struct pool){ 0 };
}
