/* warmwire compare: the second result, judged with the first as its only baseline. */
#include "cli/results.h"
#include "report/junit_sweep.h"
#include "report/mesh_comparison_report.h"
#include "report/side_by_side.h"

static const struct option_spec options[] = {
	{ "format", "FORMAT", "table, markdown, json or junit", ONE_VALUE },
	{ "tolerance", "SHARE", "how much worse is a regression, noise permitting; by default 5%",
	  ONE_VALUE },
	{ 0 },
};

static void print_as_json(const struct side_by_side *both)
{
	auto_json json_object *whole = side_by_side_heading(both);

	list_for_each(pair, &both->pairs)
		json_append(json_get(whole, "cells"), cell_pair_to_json(pair));
	print_json(whole);
}

static void print_as_junit(const struct side_by_side *both)
{
	struct junit_suite suite = { 0 };
	struct page page = { 0 };

	junit_property(&suite, "before", both->before.heading.id);
	list_for_each(pair, &both->pairs)
		junit_add_cell(&suite, cell_pair_later(pair));
	junit_begin(&page.text);
	junit_add_sweep(&page.text, &suite, &both->after);
	junit_end(&page.text);
	page_print(&page);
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
	const struct cell *cell = cell_pair_later(pair);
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
	auto_report struct report report = { .sweep = &both->after };
	struct table table = { 0 };

	list_for_each(pair, &both->pairs)
		report_add(&report, cell_pair_later(pair));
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
			table_cell(&table, "%s", cell_pair_later(pair)->identity.key.path);
			table_cell(&table, "%s", cell_pair_later(pair)->identity.key.name);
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
		  or_empty(both->after.heading.id), or_empty(both->before.heading.id));
	page_print(&page);
}

static int compare_sweeps(struct sweeps *sweeps, struct criteria criteria, enum format format)
{
	auto_side_by_side struct side_by_side both = { 0 };
	struct error error;

	list_for_each(sweep, sweeps)
		warn_of_gaps(sweep);
	both = side_by_side_make(&sweeps->item[0], &sweeps->item[1], criteria);
	if (side_by_side_check(&both, &error) < 0)
		return complain(&error);
	if (format == FORMAT_JSON)
		print_as_json(&both);
	else if (format == FORMAT_JUNIT)
		print_as_junit(&both);
	else
		print_as_text(&both, format == FORMAT_MARKDOWN);
	return has_bad_result(&both.after) ? EXIT_FINDING : EXIT_SUCCESS;
}

static void print_mesh_comparison(const struct mesh_comparison *comparison, enum format format)
{
	struct page page = { .markdown = format == FORMAT_MARKDOWN };

	if (format == FORMAT_JSON) {
		auto_json json_object *whole = to_json(mesh_comparison, comparison);

		print_json(whole);
	} else if (format == FORMAT_JUNIT) {
		report_mesh_comparison_as_junit(&page.text, comparison);
	} else {
		report_mesh_comparison(&page, comparison);
	}
	page_print(&page);
}

/* Release 89a8047 gave a result no id. */
static struct mesh_result unpack(const struct sweep *sweep, const char *operand)
{
	struct mesh_result result = mesh_of_sweep(sweep);

	if (!result.id)
		string_set(&result.id, operand_name(operand));
	return result;
}

static int compare_meshes(const struct invocation *invocation, const struct sweeps *sweeps,
			  double tolerance, enum format format)
{
	auto_struct(mesh_result) before = unpack(&sweeps->item[0], invocation->operands[0]);
	auto_struct(mesh_result) after = unpack(&sweeps->item[1], invocation->operands[1]);
	auto_struct(mesh_comparison) comparison = { 0 };
	struct error error;

	if (mesh_compare(&before, &after, tolerance, &comparison, &error) < 0)
		return complain(&error);
	print_mesh_comparison(&comparison, format);
	if (!comparison.judged)
		return EXIT_UNJUDGED;
	return comparison.worse ? EXIT_FINDING : EXIT_SUCCESS;
}

static int check_request(const struct sweeps *sweeps, enum format format, struct error *error)
{
	if (format == FORMAT_CSV)
		return error_set(error, EINVAL, "for CSV, use 'warmwire show' on both sweeps");
	if (!sweeps->item[0].heading.mesh != !sweeps->item[1].heading.mesh)
		return error_set(error, EINVAL,
				 "one is a sweep, and the other a result of pairs or accept");
	return 0;
}

static int run(struct invocation *invocation)
{
	const char *given = invocation_option(invocation, "tolerance");
	auto_sweeps struct sweeps sweeps = { 0 };
	struct criteria criteria = { 0 };
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 2, 2, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    (given && units_parse_share(given, &criteria.tolerance, &error) < 0) ||
	    load_operands(invocation, &sweeps, &error) < 0 ||
	    check_request(&sweeps, format, &error) < 0)
		return complain(&error);
	if (sweeps.item->heading.mesh)
		return compare_meshes(invocation, &sweeps, criteria.tolerance, format);
	return compare_sweeps(&sweeps, criteria, format);
}

const struct command compare_command = {
	.name = "compare",
	.operands = "SWEEP SWEEP",
	.summary = "Judge a sweep, or a result of pairs or accept, by an earlier one",
	.examples = "warmwire compare old.txt new.txt --format markdown\n"
		    "warmwire compare before.json after.json\n",
	.options = options,
	.run = run,
};
