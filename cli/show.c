/* warmwire show. */
#include <string.h>

#include "cli/results.h"
#include "common/spelling.h"

static const struct option_spec *options(void)
{
	static const struct option_spec specs[] = {
		FORMAT_OPTION,
		{ "rows", "SETTING", "a table of this setting, or of path, against the others",
		  ONE_VALUE },
		{ "columns", "SETTING", "or against only this one", ONE_VALUE },
		{ "measure", "MEASURE", "what that table holds; by default throughput_bps",
		  ONE_VALUE },
		{ 0 },
	};

	return specs;
}

/* Replaces *@word with the spelling that some cell has among its settings or measures. */
static int find_member(json_object *sweep, const char *group, const char **word,
		       struct error *error)
{
	json_object *cells = json_get(sweep, "cells");
	struct spelling spelling = { .word = *word };

	if (!*word || !json_length(cells) || (!strcmp(*word, "path") && !strcmp(group, "settings")))
		return 0;
	for (size_t i = 0; i < json_length(cells); i++) {
		json_for_each(json_get(json_at(cells, i), group), name, value) {
			if (value && text_same_key(name, *word)) {
				*word = name;
				return 0;
			}
			spelling_offer(&spelling, name);
		}
	}
	spelling_refuse(&spelling, "", error);
	error_prefix(error, "'%.40s' is not among the sweep's %s", *word, group);
	return -EINVAL;
}

static int print_grid(json_object *sweep, struct grid grid, enum format format, struct error *error)
{
	struct page page = { .markdown = format == FORMAT_MARKDOWN };

	grid.rows = grid.rows ? grid.rows : "size";
	if (format != FORMAT_TABLE && format != FORMAT_MARKDOWN)
		return error_set(
			error, EINVAL,
			"--rows, --columns and --measure are for the formats table and markdown");
	if (find_member(sweep, "settings", &grid.rows, error) < 0 ||
	    find_member(sweep, "settings", &grid.columns, error) < 0 ||
	    find_member(sweep, "measures", &grid.measure, error) < 0)
		return -EINVAL;
	if (grid.columns && !strcmp(grid.rows, grid.columns))
		return error_set(error, EINVAL, "the rows are %.40s already", grid.rows);
	report_grid(&page, sweep, grid);
	report_state(&page, sweep);
	page_print(&page);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct grid grid = { invocation_option(invocation, "rows"),
			     invocation_option(invocation, "columns"),
			     invocation_option(invocation, "measure") };
	auto_json json_object *sweeps = json_new_array();
	bool bad = false;
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    load_operands(invocation, sweeps, &error) < 0)
		return complain(&error);
	for (size_t i = 0; i < json_length(sweeps); i++) {
		if (!grid.rows && !grid.columns && !grid.measure)
			print_sweep(json_at(sweeps, i), format, !i);
		else if (print_grid(json_at(sweeps, i), grid, format, &error) < 0)
			return complain(&error);
		bad |= has_bad_result(json_at(sweeps, i));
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
