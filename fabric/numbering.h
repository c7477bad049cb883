/* Distinct 64-bit keys, numbered in the order in which they came. */
#pragma once

#include "common/util.h"

/* Starts zeroed. */
struct numbering {
	unsigned int count;
	size_t capacity;
	struct numbered_key *slots;
};

/* A new key gets what was the count. */
unsigned int numbering_add(struct numbering *numbering, uint64_t key);

/* The count if it is not there. */
unsigned int numbering_find(const struct numbering *numbering, uint64_t key);

void numbering_free(struct numbering *numbering);

#define auto_numbering __attribute__((cleanup(numbering_free)))

static inline uint64_t key_of_pair(unsigned int first, unsigned int second)
{
	return (uint64_t)first << 32 | second;
}
