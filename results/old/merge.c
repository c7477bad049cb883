#include "results/old/merge.h"

#include <string.h>

#include "daemon/sweeps/sweep.h"
#include "plan/request.h"
#include "results/old/cliffs.h"

static uint64_t shard_number(json_object *sweep, const char *key)
{
	return json_get_u64(json_get(sweep, "shard"), key);
}

static const char *plan_of(json_object *sweep)
{
	return json_get_string(json_get(sweep, "shard"), "plan");
}

static int check_belongs(json_object *sweep, json_object *first, struct error *error)
{
	uint64_t index = shard_number(sweep, "index"), count = shard_number(sweep, "count");
	const char *id = json_get_string(sweep, "id");

	if (!index || index > count || count > MAX_CELLS)
		return error_set(error, EINVAL, "sweep %.64s is not a shard", id);
	if (count != shard_number(first, "count"))
		return error_set(error, EINVAL,
				 "sweep %.64s is one of %ju shards, and %.64s one of %ju", id,
				 (uintmax_t)count, json_get_string(first, "id"),
				 (uintmax_t)shard_number(first, "count"));
	if (strcmp(plan_of(sweep), plan_of(first)) != 0)
		return error_set(
			error, EINVAL,
			"sweeps %.64s and %.64s are shards of different sweeps: their paths, "
			"settings, times or repeats differ",
			json_get_string(first, "id"), id);
	return 0;
}

/* Leaves NULL in the place of a shard that is missing. The same sweep may be given twice. */
static int put_in_order(json_object *sweeps, json_object *ordered, struct error *error)
{
	for (size_t i = 0; i < json_length(sweeps); i++) {
		json_object *sweep = json_at(sweeps, i), *rival;
		size_t index = shard_number(sweep, "index");

		if (check_belongs(sweep, json_at(sweeps, 0), error) < 0)
			return -EINVAL;
		rival = json_at(ordered, index - 1);
		if (rival &&
		    strcmp(json_get_string(rival, "id"), json_get_string(sweep, "id")) != 0)
			return error_set(error, EINVAL,
					 "sweeps %.64s and %.64s are both shard %zu; leave one out",
					 json_get_string(rival, "id"), json_get_string(sweep, "id"),
					 index);
		json_object_array_put_idx(ordered, index - 1, json_object_get(sweep));
	}
	return 0;
}

static void add_counts(json_object *merged, json_object *sweep, const char *key)
{
	json_object *totals = json_provide(merged, key, json_new_object);

	json_for_each(json_get(sweep, key), name, count)
		json_put_u64(totals, name,
			     json_get_u64(totals, name) + json_object_get_uint64(count));
}

/* Times in UTC sort as text. */
static void keep_extreme(json_object *merged, json_object *sweep, const char *key, int direction)
{
	int order = strcmp(json_get_string(sweep, key), json_get_string(merged, key));

	if (!json_get(merged, key) || direction * order > 0)
		json_copy(merged, sweep, key);
}

static void add_shard(json_object *merged, json_object *sweep)
{
	json_object *entry = json_append(json_get(merged, "shards"), json_new_object());
	json_object *cells = json_get(sweep, "cells");

	json_copy(entry, json_get(sweep, "shard"), "index");
	json_copy(entry, sweep, "id");
	json_copy(entry, sweep, "state");
	json_copy(entry, sweep, "host");
	add_counts(merged, sweep, "progress");
	add_counts(merged, sweep, "verdicts");
	keep_extreme(merged, sweep, "created", -1);
	keep_extreme(merged, sweep, "started", -1);
	keep_extreme(merged, sweep, "finished", 1);
	if (strcmp(json_get_string(sweep, "state"), sweep_state_names[SWEEP_DONE]) != 0) {
		json_copy(merged, sweep, "state");
		json_copy(merged, sweep, "error");
	}
	for (size_t i = 0; i < json_length(cells); i++) {
		json_put_string(json_at(cells, i), "host",
				json_get_string(json_get(sweep, "host"), "name"));
		json_append(json_get(merged, "cells"), json_object_get(json_at(cells, i)));
	}
}

static int by_position(const void *first, const void *second)
{
	uint64_t a = json_get_u64(*(json_object *const *)first, "position");
	uint64_t b = json_get_u64(*(json_object *const *)second, "position");

	return (a > b) - (a < b);
}

static json_object *cliffs_of(json_object *cells)
{
	struct ladders ladders = { 0 };
	json_object *cliffs;

	for (size_t i = 0; i < json_length(cells); i++) {
		auto_json json_object *sample =
			sample_of(json_at(cells, i), json_get(json_at(cells, i), "trials"));

		ladders_add(&ladders, json_at(cells, i), sample);
	}
	cliffs = ladders_find_cliffs(&ladders);
	ladders_free(&ladders);
	return cliffs;
}

static json_object *begin_with(json_object *first)
{
	static const char *const shared[] = { "name",           "labels",  "duration_seconds",
					      "warmup_seconds", "repeats", "host",
					      "skipped" };
	json_object *merged = json_new_object(), *request;
	auto_text struct text id = { 0 };

	text_addf(&id, "%s-merged", json_get_string(first, "id"));
	json_put_string(merged, "id", id.data);
	json_put_string(merged, "state", sweep_state_names[SWEEP_DONE]);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		json_copy(merged, first, shared[i]);
	request = json_put(merged, "request", json_new_object());
	json_for_each(json_get(first, "request"), key, value)
		if (!text_same_key(key, "shard"))
			json_put(request, key, json_object_get(value));
	json_put(merged, "shards", json_new_array());
	json_put(merged, "missing_shards", json_new_array());
	json_put(merged, "cells", json_new_array());
	return merged;
}

json_object *old_merge_shards(json_object *sweeps, struct error *error)
{
	auto_json json_object *ordered = json_new_array();
	json_object *merged, *missing;
	size_t first = 0;

	if (put_in_order(sweeps, ordered, error) < 0)
		return NULL;
	while (first < json_length(ordered) && !json_at(ordered, first))
		first++;
	merged = begin_with(json_at(ordered, first));
	missing = json_get(merged, "missing_shards");
	for (size_t i = 0; i < shard_number(json_at(sweeps, 0), "count"); i++) {
		if (json_at(ordered, i))
			add_shard(merged, json_at(ordered, i));
		else
			json_append(missing, json_object_new_uint64(i + 1));
	}
	if (json_length(missing))
		json_put_string(merged, "state", sweep_state_names[SWEEP_INTERRUPTED]);
	json_put_u64(json_get(merged, "progress"), "total",
		     shard_number(json_at(sweeps, 0), "cells") * json_get_u64(merged, "repeats"));
	json_object_array_sort(json_get(merged, "cells"), by_position);
	json_put(merged, "cliffs", cliffs_of(json_get(merged, "cells")));
	return merged;
}
