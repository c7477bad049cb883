/* warmwire show. */
#include "cli/results.h"
#include "common/spelling.h"

static const struct option_spec options[] = {
	{ FORMAT_OPTION },
	{ "rows", "SETTING", "a table of this setting, or of path, against the others", ONE_VALUE },
	{ "columns", "SETTING", "or against only this one", ONE_VALUE },
	{ "measure", "MEASURE", "what that table holds; by default throughput_bps", ONE_VALUE },
	{ 0 },
};

/* Replaces *@word with the spelling that is among the @known settings or measures. */
static int find_among(const struct name_index *known, const char *what, const char **word,
		      struct error *error)
{
	struct spelling spelling = { .word = *word };

	list_for_each(name, known) {
		if (text_same_key(*name, *word)) {
			*word = *name;
			return 0;
		}
		spelling_offer(&spelling, *name);
	}
	spelling_refuse(&spelling, "", error);
	error_prefix(error, "'%.40s' is not among the sweep's %s", *word, what);
	return -EINVAL;
}

static int find_axis(const struct report *report, const char **word, struct error *error)
{
	if (!*word || !report->rows.count || !strcmp(*word, "path"))
		return 0;
	return find_among(&report->setting_names, "settings", word, error);
}

static int check_measure(const struct report *report, const char *word, struct error *error)
{
	auto_name_index struct name_index known = { 0 };

	for_each_measure(measure)
		if (report->measures & measure_bit(measure))
			name_index_add(&known, measure->name);
	return word && report->rows.count ? find_among(&known, "measures", &word, error) : 0;
}

static int print_grid(const struct sweep *sweep, struct grid grid, const char *measure,
		      enum format format, struct error *error)
{
	auto_report struct report report = report_of(sweep, measure_find(or_empty(measure)));
	struct page page = { .markdown = format == FORMAT_MARKDOWN };

	grid.rows = grid.rows ? grid.rows : "size";
	if (format != FORMAT_TABLE && format != FORMAT_MARKDOWN)
		return error_set(
			error, EINVAL,
			"--rows, --columns and --measure are for the formats table and markdown");
	if (find_axis(&report, &grid.rows, error) < 0 ||
	    find_axis(&report, &grid.columns, error) < 0 ||
	    check_measure(&report, measure, error) < 0)
		return -EINVAL;
	if (grid.columns && !strcmp(grid.rows, grid.columns))
		return error_set(error, EINVAL, "the rows are %.40s already", grid.rows);
	report_grid(&page, &report, grid);
	report_state(&page, sweep);
	page_print(&page);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct grid grid = { invocation_option(invocation, "rows"),
			     invocation_option(invocation, "columns") };
	const char *measure = invocation_option(invocation, "measure");
	auto_sweeps struct sweeps sweeps = { 0 };
	bool as_grid = grid.rows || grid.columns || measure, bad = false;
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    load_operands(invocation, &sweeps, &error) < 0)
		return complain(&error);
	if (!as_grid)
		print_sweeps(&sweeps, format);
	list_for_each(sweep, &sweeps) {
		if (as_grid && print_grid(sweep, grid, measure, format, &error) < 0)
			return complain(&error);
		bad |= has_bad_result(sweep);
	}
	return bad ? EXIT_FINDING : EXIT_SUCCESS;
}

const struct command show_command = {
	.name = "show",
	.operands = "SWEEP...",
	.summary = "Print sweeps, by id, from exported files, or from other tools' output",
	.examples = "warmwire show result.json --format csv\n"
		    "warmwire show result.json --rows size --columns streams\n",
	.options = options,
	.run = run,
};
