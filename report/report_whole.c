/* The report that goes into a pull request or a wiki as it is. */
#include <math.h>
#include <string.h>

#include "report/report.h"
#include "results/flags.h"

static void add_fact(struct table *table, const char *prefix, const char *name, json_object *value)
{
	if (json_object_is_type(value, json_type_object) ||
	    json_object_is_type(value, json_type_array) || !*json_scalar(value))
		return;
	table_cell(table, "%s%s", prefix, name);
	table_cell(table, "%s", json_scalar(value));
}

static void add_facts(struct table *table, const char *prefix, json_object *facts)
{
	json_for_each(facts, name, value)
		add_fact(table, prefix, name, value);
}

static void report_ports(struct page *page, json_object *ports)
{
	static const char *const headings[] = { "PORT", "NAMESPACE", "DRIVER", "FIRMWARE", "PCI",
						"FEC",  ">MTU",      ">SPEED", NULL };
	static const char *const keys[] = { "device", "netns", "driver", "firmware",
					    "pci",    "fec",   "mtu" };
	struct table table = { 0 };

	table_columns(&table, headings);
	for (size_t i = 0; i < json_length(ports); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(keys); j++)
			table_cell(&table, "%s", json_scalar(json_get(json_at(ports, i), keys[j])));
		table_quantity(&table, json_get_double(json_at(ports, i), "speed_bps"), "bit/s");
	}
	page_table(page, &table);
}

static void report_system(struct page *page, json_object *sweep)
{
	json_object *host = json_get(sweep, "host"), *shards = json_get(sweep, "shards");
	struct table table = { 0 };

	page_heading(page, 2, "System under test");
	table_columns(&table, (const char *const[]){ "WHAT", "IS", NULL });
	add_facts(&table, "", host);
	add_facts(&table, "version of ", json_get(host, "libraries"));
	json_for_each(json_get(host, "gpus"), pci, gpu) {
		auto_text struct text prefix = { 0 };

		text_addf(&prefix, "GPU %s ", pci);
		add_facts(&table, prefix.data, gpu);
	}
	add_facts(&table, "label ", json_get(sweep, "labels"));
	for (size_t i = 0; i < json_length(shards); i++)
		add_fact(&table, "host of shard ",
			 json_scalar(json_get(json_at(shards, i), "index")),
			 json_get(json_get(json_at(shards, i), "host"), "name"));
	page_table(page, &table);
	report_ports(page, json_get(host, "ports"));
}

static double merit(json_object *cell)
{
	if (flags_status(flags_from_json(json_get(cell, "flags"))) == STATUS_INVALID)
		return NAN;
	return cell_measure(cell, cell_main_measure(cell), "value");
}

static json_object *best_by_path(json_object *cells)
{
	json_object *best = json_new_object();

	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *cell = json_at(cells, i);
		struct route_name route = cell_route(cell);

		if (merit(cell) > fmax(merit(json_get(best, route.text)), -1))
			json_put(best, route.text, json_object_get(cell));
	}
	return best;
}

static void report_best(struct page *page, json_object *best)
{
	static const char *const headings[] = { "PATH",   "TRANSPORT", "CELL",       ">THROUGHPUT",
						">LOSS",  "WIRE",      "LIMITED BY", "VERDICT",
						"STATUS", NULL };
	struct table table = { 0 };

	page_heading(page, 2, "Best cell of each path");
	table_columns(&table, headings);
	json_for_each(best, path, cell) {
		table_cell(&table, "%s", path);
		table_cell(&table, "%s", json_get_string(cell, "transport"));
		table_cell(&table, "%s", json_get_string(cell, "cell"));
		table_cell(&table, "%s", cell_mean(cell, cell_main_measure(cell)).text);
		table_percent(&table, cell_measure(cell, "loss_ratio", "value"), 2);
		table_cell(&table, "%s", json_get_string(cell, "wire"));
		table_cell(&table, "%s", json_get_string(cell, "limited_by"));
		table_verdict(&table, cell);
		table_status(&table, cell);
	}
	page_table(page, &table);
}

static void report_cores(struct page *page, json_object *best)
{
	static const char *const headings[] = { "PATH",  "END",     ">CPU", "POLL",
						">BUSY", ">USEFUL", NULL };
	struct table table = { 0 };

	page_heading(page, 2, "Cores in the best cells");
	table_columns(&table, headings);
	json_for_each(best, path, cell) {
		for (size_t i = 0; i < json_length(json_get(cell, "cpus")); i++) {
			json_object *core = json_at(json_get(cell, "cpus"), i);

			table_cell(&table, "%s", path);
			table_cell(&table, "%s", json_get_string(core, "role"));
			table_cell(&table, "%s", json_scalar(json_get(core, "cpu")));
			table_cell(&table, "%s", json_get_string(core, "poll"));
			table_percent(&table, json_get_double(core, "busy_ratio"), 0);
			table_percent(&table, json_get_double(core, "useful_ratio"), 0);
		}
	}
	page_table(page, &table);
}

static void report_method(struct page *page, json_object *sweep)
{
	if (json_get(sweep, "import"))
		page_line(page,
			  "Imported at %s. Results are mean ± standard deviation, of up to %ju "
			  "repeats.",
			  json_get_string(sweep, "started"),
			  (uintmax_t)json_get_u64(sweep, "repeats"));
	if (!json_get(sweep, "started") || json_get(sweep, "import"))
		return;
	page_line(page,
		  "Begun at %s. Throughput is the payload received, as mean ± standard deviation. "
		  "Trials of each cell: %ju, of %g s after a warm-up of %g s.",
		  json_get_string(sweep, "started"), (uintmax_t)json_get_u64(sweep, "repeats"),
		  json_get_double(sweep, "duration_seconds"),
		  json_get_double(sweep, "warmup_seconds"));
}

void report_whole(struct page *page, json_object *sweep)
{
	auto_json json_object *best = best_by_path(json_get(sweep, "cells"));
	const char *name = json_get_string(sweep, "name");
	struct page remarks = { .markdown = page->markdown };

	page_heading(page, 1, "Warmwire sweep %s", *name ? name : json_get_string(sweep, "id"));
	report_state(page, sweep);
	report_method(page, sweep);
	report_system(page, sweep);
	if (json_object_object_length(best) && !sweep_is_of_other_tools(sweep)) {
		report_best(page, best);
		page_heading(page, 2, "Throughput by size");
		report_grid(page, sweep, (struct grid){ .rows = "size" });
		report_cores(page, best);
	}
	page_heading(page, 2, "All cells");
	report_cells(page, sweep);
	report_remarks(&remarks, sweep);
	if (remarks.text.length)
		page_heading(page, 2, "Notes");
	text_add(&page->text, text_string(&remarks.text));
	text_free(&remarks.text);
}
