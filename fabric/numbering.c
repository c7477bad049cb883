#include "fabric/numbering.h"

struct numbered_key {
	uint64_t key;
	unsigned int number;
	bool used;
};

static struct numbered_key *slot_for(const struct numbering *numbering, uint64_t key)
{
	size_t mask = numbering->capacity - 1;
	size_t at = ((key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;

	while (numbering->slots[at].used && numbering->slots[at].key != key)
		at = (at + 1) & mask;
	return &numbering->slots[at];
}

static void grow(struct numbering *numbering)
{
	auto_free struct numbered_key *old = numbering->slots;
	size_t capacity = numbering->capacity;

	numbering->capacity = MAX(2 * capacity, 64);
	numbering->slots = must_calloc(numbering->capacity, sizeof(*old));
	for (size_t i = 0; i < capacity; i++)
		if (old[i].used)
			*slot_for(numbering, old[i].key) = old[i];
}

unsigned int numbering_add(struct numbering *numbering, uint64_t key)
{
	struct numbered_key *slot;

	if (numbering->count >= numbering->capacity / 2)
		grow(numbering);
	slot = slot_for(numbering, key);
	if (!slot->used)
		*slot = (struct numbered_key){ key, numbering->count++, true };
	return slot->number;
}

unsigned int numbering_find(const struct numbering *numbering, uint64_t key)
{
	const struct numbered_key *slot = numbering->count ? slot_for(numbering, key) : NULL;

	return slot && slot->used ? slot->number : numbering->count;
}

void numbering_free(struct numbering *numbering)
{
	free(numbering->slots);
	*numbering = (struct numbering){ 0 };
}
