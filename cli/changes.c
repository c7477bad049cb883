/* warmwire changes. */
#include <math.h>

#include "cli/column.h"
#include "cli/results.h"
#include "results/series.h"

static const struct option_spec options[] = {
	{ "column", "COLUMN", "of a file with several: its heading, or its number from 1",
	  ONE_VALUE },
	{ 0 },
};

static void print_changes(const struct steps *steps, size_t count)
{
	struct table table = { 0 };

	if (!steps->count) {
		print_line("No step in %zu numbers.", count);
		return;
	}
	table_columns(&table, ">INDEX", ">BEFORE", ">AFTER", ">CHANGE");
	list_for_each(step, steps) {
		double before = step->before, after = step->after;

		table_cell(&table, "%ju", (uintmax_t)step->index);
		table_cell(&table, "%.6g", before);
		table_cell(&table, "%.6g", after);
		if (fabs(before) > 0)
			table_cell(&table, "%+.1f%%", 100 * (after - before) / fabs(before));
		else
			table_cell(&table, "-");
	}
	table_print(&table);
}

static void report(const struct column *column, bool json)
{
	auto_json json_object *answer = json_new_object();
	json_object *changes = json_put(answer, "changes", json_new_array());
	struct steps steps = steps_find(column->values, column->count);

	list_for_each(step, &steps) {
		step->index = column->row[step->index];
		json_append(changes, to_json(step, step));
	}
	if (json)
		print_json(answer);
	else
		print_changes(&steps, column->count);
	free(steps.item);
}

static int run(struct invocation *invocation)
{
	auto_text struct text content = { 0 };
	struct column column = { 0 };
	struct error error;
	int rc;

	if (invocation_count_operands(invocation, 1, 1, &error) < 0 ||
	    read_operand(invocation->operands[0], &content, &error) < 0)
		return complain(&error);
	rc = column_read(&column, &content, invocation_option(invocation, "column"), &error);
	if (rc < 0)
		error_prefix(&error, "%.200s: ", invocation->operands[0]);
	else
		report(&column, invocation->json);
	column_free(&column);
	return rc < 0 ? complain(&error) : EXIT_SUCCESS;
}

const struct command changes_command = {
	.name = "changes",
	.operands = "FILE",
	.summary = "Find the steps in a column of numbers",
	.examples = "warmwire changes history.csv --column throughput_bps\n",
	.options = options,
	.run = run,
};
