/* Small things that every part uses: allocation, scope-bound cleanup, arithmetic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#ifndef container_of /* DPDK has one */
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#endif
#define printf_like(string, first) __attribute__((format(printf, string, first)))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define MEGABIT UINT64_C(1000000)
#define GIGABIT UINT64_C(1000000000)

/*
 * These abort when memory runs out. Whatever a client can make us allocate has a limit, so a
 * failure here means that the host is beyond saving.
 */
void *must(void *allocated) __attribute__((returns_nonnull));
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
/* Not cleared, so pages that are never written take no memory. For room that is rarely needed. */
void *must_reserve(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *string) __attribute__((returns_nonnull));

/* Makes room for element number @count of an array that has only ever grown through this call. */
void *array_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Closes *@fd unless it is negative, and leaves it -1. Keeps errno. */
void fd_close(int *fd);

void free_indirect(void *pointer);

#define auto_free __attribute__((cleanup(free_indirect)))
#define auto_close __attribute__((cleanup(fd_close)))

static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline uint64_t clamp_u64(uint64_t value, uint64_t low, uint64_t high)
{
	return MAX(low, MIN(value, high));
}

/* Unpredictable bits from the kernel. */
uint64_t random_u64(void);
