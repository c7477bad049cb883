/* warmwire compare: the second sweep, judged with the first as its only baseline. */
#include <string.h>

#include "cli/results.h"
#include "import/row.h"
#include "results/old/circumstances.h"
#include "results/old/verdict.h"

static const struct option_spec *options(void)
{
	static const struct option_spec specs[] = {
		{ "format", "FORMAT", "table, markdown or json", ONE_VALUE },
		{ "tolerance", "SHARE",
		  "how much worse is a regression, noise permitting; by default 5%", ONE_VALUE },
		{ 0 },
	};

	return specs;
}

static json_object *side_of(json_object *cell)
{
	static const char *const kept[] = { "status", "flags", "measures" };
	json_object *side = json_new_object();

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		json_copy(side, cell, kept[i]);
	return side;
}

/* @pairs holds, by key, each cell's identity and what either sweep has of it. */
static json_object *pair_for(json_object *pairs, json_object *cell)
{
	static const char *const identity[] = { "path", "peer", "transport", "cell", "settings" };
	auto_text struct text key = { 0 };
	json_object *pair;

	cell_key(cell, &key);
	pair = json_provide(pairs, key.data, json_new_object);
	for (size_t i = 0; i < ARRAY_SIZE(identity); i++)
		json_copy(pair, cell, identity[i]);
	json_put_string(pair, "verdict", verdict_names[VERDICT_NOT_JUDGED]);
	return pair;
}

static json_object *judge_cell(json_object *cell, json_object *sweep, json_object *digests,
			       double tolerance)
{
	struct hearing hearing = {
		.sample = sample_of(cell, json_get(cell, "trials")),
		.baseline = baseline_from_digests(digests, cell),
		.circumstances =
			circumstances_of(cell, json_get(sweep, "host"), json_get(sweep, "labels")),
		.criteria.tolerance = tolerance,
	};
	json_object *outcome = hearing_outcome(&hearing);

	hearing_free(&hearing);
	return outcome;
}

static json_object *compare(json_object *before, json_object *after, double tolerance)
{
	json_object *old = json_get(before, "cells"), *new = json_get(after, "cells");
	auto_json json_object *pairs = json_new_object(), *digests = json_new_array();
	json_object *comparison = json_new_object(), *cells;

	json_append(digests, old_digest_of(before));
	for (size_t i = 0; i < json_length(old); i++)
		json_put(pair_for(pairs, json_at(old, i)), "before", side_of(json_at(old, i)));
	for (size_t i = 0; i < json_length(new); i++) {
		auto_json json_object *outcome =
			judge_cell(json_at(new, i), after, digests, tolerance);
		json_object *pair = pair_for(pairs, json_at(new, i));

		json_put(pair, "after", side_of(json_at(new, i)));
		json_copy_all(pair, outcome);
	}
	json_put_string(comparison, "before", json_get_string(before, "id"));
	json_put_string(comparison, "after", json_get_string(after, "id"));
	cells = json_put(comparison, "cells", json_new_array());
	json_for_each(pairs, key, pair)
		if (key)
			json_append(cells, json_object_get(pair));
	return comparison;
}

static const char *benchmark_of(json_object *cell)
{
	return json_get_string(json_get(cell, "settings"), "benchmark");
}

static json_object *settings_known(json_object *cells)
{
	json_object *known = json_new_object();

	for (size_t i = 0; i < json_length(cells); i++)
		json_copy_all(known, json_get(json_at(cells, i), "settings"));
	return known;
}

/* A table without a name has that of its tool. */
static bool has_nameless_table(json_object *cells, json_object *sweep)
{
	json_object *formats = json_get(json_get(sweep, "import"), "formats");

	for (size_t i = 0; i < json_length(formats); i++) {
		const char *tool = json_scalar(json_at(formats, i));

		for (size_t j = 0; j < json_length(cells) && strcmp(tool, "iperf3") != 0; j++)
			if (!strcmp(benchmark_of(json_at(cells, j)), tool))
				return true;
	}
	return false;
}

/* Returns false if two cells then have the same name. */
static bool rename_cells(json_object *cells, json_object *shown)
{
	auto_json json_object *names = json_new_object(), *owner = json_new_object();
	auto_struct(identity) known = { 0 };

	json_put(owner, "settings", json_object_get(shown));
	from_json(identity, owner, &known);
	for (size_t i = 0; i < json_length(cells); i++) {
		auto_struct(identity) identity = { 0 };
		auto_text struct text name = { 0 };

		from_json(identity, json_at(cells, i), &identity);
		imported_cell_name(&identity, &known, &name);
		json_put_string(json_at(cells, i), "path", IMPORTED);
		json_put(json_at(cells, i), "cell", json_object_new_string(text_string(&name)));
		json_put_bool(names, text_string(&name), true);
	}
	return (size_t)json_object_object_length(names) == json_length(cells);
}

static void align_cells(json_object *before, json_object *after, bool nameless)
{
	auto_json json_object *old = settings_known(before), *new = settings_known(after),
			      *shown = json_new_object();

	json_for_each(old, name, value)
		if (value && !(nameless && !strcmp(name, "benchmark")))
			json_copy(shown, new, name);
	if (json_length(before) && json_length(after) && rename_cells(before, shown) &&
	    rename_cells(after, shown))
		return;
	json_copy_all(old, new);
	rename_cells(before, old);
	rename_cells(after, old);
}

/* Lists the cells under the name of their benchmark, or under "" if @other does not have it. */
static json_object *group_cells(json_object *sweep, json_object *other)
{
	json_object *cells = json_get(sweep, "cells"), *others = json_get(other, "cells");
	json_object *groups = json_new_object();
	auto_json json_object *shared = json_new_object();

	for (size_t i = 0; i < json_length(others); i++)
		json_put_bool(shared, benchmark_of(json_at(others, i)), true);
	json_put(groups, "", json_new_array());
	for (size_t i = 0; i < json_length(cells); i++) {
		const char *name = benchmark_of(json_at(cells, i));

		json_append(
			json_provide(groups, json_get(shared, name) ? name : "", json_new_array),
			json_object_get(json_at(cells, i)));
	}
	return groups;
}

/*
 * One release of a tool prints what another does not, and one paste has the command line. So the
 * cells of each benchmark are matched by the settings that both sides know of it.
 */
static void align_imports(json_object *before, json_object *after)
{
	auto_json json_object *old = group_cells(before, after), *new = group_cells(after, before);

	json_for_each(old, name, cells)
		align_cells(cells, json_get(new, name),
			    !*name && (has_nameless_table(cells, before) ||
				       has_nameless_table(json_get(new, name), after)));
}

static void add_side(struct table *table, json_object *side)
{
	const char *status = json_get_string(side, "status");
	bool doubtful = *status && strcmp(status, "valid") != 0;

	table_cell(table, "%s%s%s%s", doubtful ? "(" : "", doubtful ? status : "",
		   doubtful ? ") " : "", cell_mean(side, cell_main_measure(side)).text);
}

static json_object *finding_of(json_object *pair)
{
	return json_get(json_get(json_get(pair, "comparison"), "measures"),
			cell_main_measure(json_get(pair, "after")));
}

static void add_results(struct table *table, json_object *pair)
{
	const struct measure *regressed = old_outcome_regressed_measure(pair);
	json_object *finding = finding_of(pair);

	add_side(table, json_get(pair, "before"));
	add_side(table, json_get(pair, "after"));
	if (json_get(finding, "change_ratio"))
		table_cell(table, "%+.1f%%", 100 * json_get_double(finding, "change_ratio"));
	else
		table_cell(table, "-");
	table_percent(table, json_get_double(finding, "threshold_ratio"), 1);
	if (regressed && old_outcome_finding(pair, regressed) != finding)
		table_verdict(table, pair);
	else
		table_cell(table, "%s", json_get_string(pair, "verdict"));
}

static void write_table(struct page *page, json_object *comparison)
{
	static const char *const results[] = { ">BEFORE",    ">AFTER",  ">CHANGE",
					       ">THRESHOLD", "VERDICT", NULL };
	auto_json json_object *settings = sweep_is_of_other_tools(comparison)
						  ? sweep_telling_settings(comparison, false)
						  : NULL;
	json_object *pairs = json_get(comparison, "cells");
	struct table table = { 0 };

	if (!settings)
		table_columns(&table, (const char *const[]){ "PATH", "CELL", NULL });
	table_setting_columns(&table, settings);
	table_columns(&table, results);
	for (size_t i = 0; i < json_length(pairs); i++) {
		if (!settings) {
			table_cell(&table, "%s", json_get_string(json_at(pairs, i), "path"));
			table_cell(&table, "%s", json_get_string(json_at(pairs, i), "cell"));
		}
		table_settings(&table, json_at(pairs, i), settings);
		add_results(&table, json_at(pairs, i));
	}
	page_table(page, &table);
}

/* What holds for many cells goes into @remarks, as its keys, so that it is said once. */
static void remark_on(struct page *page, json_object *pair, json_object *remarks)
{
	json_object *details = json_get(pair, "comparison");
	const char *doubt = json_get_string(finding_of(pair), "doubt");
	auto_text struct text changed = { 0 }, remark = { 0 };

	if (details && (verdict_of(pair) == VERDICT_NOT_JUDGED ||
			(verdict_of(pair) == VERDICT_REGRESSED && !cell_is_imported(pair))))
		page_item(page, "%s %s: %s", json_get_string(pair, "path"),
			  json_get_string(pair, "cell"), json_get_string(details, "summary"));
	circumstances_describe(json_get(details, "host_changes"), &changed);
	text_addf(&remark, "Changed: %s.", text_string(&changed));
	if (changed.length)
		json_put_bool(remarks, remark.data, true);
	text_clear(&remark);
	text_addf(&remark, "%s: %s", json_get_string(pair, "verdict"), doubt);
	if (*doubt)
		json_put_bool(remarks, remark.data, true);
}

static void print_comparison(json_object *comparison, bool markdown)
{
	auto_json json_object *remarks = json_new_object();
	json_object *pairs = json_get(comparison, "cells");
	struct page page = { .markdown = markdown };

	write_table(&page, comparison);
	for (size_t i = 0; i < json_length(pairs); i++)
		remark_on(&page, json_at(pairs, i), remarks);
	json_for_each(remarks, sentence, present)
		if (present)
			page_line(&page, "%s", sentence);
	page_line(&page, "Sweep %s against %s: medians, with no rerun.",
		  json_get_string(comparison, "after"), json_get_string(comparison, "before"));
	page_print(&page);
}

static bool share_a_cell(json_object *comparison)
{
	json_object *pairs = json_get(comparison, "cells");

	for (size_t i = 0; i < json_length(pairs); i++)
		if (json_get(json_at(pairs, i), "before") && json_get(json_at(pairs, i), "after"))
			return true;
	return false;
}

static int refuse_strangers(json_object *before, json_object *after)
{
	json_object *old = json_at(json_get(before, "cells"), 0);
	json_object *new = json_at(json_get(after, "cells"), 0);
	struct error error;

	error_format(&error,
		     "the two sweeps have no cell of the same path and settings: one begins with "
		     "'%s %s', and the other with '%s %s'",
		     json_get_string(old, "path"), json_get_string(old, "cell"),
		     json_get_string(new, "path"), json_get_string(new, "cell"));
	return complain(&error);
}

static int run(struct invocation *invocation)
{
	const char *given = invocation_option(invocation, "tolerance");
	auto_json json_object *sweeps = json_new_array(), *comparison = NULL;
	double tolerance = 0;
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 2, 2, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    (given && units_parse_share(given, &tolerance, &error) < 0) ||
	    load_operands(invocation, sweeps, &error) < 0)
		return complain(&error);
	warn_of_gaps(json_at(sweeps, 0));
	warn_of_gaps(json_at(sweeps, 1));
	if (sweep_is_of_other_tools(json_at(sweeps, 0)) &&
	    sweep_is_of_other_tools(json_at(sweeps, 1)))
		align_imports(json_at(sweeps, 0), json_at(sweeps, 1));
	comparison = compare(json_at(sweeps, 0), json_at(sweeps, 1), tolerance);
	if (format == FORMAT_CSV) {
		error_format(&error, "for CSV, use 'warmwire show' on both sweeps");
		return complain(&error);
	}
	if (!share_a_cell(comparison))
		return refuse_strangers(json_at(sweeps, 0), json_at(sweeps, 1));
	if (format == FORMAT_JSON)
		print_json(comparison);
	else
		print_comparison(comparison, format == FORMAT_MARKDOWN);
	return has_bad_result(comparison) || has_bad_measurement(json_at(sweeps, 1)) ? EXIT_FINDING
										     : EXIT_SUCCESS;
}

const struct command compare_command = {
	.name = "compare",
	.operands = "SWEEP SWEEP",
	.summary = "Put two sweeps side by side, and judge the second by the first",
	.examples = "warmwire compare old.txt new.txt --format markdown\n",
	.options = options,
	.run = run,
};
