/* warmwire compare: the second sweep, judged with the first as its only baseline. */
#include <string.h>

#include "cli/results.h"
#include "daemon/analysis/circumstances.h"
#include "daemon/analysis/verdict.h"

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

	json_append(digests, digest_of(before));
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

static void add_side(struct table *table, json_object *side)
{
	const char *status = json_get_string(side, "status");
	bool doubtful = *status && strcmp(status, "valid") != 0;

	table_cell(table, "%s%s%s%s", doubtful ? "(" : "", doubtful ? status : "",
		   doubtful ? ") " : "", cell_mean(side, cell_main_measure(side)).text);
}

static void add_row(struct table *table, json_object *pair)
{
	json_object *findings = json_get(json_get(pair, "comparison"), "measures");
	json_object *finding = json_get(findings, cell_main_measure(json_get(pair, "after")));

	table_cell(table, "%s", json_get_string(pair, "path"));
	table_cell(table, "%s", json_get_string(pair, "cell"));
	add_side(table, json_get(pair, "before"));
	add_side(table, json_get(pair, "after"));
	if (json_get(finding, "change_ratio"))
		table_cell(table, "%+.1f%%", 100 * json_get_double(finding, "change_ratio"));
	else
		table_cell(table, "-");
	table_percent(table, json_get_double(finding, "threshold_ratio"), 1);
	table_cell(table, "%s", json_get_string(pair, "verdict"));
}

static void print_comparison(json_object *comparison, bool markdown)
{
	static const char *const headings[] = { "PATH",    "CELL",       ">BEFORE", ">AFTER",
						">CHANGE", ">THRESHOLD", "VERDICT", NULL };
	auto_json json_object *changes = json_new_object();
	json_object *pairs = json_get(comparison, "cells");
	struct page page = { .markdown = markdown };
	struct table table = { 0 };

	table_columns(&table, headings);
	for (size_t i = 0; i < json_length(pairs); i++)
		add_row(&table, json_at(pairs, i));
	page_table(&page, &table);
	for (size_t i = 0; i < json_length(pairs); i++) {
		json_object *pair = json_at(pairs, i), *details = json_get(pair, "comparison");
		auto_text struct text changed = { 0 };

		if (details && (verdict_of(pair) == VERDICT_REGRESSED ||
				verdict_of(pair) == VERDICT_NOT_JUDGED))
			page_item(&page, "%s %s: %s", json_get_string(pair, "path"),
				  json_get_string(pair, "cell"),
				  json_get_string(details, "summary"));
		circumstances_describe(json_get(details, "host_changes"), &changed);
		if (changed.length)
			json_put_bool(changes, changed.data, true);
	}
	json_for_each(changes, sentence, present)
		if (present)
			page_line(&page, "Changed: %s.", sentence);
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
	comparison = compare(json_at(sweeps, 0), json_at(sweeps, 1), tolerance);
	if (format == FORMAT_CSV || !share_a_cell(comparison)) {
		error_format(&error,
			     format == FORMAT_CSV
				     ? "for CSV, use 'warmwire show' on both sweeps"
				     : "the two sweeps have no cell of the same path and settings");
		return complain(&error);
	}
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
	.options = options,
	.run = run,
};
