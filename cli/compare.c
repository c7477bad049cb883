/* warmwire compare: the second sweep, judged with the first as its only baseline. */
#include "cli/results.h"
#include "import/row.h"
#include "results/assessment.h"

/* One of the two may be NULL. */
struct cell_pair {
	const struct cell *before, *after;
};

struct side_by_side {
	const struct sweep *before, *after;
	LIST_OF(struct cell_pair) pairs;
	bool share_a_cell;
};

static const struct option_spec options[] = {
	{ "format", "FORMAT", "table, markdown or json", ONE_VALUE },
	{ "tolerance", "SHARE", "how much worse is a regression, noise permitting; by default 5%",
	  ONE_VALUE },
	{ 0 },
};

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
static void align_imports(struct sweep sweeps[2])
{
	auto_name_index struct name_index first = { 0 }, shared = { 0 };
	auto_free struct benchmark *benchmarks = NULL;

	name_index_add(&shared, "");
	list_for_each(cell, &sweeps[0].cells)
		name_index_add(&first, benchmark_of(cell));
	list_for_each(cell, &sweeps[1].cells)
		if (name_index_find(&first, benchmark_of(cell)) < first.count)
			name_index_add(&shared, benchmark_of(cell));
	benchmarks = must_calloc(shared.count, sizeof(*benchmarks));
	for (size_t i = 0; i < 2; i++) {
		list_for_each(cell, &sweeps[i].cells) {
			size_t found = name_index_find(&shared, benchmark_of(cell));

			add_to_side(&benchmarks[found < shared.count ? found : 0].side[i], cell,
				    &sweeps[i]);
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

/* Gives the second sweep new verdicts. A cell that only the first has is not judged. */
static void judge(struct sweep sweeps[2], struct criteria criteria)
{
	struct digests given = { 0 };

	if (is_all_imported(&sweeps[0]) && is_all_imported(&sweeps[1]))
		align_imports(sweeps);
	digests_add(&given, digest_of(&sweeps[0]));
	sweep_assess(&sweeps[1], &given, criteria);
	digests_free(&given);
	list_for_each(cell, &sweeps[0].cells) {
		outcome_free(&cell->outcome);
		cell->outcome.verdict = VERDICT_NOT_JUDGED;
	}
}

static struct side_by_side pair_cells(const struct sweep sweeps[2])
{
	struct side_by_side both = { .before = &sweeps[0], .after = &sweeps[1] };
	auto_name_index struct name_index keys = { 0 };

	for (size_t i = 0; i < 2; i++) {
		list_for_each(cell, &sweeps[i].cells) {
			auto_text struct text key = { 0 };
			struct cell_pair *pair;

			cell_key_format(&cell->identity.key, &key);
			pair = list_provide(&both.pairs, &keys, key.data);
			*(i ? &pair->after : &pair->before) = cell;
			both.share_a_cell |= pair->before && pair->after;
		}
	}
	return both;
}

/* The one that gives the pair its identity and its outcome. */
static const struct cell *later_of(const struct cell_pair *pair)
{
	return pair->after ? pair->after : pair->before;
}

/* Adds to @target those of the @keys that @cell has in an export. */
static json_object *put_parts(json_object *target, const struct cell *cell, const char *const *keys)
{
	struct cell summary = *cell;
	auto_json json_object *whole = NULL;

	summary.trials = summary.reruns = (struct trials){ 0 };
	whole = to_json(cell, &summary);
	for (; *keys; keys++)
		json_copy(target, whole, *keys);
	return target;
}

static void print_as_json(const struct side_by_side *both)
{
	static const char *const name[] = { "path",     "peer",    "transport", "cell",
					    "settings", "verdict", NULL };
	static const char *const side[] = { "status", "flags", "measures", NULL };
	auto_json json_object *whole = json_new_object();
	json_object *cells;

	json_put_string(whole, "before", both->before->heading.id);
	json_put_string(whole, "after", both->after->heading.id);
	cells = json_put(whole, "cells", json_new_array());
	list_for_each(pair, &both->pairs) {
		json_object *entry =
			json_append(cells, put_parts(json_new_object(), later_of(pair), name));

		if (pair->before)
			json_put(entry, "before", put_parts(json_new_object(), pair->before, side));
		if (pair->after)
			json_put(entry, "after", put_parts(json_new_object(), pair->after, side));
		put_parts(entry, later_of(pair), (const char *const[]){ "comparison", NULL });
	}
	print_json(whole);
}

static void add_side(struct table *table, const struct cell *cell)
{
	if (!cell)
		table_cell(table, "-");
	else if (cell->status == STATUS_VALID)
		table_cell(table, "%s", cell_mean(cell, cell_leading_measure(cell)).text);
	else
		table_cell(table, "(%s) %s", status_names[cell->status],
			   cell_mean(cell, cell_leading_measure(cell)).text);
}

static const struct measure_finding *leading_finding(const struct cell *cell)
{
	return outcome_finding(&cell->outcome, cell_leading_measure(cell));
}

static void add_results(struct table *table, const struct cell_pair *pair)
{
	const struct cell *cell = later_of(pair);
	const struct measure *regressed = outcome_regressed_measure(&cell->outcome);
	const struct measure_finding *finding = leading_finding(cell);

	add_side(table, pair->before);
	add_side(table, pair->after);
	if (isnan(finding->change_ratio))
		table_cell(table, "-");
	else
		table_cell(table, "%+.1f%%", 100 * json_round(finding->change_ratio));
	table_percent(table, json_round(finding->threshold_ratio), 1);
	table_cell(table, "%s",
		   regressed && regressed != cell_leading_measure(cell)
			   ? cell_verdict(cell).text
			   : verdict_names[cell->outcome.verdict]);
}

static void write_table(struct page *page, const struct side_by_side *both)
{
	auto_report struct report report = { .sweep = both->after };
	struct table table = { 0 };

	list_for_each(pair, &both->pairs)
		report_add(&report, later_of(pair));
	if (report_is_of_other_tools(&report))
		report_setting_columns(&table, &report, false);
	else
		table_columns(&table, "PATH", "CELL");
	table_columns(&table, ">BEFORE", ">AFTER", ">CHANGE", ">THRESHOLD", "VERDICT");
	for (size_t i = 0; i < both->pairs.count; i++) {
		const struct cell_pair *pair = &both->pairs.item[i];

		if (report_is_of_other_tools(&report)) {
			report_settings(&table, &report, &report.rows.item[i], false);
		} else {
			table_cell(&table, "%s", later_of(pair)->identity.key.path);
			table_cell(&table, "%s", later_of(pair)->identity.key.name);
		}
		add_results(&table, pair);
	}
	page_table(page, &table);
}

/* What holds for many cells goes into @remarks, so that it is said once. */
static void remark_on(struct page *page, const struct cell *cell, struct name_index *remarks)
{
	const struct comparison *comparison = &cell->outcome.comparison;
	enum verdict verdict = cell->outcome.verdict;
	const char *doubt = leading_finding(cell)->doubt;
	auto_text struct text changed = { 0 }, noted = { 0 };

	if (verdict == VERDICT_NOT_JUDGED ||
	    (verdict == VERDICT_REGRESSED && !identity_is_imported(&cell->identity)))
		page_item(page, "%s %s: %s", cell->identity.key.path, cell->identity.key.name,
			  or_empty(comparison->summary));
	if (comparison->baseline && comparison->baseline->host_changes.count) {
		text_add(&changed, "Changed: ");
		host_changes_describe(&comparison->baseline->host_changes, &changed);
		text_add(&changed, ".");
		name_index_add(remarks, changed.data);
	}
	if (doubt) {
		text_addf(&noted, "%s: %s", verdict_names[verdict], doubt);
		name_index_add(remarks, noted.data);
	}
}

static void print_as_text(const struct side_by_side *both, bool markdown)
{
	auto_name_index struct name_index remarks = { 0 };
	struct page page = { .markdown = markdown };

	write_table(&page, both);
	list_for_each(pair, &both->pairs)
		if (pair->after)
			remark_on(&page, pair->after, &remarks);
	list_for_each(sentence, &remarks)
		page_line(&page, "%s", *sentence);
	page_line(&page, "Sweep %s against %s: medians, with no rerun.",
		  or_empty(both->after->heading.id), or_empty(both->before->heading.id));
	page_print(&page);
}

static struct cell_key first_key(const struct sweep *sweep)
{
	return sweep->cells.count ? sweep->cells.item->identity.key : (struct cell_key){ 0 };
}

static int print_comparison(const struct side_by_side *both, enum format format,
			    struct error *error)
{
	struct cell_key old = first_key(both->before), new = first_key(both->after);

	if (format == FORMAT_CSV)
		return error_set(error, EINVAL, "for CSV, use 'warmwire show' on both sweeps");
	if (!both->share_a_cell)
		return error_set(error, EINVAL,
				 "the two sweeps have no cell of the same path and settings: one "
				 "begins with '%s %s', and the other with '%s %s'",
				 or_empty(old.path), or_empty(old.name), or_empty(new.path),
				 or_empty(new.name));
	if (format == FORMAT_JSON)
		print_as_json(both);
	else
		print_as_text(both, format == FORMAT_MARKDOWN);
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *given = invocation_option(invocation, "tolerance");
	auto_sweeps struct sweeps sweeps = { 0 };
	struct criteria criteria = { 0 };
	struct side_by_side both;
	enum format format;
	struct error error;
	int rc;

	if (invocation_count_operands(invocation, 2, 2, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    (given && units_parse_share(given, &criteria.tolerance, &error) < 0) ||
	    load_operands(invocation, &sweeps, &error) < 0)
		return complain(&error);
	list_for_each(sweep, &sweeps)
		warn_of_gaps(sweep);
	judge(sweeps.item, criteria);
	both = pair_cells(sweeps.item);
	rc = print_comparison(&both, format, &error);
	free(both.pairs.item);
	if (rc < 0)
		return complain(&error);
	return has_bad_result(both.after) ? EXIT_FINDING : EXIT_SUCCESS;
}

const struct command compare_command = {
	.name = "compare",
	.operands = "SWEEP SWEEP",
	.summary = "Put two sweeps side by side, and judge the second by the first",
	.examples = "warmwire compare old.txt new.txt --format markdown\n",
	.options = options,
	.run = run,
};
