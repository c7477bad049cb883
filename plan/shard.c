#include "plan/shard.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/sweeps/search.h"
#include "plan/identity.h"

/* Beyond its warm-up and window: any trial; one that waits for lost messages; one with a GPU. */
#define SETTING_UP (10 * MILLISECOND)
#define WAIT_FOR_LOST (250 * MILLISECOND)
#define SETTING_UP_GPU (300 * MILLISECOND)

/* Cells that run together stay together. */
struct group {
	size_t first;
	uint64_t time;
	char *key; /* the first of its cells' in the alphabet */
};

uint64_t trial_estimate(const struct live_sweep *sweep, const struct planned_cell *cell)
{
	bool may_lose = false, uses_gpu = false;

	for (size_t i = 0; i < cell->company; i++) {
		may_lose |= !transports[cell[i].transport].reliable &&
			    cell[i].settings.rate == RATE_MAX;
		uses_gpu |= settings_use_gpu(&cell[i].settings);
	}
	return (sweep->search ? TYPICAL_PROBES : 1) *
	       (sweep->warmup + sweep->duration + SETTING_UP + may_lose * WAIT_FOR_LOST +
		uses_gpu * SETTING_UP_GPU);
}

static int longest_first(const void *first, const void *second)
{
	const struct group *a = first, *b = second;
	int order = a->time != b->time ? (a->time < b->time) - (a->time > b->time)
				       : strverscmp(a->key, b->key);

	return order ? order : (a->first > b->first) - (a->first < b->first);
}

/* Adds the keys of its cells to @plan, in a way that their order makes no difference to. */
static struct group describe(const struct live_sweep *sweep, size_t first, uint64_t *plan)
{
	size_t count = sweep->cells[first].company;
	struct group group = { first, trial_estimate(sweep, &sweep->cells[first]), NULL };
	struct planned_cell company[MAX_TOGETHER];

	/* In a ring each host has other peers. */
	for (size_t i = 0; i < count; i++) {
		company[i] = sweep->cells[first + i];
		company[i].peer[0] = '\0';
	}
	for (size_t i = 0; i < count; i++) {
		auto_json json_object *identity = identity_of(company, count, i, sweep->search);
		auto_text struct text key = { 0 };

		cell_key(identity, &key);
		*plan += text_hash(key.data);
		if (group.key && strcmp(group.key, key.data) < 0)
			continue;
		free(group.key);
		group.key = must_strdup(key.data);
	}
	return group;
}

/* Each group goes to the shard that has least so far. Sets @owner for each cell, from 0. */
static void deal(const struct live_sweep *sweep, size_t shards, size_t *owner, uint64_t *plan)
{
	auto_free struct group *groups = must_calloc(sweep->cell_count, sizeof(*groups));
	auto_free uint64_t *load = must_calloc(shards, sizeof(*load));
	size_t count = 0;

	for (size_t i = 0; i < sweep->cell_count; i += sweep->cells[i].company)
		groups[count++] = describe(sweep, i, plan);
	qsort(groups, count, sizeof(*groups), longest_first);
	for (const struct group *group = groups; group < groups + count; group++) {
		size_t lightest = 0;

		for (size_t i = 1; i < shards; i++)
			if (load[i] < load[lightest])
				lightest = i;
		load[lightest] += group->time;
		for (size_t i = 0; i < sweep->cells[group->first].company; i++)
			owner[group->first + i] = lightest;
		free(group->key);
	}
}

static void note_position(struct planned_cell *cell, size_t position)
{
	auto_json json_object *identity = json_from_own(cell->identity);

	json_put_u64(identity, "position", position);
	free(cell->identity);
	cell->identity = must_strdup(json_text(identity));
}

void shard_select(struct live_sweep *sweep, uint64_t index, uint64_t count)
{
	auto_free size_t *owner = must_calloc(sweep->cell_count, sizeof(*owner));
	size_t kept = 0;
	uint64_t plan;
	char text[96];

	snprintf(text, sizeof(text), "%" PRIu64 " %" PRIu64 " %" PRIu64, sweep->duration,
		 sweep->warmup, sweep->repeats);
	plan = text_hash(text);
	deal(sweep, count, owner, &plan);
	for (size_t i = 0; i < sweep->cell_count; i++) {
		if (owner[i] + 1 != index) {
			planned_cell_free(&sweep->cells[i]);
			continue;
		}
		note_position(&sweep->cells[i], i);
		sweep->cells[kept++] = sweep->cells[i];
	}
	snprintf(text, sizeof(text), "%016" PRIx64, plan);
	sweep->shard = json_new_object();
	json_put_u64(sweep->shard, "index", index);
	json_put_u64(sweep->shard, "count", count);
	json_put_u64(sweep->shard, "cells", sweep->cell_count);
	json_put_string(sweep->shard, "plan", text);
	sweep->cell_count = kept;
}
