/*
 * Access to a 64-bit value that has one writer and any number of readers. With a single writer an
 * increment needs no locked instruction, and a frozen writer blocks nobody.
 */
#pragma once

#include <stdint.h>

static inline uint64_t counter_get(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static inline void counter_set(uint64_t *counter, uint64_t value)
{
	__atomic_store_n(counter, value, __ATOMIC_RELAXED);
}

static inline void counter_add(uint64_t *counter, uint64_t amount)
{
	counter_set(counter, counter_get(counter) + amount);
}
