#include "results/merge.h"

#include "results/cliffs.h"

static const char *id_of(const struct sweep *sweep)
{
	return or_empty(sweep->heading.id);
}

static int check_belongs(const struct sweep *sweep, const struct sweep *first, struct error *error)
{
	const struct shard *own = sweep->heading.shard, *other = first->heading.shard;

	if (!own || !other || !own->index || own->index > own->count || own->count > MAX_CELLS)
		return error_set(error, EINVAL, "sweep %.64s is not a shard", id_of(sweep));
	if (own->count != other->count)
		return error_set(
			error, EINVAL, "sweep %.64s is one of %ju shards, and %.64s one of %ju",
			id_of(sweep), (uintmax_t)own->count, id_of(first), (uintmax_t)other->count);
	if (strcmp(or_empty(own->plan), or_empty(other->plan)) != 0)
		return error_set(
			error, EINVAL,
			"sweeps %.64s and %.64s are shards of different sweeps: their paths, "
			"settings, times or repeats differ",
			id_of(first), id_of(sweep));
	return 0;
}

/* Leaves NULL in the place of a shard that is missing. The same sweep may be given twice. */
static int put_in_order(struct sweep *shards, size_t count, struct sweep **ordered,
			struct error *error)
{
	for (struct sweep *sweep = shards; sweep < shards + count; sweep++) {
		struct sweep **place;

		if (check_belongs(sweep, shards, error) < 0)
			return -EINVAL;
		place = &ordered[sweep->heading.shard->index - 1];
		if (*place && strcmp(id_of(*place), id_of(sweep)) != 0)
			return error_set(error, EINVAL,
					 "sweeps %.64s and %.64s are both shard %ju; leave one out",
					 id_of(*place), id_of(sweep),
					 (uintmax_t)sweep->heading.shard->index);
		*place = sweep;
	}
	return 0;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a + b;
}

static void add_heading(struct sweep_heading *all, const struct sweep_heading *one)
{
	all->progress.done += one->progress.done;
	all->progress.reruns += one->progress.reruns;
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		all->verdicts[verdict] += one->verdicts[verdict];
	all->created = earlier(all->created, one->created);
	all->started = earlier(all->started, one->started);
	all->finished = MAX(all->finished, one->finished);
	if (one->state == SWEEP_DONE)
		return;
	all->state = one->state;
	if (one->error)
		string_set(&all->error, one->error);
}

static void add_shard(struct sweep *merged, struct sweep *sweep)
{
	struct merged_shard *entry = list_append(&merged->merge->shards);

	entry->index = sweep->heading.shard->index;
	entry->state = sweep->heading.state;
	string_set(&entry->id, sweep->heading.id);
	struct_copy(host_facts, &entry->host, &sweep->details.host);
	add_heading(&merged->heading, &sweep->heading);
	list_for_each(cell, &sweep->cells) {
		string_set(&cell->host, host_facts_name(&sweep->details.host));
		*list_append(&merged->cells) = *cell;
	}
	sweep->cells.count = 0;
}

static int by_position(const void *first, const void *second)
{
	uint64_t a = ((const struct cell *)first)->identity.position.value,
		 b = ((const struct cell *)second)->identity.position.value;

	return (a > b) - (a < b);
}

static void sort_and_find_cliffs(struct sweep *merged)
{
	struct size_curves curves = { 0 };

	if (merged->cells.count)
		qsort(merged->cells.item, merged->cells.count, sizeof(struct cell), by_position);
	list_for_each(cell, &merged->cells) {
		auto_struct(sample) sample = sample_of_trials(&cell->identity, &cell->trials);

		size_curves_add(&curves, &cell->identity, &sample);
	}
	size_curves_finish(&curves, &merged->details.cliffs);
}

static struct sweep begin_with(const struct sweep *first)
{
	auto_json json_object *given = json_from_own(first->details.request ? first->details.request
									    : "{}"),
			      *request = json_new_object();
	struct sweep merged = { .merge = must_calloc(1, sizeof(struct merge)) };
	auto_text struct text id = { 0 };

	text_addf(&id, "%s-merged", id_of(first));
	struct_copy(sweep_heading, &merged.heading,
		    (&(struct sweep_heading){ .id = id.data,
					      .name = first->heading.name,
					      .labels = first->heading.labels,
					      .state = SWEEP_DONE,
					      .estimated_seconds = NAN }));
	merged.heading.progress.total = first->heading.shard->cells * first->details.repeats;
	struct_copy(sweep_details, &merged.details, &first->details);
	json_for_each(given, key, value)
		if (!text_same_key(key, "shard"))
			json_put(request, key, json_object_get(value));
	string_set(&merged.details.request, json_text(request));
	return merged;
}

int merge_shards(struct sweep *shards, size_t count, struct sweep *merged, struct error *error)
{
	auto_free struct sweep **ordered = must_calloc(MAX_CELLS, sizeof(struct sweep *));
	size_t first = 0;

	if (put_in_order(shards, count, ordered, error) < 0)
		return -EINVAL;
	while (!ordered[first])
		first++;
	*merged = begin_with(ordered[first]);
	for (size_t i = 0; i < ordered[first]->heading.shard->count; i++) {
		if (ordered[i])
			add_shard(merged, ordered[i]);
		else
			*list_append(&merged->merge->missing_shards) = i + 1;
	}
	if (merged->merge->missing_shards.count)
		merged->heading.state = SWEEP_INTERRUPTED;
	sort_and_find_cliffs(merged);
	return 0;
}
