#include "report/side_by_side.h"

#include "import/row.h"
#include "report/name_index.h"
#include "results/assessment.h"

static const char *benchmark_of(const struct cell *cell)
{
	return or_empty(identity_setting(&cell->identity, "benchmark"));
}

/* The cells of one benchmark in one sweep. Starts zeroed. */
struct benchmark_side {
	LIST_OF(struct cell *) cells;
	struct identity known; /* has every setting that any of them has */
	bool nameless;         /* a table without a name has that of its tool */
};

struct benchmark {
	struct benchmark_side side[2];
};

static void add_to_side(struct benchmark_side *side, struct cell *cell, const struct sweep *sweep)
{
	const struct import_origin *import = sweep->heading.import;

	*list_append(&side->cells) = cell; /* NOLINT(bugprone-sizeof-expression) */
	list_for_each(setting, &cell->identity.settings)
		identity_set(&side->known, setting->name, "", true);
	for (size_t i = 0; import && i < import->formats.count; i++)
		side->nameless |= !strcmp(benchmark_of(cell), import->formats.name[i]) &&
				  strcmp(import->formats.name[i], "iperf3") != 0;
}

/* Returns false if there are none, or two then have the same name. */
static bool rename_cells(const struct benchmark_side *side, const struct identity *shown)
{
	auto_name_index struct name_index names = { 0 };

	list_for_each(cell, &side->cells) {
		struct identity *identity = &(*cell)->identity;
		auto_text struct text name = { 0 };

		imported_cell_name(identity, shown, &name);
		string_set(&identity->key.path, IMPORTED);
		free(identity->key.name);
		identity->key.name = must_strdup(text_string(&name));
		name_index_add(&names, identity->key.name);
	}
	return names.count && names.count == side->cells.count;
}

/* Frees both sides. */
static void align_cells(struct benchmark_side *old, struct benchmark_side *new, bool nameless)
{
	auto_struct(identity) shown = { 0 };

	list_for_each(setting, &new->known.settings) {
		if (identity_setting(&old->known, setting->name) &&
		    !(nameless && !strcmp(setting->name, "benchmark")))
			identity_set(&shown, setting->name, "", true);
		identity_set(&old->known, setting->name, "", true);
	}
	if (!rename_cells(old, &shown) || !rename_cells(new, &shown)) {
		rename_cells(old, &old->known);
		rename_cells(new, &old->known);
	}
	identity_free(&old->known);
	identity_free(&new->known);
	free(old->cells.item);
	free(new->cells.item);
}

/*
 * One release of a tool prints what another does not, and one paste has the command line. So the
 * cells of each benchmark are matched by the settings that both sides know of it. Those whose
 * benchmark the other side lacks are taken together, as "".
 */
static void align_imports(struct sweep *sweeps[2])
{
	auto_name_index struct name_index first = { 0 }, shared = { 0 };
	auto_free struct benchmark *benchmarks = NULL;

	name_index_add(&shared, "");
	list_for_each(cell, &sweeps[0]->cells)
		name_index_add(&first, benchmark_of(cell));
	list_for_each(cell, &sweeps[1]->cells)
		if (name_index_find(&first, benchmark_of(cell)) < first.count)
			name_index_add(&shared, benchmark_of(cell));
	benchmarks = must_calloc(shared.count, sizeof(*benchmarks));
	for (size_t i = 0; i < 2; i++) {
		list_for_each(cell, &sweeps[i]->cells) {
			size_t found = name_index_find(&shared, benchmark_of(cell));

			add_to_side(&benchmarks[found < shared.count ? found : 0].side[i], cell,
				    sweeps[i]);
		}
	}
	for (size_t i = 0; i < shared.count; i++) {
		struct benchmark_side *side = benchmarks[i].side;

		align_cells(&side[0], &side[1], !i && (side[0].nameless || side[1].nameless));
	}
}

static bool is_all_imported(const struct sweep *sweep)
{
	list_for_each(cell, &sweep->cells)
		if (!identity_is_imported(&cell->identity))
			return false;
	return sweep->cells.count;
}

/* A cell that only the first has is not judged. */
static void judge(struct sweep *before, struct sweep *after, struct criteria criteria)
{
	struct digests given = { 0 };

	digests_add(&given, digest_of(before));
	sweep_assess(after, &given, criteria);
	digests_free(&given);
	list_for_each(cell, &before->cells) {
		outcome_free(&cell->outcome);
		cell->outcome.verdict = VERDICT_NOT_JUDGED;
	}
}

static struct cell_pair *pair_for(struct side_by_side *both, struct name_index *keys,
				  const struct cell *cell)
{
	auto_text struct text key = { 0 };

	cell_key_format(&cell->identity.key, &key);
	return list_provide(&both->pairs, keys, key.data);
}

struct side_by_side side_by_side_make(struct sweep *before, struct sweep *after,
				      struct criteria criteria)
{
	struct side_by_side both = { .before = *before, .after = *after };
	auto_name_index struct name_index keys = { 0 };

	*before = *after = (struct sweep){ 0 };
	if (is_all_imported(&both.before) && is_all_imported(&both.after))
		align_imports((struct sweep *[]){ &both.before, &both.after });
	judge(&both.before, &both.after, criteria);
	list_for_each(cell, &both.before.cells)
		pair_for(&both, &keys, cell)->before = cell;
	list_for_each(cell, &both.after.cells)
		pair_for(&both, &keys, cell)->after = cell;
	return both;
}

void side_by_side_free(struct side_by_side *both)
{
	sweep_free(&both->before);
	sweep_free(&both->after);
	free(both->pairs.item);
	*both = (struct side_by_side){ 0 };
}

static struct cell_key first_key(const struct sweep *sweep)
{
	return sweep->cells.count ? sweep->cells.item->identity.key : (struct cell_key){ 0 };
}

int side_by_side_check(const struct side_by_side *both, struct error *error)
{
	struct cell_key old = first_key(&both->before), new = first_key(&both->after);

	list_for_each(pair, &both->pairs)
		if (pair->before && pair->after)
			return 0;
	if (!old.path || !new.path)
		return error_set(error, EPERM, "sweep %.64s has finished no trial",
				 or_empty((old.path ? &both->after : &both->before)->heading.id));
	return error_set(error, EPERM,
			 "the two sweeps have no cell of the same path and settings: one "
			 "begins with '%s %s', and the other with '%s %s'",
			 or_empty(old.path), or_empty(old.name), or_empty(new.path),
			 or_empty(new.name));
}

json_object *side_by_side_heading(const struct side_by_side *both)
{
	json_object *heading = json_new_object();

	json_put_string(heading, "before", both->before.heading.id);
	json_put_string(heading, "after", both->after.heading.id);
	json_put(heading, "cells", json_new_array());
	return heading;
}

/* As in an export, but without the trials. NULL for no cell. */
static json_object *summary_of(const struct cell *cell)
{
	struct cell summary;

	if (!cell)
		return NULL;
	summary = *cell;
	summary.trials = summary.reruns = (struct trials){ 0 };
	return to_json(cell, &summary);
}

static json_object *copy_members(json_object *from, const char *const *keys)
{
	json_object *copy = json_new_object();

	for (; *keys; keys++)
		json_copy(copy, from, *keys);
	return copy;
}

json_object *cell_pair_to_json(const struct cell_pair *pair)
{
	static const char *const name[] = { "path",     "peer",    "transport", "cell",
					    "settings", "verdict", NULL };
	static const char *const side[] = { "status", "flags", "measures", NULL };
	auto_json json_object *before = summary_of(pair->before), *after = summary_of(pair->after);
	json_object *entry = copy_members(after ?: before, name);

	if (before)
		json_put(entry, "before", copy_members(before, side));
	if (after)
		json_put(entry, "after", copy_members(after, side));
	json_copy(entry, after ?: before, "comparison");
	return entry;
}
