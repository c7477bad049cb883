/* What people and other tools write. A refusal must say why, and a result must be fit to show. */
#include <string.h>

#include "cli/column.h"
#include "common/encoding.h"
#include "daemon/sweeps/live_sweep.h"
#include "import/import.h"
#include "plan/schedule.h"
#include "plan/values.h"
#include "report/csv.h"
#include "report/report.h"
#include "results/series.h"
#include "tests/stress/fuzz.h"

static void check_refusal(struct error *error)
{
	assert(*error->message && !text_make_printable(error->message));
}

static void check_json(json_object *object)
{
	const char *text = json_text(object);
	auto_json json_object *again = NULL;
	struct error error;

	assert(!json_parse_strictly(text, strlen(text), &again, &error));
}

void fuzz_config(struct text *input)
{
	struct error error = { 0 };
	struct config config;

	if (config_parse(&config, "file", input, schedule_read, &error) < 0)
		check_refusal(&error);
	else
		config_free(&config);
}

void fuzz_request(struct text *input)
{
	auto_json json_object *body = NULL, *details = NULL;
	struct error error = { 0 };
	struct live_sweep *sweep = NULL;

	if (!encoding_parse_request(input, &body, &error))
		sweep = live_sweep_plan(body, fuzz_host_config(), &error);
	if (!sweep) {
		check_refusal(&error);
		return;
	}
	assert(sweep->plan.cells.count <= MAX_CELLS &&
	       sweep->result.heading.progress.total <= MAX_TRIALS);
	details = to_json(sweep, &sweep->result);
	check_json(details);
	live_sweep_release(sweep);
}

static void show(const struct sweep *sweep)
{
	auto_json json_object *whole = to_json(sweep, sweep);
	auto_report struct report report = report_of(sweep, NULL);
	struct page page = { .markdown = true };

	check_json(whole);
	report_whole(&page, &report);
	list_for_each(cell, &sweep->cells)
		csv_row(&page.text, sweep, cell);
	text_free(&page.text);
}

void fuzz_import(struct text *input)
{
	auto_json json_object *request = json_new_object();
	auto_import struct import import = { 0 };
	auto_struct(sweep) sweep = { 0 };
	struct error error = { 0 };

	if (import_begin(&import, request, &error) < 0 ||
	    import_read(&import, "file", input, NULL, &error) < 0) {
		check_refusal(&error);
		return;
	}
	sweep = import_conclude(&import);
	show(&sweep);
}

void fuzz_column(struct text *input)
{
	struct column column = { 0 };
	struct error error = { 0 };

	if (column_read(&column, input, input->length % 2 ? "2" : NULL, &error) < 0)
		check_refusal(&error);
	else
		free(steps_find(column.values, column.count).item);
	column_free(&column);
}
