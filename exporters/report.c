#include "exporters/report.h"

#include <string.h>

#include "daemon/analysis/verdict.h"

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

static bool verdict_needs_a_word(json_object *cell)
{
	enum verdict verdict = verdict_of(cell);

	return json_get(cell, "comparison") &&
	       (json_get(cell, "reruns") || verdict == VERDICT_REGRESSED ||
		verdict == VERDICT_IMPROVED || verdict == VERDICT_TOO_NOISY ||
		(verdict == VERDICT_NOT_JUDGED && !json_length(json_get(cell, "flags")) &&
		 !json_get(cell, "error")));
}

static void count(json_object *counts, const char *key)
{
	json_put_u64(counts, key, json_get_u64(counts, key) + 1);
}

/* {ROUTE: {NOTE: how many of its cells have it}}, where "" counts them all. */
static json_object *count_notes(json_object *cells)
{
	json_object *routes = json_new_object();

	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *cell = json_at(cells, i), *notes = json_get(cell, "notes");
		json_object *counts = json_provide(routes, cell_route(cell).text, json_new_object);

		count(counts, "");
		for (size_t j = 0; j < json_length(notes); j++)
			if (*json_scalar(json_at(notes, j)))
				count(counts, json_scalar(json_at(notes, j)));
	}
	return routes;
}

/* What holds for every cell of a route is said once. */
static void add_notes(struct page *page, json_object *cell, const char *name, json_object *routes)
{
	json_object *notes = json_get(cell, "notes"),
		    *counts = json_get(routes, cell_route(cell).text);

	for (size_t i = 0; i < json_length(notes); i++) {
		const char *note = json_scalar(json_at(notes, i));
		uint64_t cells = json_get_u64(counts, note);

		if (!*note || !cells)
			continue;
		if (cells > 1 && cells == json_get_u64(counts, "")) {
			page_item(page, "%s: %s", cell_route(cell).text, note);
			json_put_u64(counts, note, 0);
		} else {
			page_item(page, "%s: %s", name, note);
		}
	}
}

static void remark_on(struct page *page, json_object *cell, json_object *settings,
		      json_object *routes)
{
	auto_text struct text name = { 0 };

	text_add(&name, cell_route(cell).text);
	cell_name_settings(cell, settings, &name);
	if (verdict_needs_a_word(cell))
		page_item(page, "%s: %s. %s", name.data, json_get_string(cell, "verdict"),
			  json_get_string(json_get(cell, "comparison"), "summary"));
	if (json_get(cell, "error"))
		page_item(page, "%s: a trial failed: %s", name.data,
			  json_get_string(cell, "error"));
	if (json_get(cell, "reason"))
		page_item(page, "%s: skipped: %s", name.data, json_get_string(cell, "reason"));
	add_notes(page, cell, name.data, routes);
}

static struct quantity size_in(json_object *cliff, const char *key)
{
	return units_format(UNIT_BYTES, json_get_u64(cliff, key));
}

static void remark_on_cliff(struct page *page, json_object *cliff)
{
	const char *others = json_get_string(cliff, "cell");
	bool recovers = json_get(cliff, "recovered_size");

	page_item(page, "%s%s%s: a cliff: throughput falls by %.0f%% from size %s to %s%s%s.",
		  json_get_string(cliff, "path"), *others ? " " : "", others,
		  100 * json_get_double(cliff, "drop_ratio"), size_in(cliff, "from_size").text,
		  size_in(cliff, "to_size").text, recovers ? ", and is back at " : "",
		  recovers ? size_in(cliff, "recovered_size").text : "");
}

void report_remarks(struct page *page, json_object *sweep)
{
	static const char *const lists[] = { "cells", "skipped" };
	json_object *notes = json_get(json_get(sweep, "import"), "notes");
	auto_json json_object *settings = sweep_telling_settings(sweep, true);
	auto_json json_object *routes = count_notes(json_get(sweep, "cells"));

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; j < json_length(json_get(sweep, lists[i])); j++)
			remark_on(page, json_at(json_get(sweep, lists[i]), j), settings, routes);
	for (size_t i = 0; i < json_length(json_get(sweep, "cliffs")); i++)
		remark_on_cliff(page, json_at(json_get(sweep, "cliffs"), i));
	for (size_t i = 0; i < json_length(notes); i++)
		page_item(page, "%s", json_scalar(json_at(notes, i)));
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
