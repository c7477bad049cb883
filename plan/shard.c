#include "plan/shard.h"

#include <inttypes.h>
#include <stdio.h>

#include "plan/naming.h"

/* Cells that run together stay together. */
struct group {
	size_t first;
	uint64_t time;
	char *key; /* the first of its cells' in the alphabet */
};

static int longest_first(const void *first, const void *second)
{
	const struct group *a = first, *b = second;
	int order = a->time != b->time ? (a->time < b->time) - (a->time > b->time)
				       : strverscmp(a->key, b->key);

	return order ? order : (a->first > b->first) - (a->first < b->first);
}

/* Adds the keys of its cells to @hash, in a way that their order makes no difference to. */
static struct group describe(const struct plan *plan, size_t first, uint64_t *hash)
{
	const struct planned_cell *cells = &plan->cells.item[first];
	struct group group = { first, plan_trial_time(plan, cells), NULL };
	struct planned_cell without_peers[MAX_TOGETHER];

	/* In a ring each host has other peers. */
	for (size_t i = 0; i < cells->group_size; i++) {
		without_peers[i] = cells[i];
		without_peers[i].peer[0] = '\0';
	}
	for (size_t i = 0; i < cells->group_size; i++) {
		auto_struct(identity) identity =
			planned_identity(without_peers, cells->group_size, i, plan->search);
		auto_text struct text key = { 0 };

		cell_key_format(&identity.key, &key);
		*hash += text_hash(key.data);
		if (!group.key || strcmp(group.key, key.data) >= 0)
			string_set(&group.key, key.data);
	}
	return group;
}

/* Each group goes to the shard that has least so far. Sets @owner for each cell, from 0. */
static void distribute(const struct plan *plan, size_t shards, size_t *owner, uint64_t *hash)
{
	auto_free struct group *groups = must_calloc(plan->cells.count, sizeof(*groups));
	auto_free uint64_t *load = must_calloc(shards, sizeof(*load));
	size_t count = 0;

	for (size_t i = 0; i < plan->cells.count; i += plan->cells.item[i].group_size)
		groups[count++] = describe(plan, i, hash);
	qsort(groups, count, sizeof(*groups), longest_first);
	for (const struct group *group = groups; group < groups + count; group++) {
		size_t lightest = 0;

		for (size_t i = 1; i < shards; i++)
			if (load[i] < load[lightest])
				lightest = i;
		load[lightest] += group->time;
		for (size_t i = 0; i < plan->cells.item[group->first].group_size; i++)
			owner[group->first + i] = lightest;
		free(group->key);
	}
}

void shard_select(struct plan *plan, struct sweep *sweep, uint64_t index, uint64_t count)
{
	auto_free size_t *owner = must_calloc(plan->cells.count, sizeof(*owner));
	size_t kept = 0;
	uint64_t hash;
	char text[96];

	snprintf(text, sizeof(text), "%" PRIu64 " %" PRIu64 " %" PRIu64, plan->duration,
		 plan->warmup, plan->repeats);
	hash = text_hash(text);
	distribute(plan, count, owner, &hash);
	for (size_t i = 0; i < plan->cells.count; i++) {
		if (owner[i] + 1 != index) {
			cell_free(&sweep->cells.item[i]);
			continue;
		}
		sweep->cells.item[i].identity.position = OPTIONAL(i);
		sweep->cells.item[kept] = sweep->cells.item[i];
		plan->cells.item[kept++] = plan->cells.item[i];
	}
	snprintf(text, sizeof(text), "%016" PRIx64, hash);
	sweep->heading.shard = must_calloc(1, sizeof(struct shard));
	*sweep->heading.shard =
		(struct shard){ index, count, plan->cells.count, must_strdup(text) };
	plan->cells.count = sweep->cells.count = kept;
}
