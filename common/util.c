#include "common/util.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

void *must(void *allocated)
{
	if (!allocated) {
		fputs("warmwire: out of memory\n", stderr);
		abort();
	}
	return allocated;
}

void *must_calloc(size_t count, size_t size)
{
	return must(calloc(MAX(count, 1), size));
}

void *must_reserve(size_t count, size_t size)
{
	return must_resize(NULL, count, size);
}

void *must_resize(void *array, size_t count, size_t size)
{
	return must(reallocarray(array, MAX(count, 1), size));
}

char *must_strdup(const char *string)
{
	return must(strdup(string));
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is implied: it doubles whenever the count reaches a power of two. */
	return count & (count - 1) ? array : must_resize(array, 2 * count, size);
}

void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

uint64_t random_u64(void)
{
	uint64_t bits;

	while (getrandom(&bits, sizeof(bits), 0) != sizeof(bits))
		if (errno != EINTR)
			abort();
	return bits;
}
