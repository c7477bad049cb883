#include "report/report.h"

#include <string.h>

int format_parse(const char *name, enum format count, enum format *format, struct error *error)
{
	static const char *const names[FORMAT_COUNT] = { "json", "csv", "markdown", "table" };
	auto_text struct text known = { 0 };

	for (*format = 0; *format < MIN(count, FORMAT_COUNT); ++*format) {
		if (!strcasecmp(name, names[*format]))
			return 0;
		text_addf(&known, "%s%s", *format ? ", " : "", names[*format]);
	}
	error_format(error, "'%.40s' is not one of %s", name, text_string(&known));
	return error_blame(error, -EINVAL, "format");
}

/* Other tools differ in what they measure, so only columns that some cell has are shown. */
static void report_imported_cells(struct page *page, json_object *cells, json_object *settings)
{
	static const struct {
		const char *measure, *heading;
	} columns[] = {
		{ "throughput_bps", ">THROUGHPUT" }, { "messages_per_second", ">MSG/S" },
		{ "loss_ratio", ">LOSS" },           { "latency_seconds", ">LATENCY" },
		{ "latency_p50_seconds", ">P50" },   { "latency_p99_seconds", ">P99" },
		{ "algbw_bps", ">ALGBW" },           { "busbw_bps", ">BUSBW" },
	};
	bool shown[ARRAY_SIZE(columns)] = { 0 };
	struct table table = { 0 };

	table_setting_columns(&table, settings);
	for (size_t j = 0; j < ARRAY_SIZE(columns); j++) {
		for (size_t i = 0; i < json_length(cells) && !shown[j]; i++)
			shown[j] = json_get(json_get(json_at(cells, i), "measures"),
					    columns[j].measure);
		if (shown[j])
			table_column(&table, columns[j].heading);
	}
	table_columns(&table, (const char *const[]){ "VERDICT", "STATUS", NULL });
	for (size_t i = 0; i < json_length(cells); i++) {
		table_settings(&table, json_at(cells, i), settings);
		for (size_t j = 0; j < ARRAY_SIZE(columns); j++)
			if (shown[j])
				table_cell(&table, "%s",
					   cell_mean(json_at(cells, i), columns[j].measure).text);
		table_verdict(&table, json_at(cells, i));
		table_status(&table, json_at(cells, i));
	}
	page_table(page, &table);
}

static void add_results(struct table *table, json_object *cell)
{
	table_cell(table, "%s", cell_mean(cell, cell_main_measure(cell)).text);
	table_quantity(table, cell_measure(cell, "messages_per_second", "value"), "");
	table_percent(table, cell_measure(cell, "loss_ratio", "value"), 2);
	table_quantity(table, cell_measure(cell, "rtt_p50_seconds", "value"), "s");
	table_percent(table, cell_measure(cell, "tx_useful_ratio", "value"), 0);
	table_percent(table, cell_measure(cell, "rx_useful_ratio", "value"), 0);
	table_cell(table, "%s", json_get_string(cell, "wire"));
	table_cell(table, "%s", json_get_string(cell, "limited_by"));
	table_verdict(table, cell);
	table_status(table, cell);
}

void report_cells(struct page *page, json_object *sweep)
{
	static const char *const results[] = { ">MSG/S",  ">LOSS", ">RTT",       ">TX USE",
					       ">RX USE", "WIRE",  "LIMITED BY", "VERDICT",
					       "STATUS",  NULL };
	auto_json json_object *settings = sweep_telling_settings(sweep, true);
	json_object *cells = json_get(sweep, "cells");
	bool searched = strstr(json_get_string(json_at(cells, 0), "cell"), "search=");
	struct table table = { 0 };

	if (sweep_is_of_other_tools(sweep)) {
		report_imported_cells(page, cells, settings);
		return;
	}
	table_column(&table, "PATH");
	table_setting_columns(&table, settings);
	table_column(&table, searched ? ">LOSS-FREE" : ">THROUGHPUT");
	table_columns(&table, results);
	for (size_t i = 0; i < json_length(cells); i++) {
		table_cell(&table, "%s", cell_route(json_at(cells, i)).text);
		table_settings(&table, json_at(cells, i), settings);
		add_results(&table, json_at(cells, i));
	}
	page_table(page, &table);
}

void report_state(struct page *page, json_object *sweep)
{
	json_object *progress = json_get(sweep, "progress"), *shard = json_get(sweep, "shard");
	auto_text struct text verdicts = { 0 }, missing = { 0 }, part = { 0 };

	sweep_count_verdicts(sweep, &verdicts);
	join_strings(json_get(sweep, "missing_shards"), ", ", &missing);
	if (shard)
		text_addf(&part, ", shard %ju/%ju", (uintmax_t)json_get_u64(shard, "index"),
			  (uintmax_t)json_get_u64(shard, "count"));
	page_line(page, "Sweep %s%s: %s, with %ju of %ju trials%s%s%s%s.",
		  json_get_string(sweep, "id"), text_string(&part), json_get_string(sweep, "state"),
		  (uintmax_t)json_get_u64(progress, "done"),
		  (uintmax_t)json_get_u64(progress, "total"), verdicts.length ? "; " : "",
		  text_string(&verdicts), missing.length ? "; missing shards: " : "",
		  text_string(&missing));
}
