#include "cli/sweep_table.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/table.h"
#include "common/settings.h"
#include "common/text.h"

static json_object *setting_of(json_object *cell, const struct setting *setting)
{
	return json_get(json_get(cell, "settings"), setting->name);
}

static struct quantity spell(json_object *cell, const struct setting *setting)
{
	json_object *given = setting_of(cell, setting);
	struct error ignored;
	uint64_t value;

	if (!given || setting_parse(setting, json_object_get_string(given), &value, &ignored) < 0)
		return (struct quantity){ "" };
	return setting_format(setting, value);
}

/* The size, and whatever was asked for or differs between cells. */
static bool is_worth_a_column(json_object *sweep, const struct setting *setting)
{
	json_object *cells = json_get(sweep, "cells"), *first = NULL;

	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *value = setting_of(json_at(cells, i), setting);

		if (first && value && !json_object_equal(first, value))
			return true;
		first = first ? first : value;
	}
	return !strcmp(setting->name, "size") ||
	       json_get(json_get(sweep, "request"), setting->name);
}

static double measure(json_object *cell, const char *name, const char *statistic)
{
	return json_get_double(json_get(json_get(cell, "measures"), name), statistic);
}

static void add_results(struct table *table, json_object *cell)
{
	json_object *flags = json_get(cell, "flags");
	auto_text struct text status = { 0 };

	table_quantity(table, measure(cell, "throughput_bps", "value"), "bit/s");
	table_percent(table,
		      measure(cell, "throughput_bps", "std") /
			      measure(cell, "throughput_bps", "mean"),
		      1);
	table_quantity(table, measure(cell, "messages_per_second", "value"), "");
	table_percent(table, measure(cell, "loss_ratio", "value"), 2);
	table_quantity(table, measure(cell, "rtt_p50_seconds", "value"), "s");
	table_percent(table, measure(cell, "tx_useful_ratio", "value"), 0);
	table_percent(table, measure(cell, "rx_useful_ratio", "value"), 0);
	table_cell(table, "%s", json_get_string(cell, "wire"));
	table_cell(table, "%s", json_get_string(cell, "limited_by"));
	text_add(&status, json_get_string(cell, "status"));
	for (size_t i = 0; i < json_length(flags); i++)
		text_addf(&status, "%s%s", i ? ", " : ": ",
			  json_object_get_string(json_at(flags, i)));
	table_cell(table, "%s", text_string(&status));
}

static void add_headings(struct table *table, const bool *shown)
{
	static const char *const results[] = { ">THROUGHPUT", ">SPREAD", ">MSG/S",  ">LOSS",
					       ">RTT",        ">TX USE", ">RX USE", "WIRE",
					       "LIMITED BY",  "STATUS",  NULL };

	table_column(table, "PATH");
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		char heading[32];

		snprintf(heading, sizeof(heading), ">%s", setting_table[i].name);
		for (char *letter = heading; *letter; letter++)
			*letter = (char)toupper(*letter);
		if (shown[i])
			table_column(table, heading);
	}
	table_columns(table, results);
}

static void print_cells(json_object *cells, const bool *shown)
{
	struct table table = { 0 };

	add_headings(&table, shown);
	for (size_t i = 0; i < json_length(cells); i++) {
		table_cell(&table, "%s", json_get_string(json_at(cells, i), "path"));
		for (size_t j = 0; j < SETTING_COUNT; j++)
			if (shown[j])
				table_cell(&table, "%s",
					   spell(json_at(cells, i), &setting_table[j]).text);
		add_results(&table, json_at(cells, i));
	}
	table_print(&table);
}

static void print_remark(json_object *cell, const bool *shown, const char *kind, const char *remark)
{
	auto_text struct text name = { 0 };

	text_add(&name, json_get_string(cell, "path"));
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (shown[i] && setting_of(cell, &setting_table[i]))
			text_addf(&name, " %s=%s", setting_table[i].name,
				  spell(cell, &setting_table[i]).text);
	print_line("%s: %s%s", text_string(&name), kind, remark);
}

static void print_remarks(json_object *cells, const bool *shown)
{
	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *cell = json_at(cells, i), *notes = json_get(cell, "notes");

		if (json_get(cell, "error"))
			print_remark(cell, shown,
				     "a trial failed: ", json_get_string(cell, "error"));
		if (json_get(cell, "reason"))
			print_remark(cell, shown, "skipped: ", json_get_string(cell, "reason"));
		for (size_t j = 0; j < json_length(notes); j++)
			print_remark(cell, shown, "", json_object_get_string(json_at(notes, j)));
	}
}

void sweep_print(json_object *sweep)
{
	json_object *progress = json_get(sweep, "progress");
	bool shown[SETTING_COUNT];

	for (size_t i = 0; i < SETTING_COUNT; i++)
		shown[i] = is_worth_a_column(sweep, &setting_table[i]);
	if (json_length(json_get(sweep, "cells"))) {
		print_cells(json_get(sweep, "cells"), shown);
		putchar('\n');
	}
	print_remarks(json_get(sweep, "cells"), shown);
	print_remarks(json_get(sweep, "skipped"), shown);
	print_line("Sweep %s: %s, with %ju of %ju trials.", json_get_string(sweep, "id"),
		   json_get_string(sweep, "state"), (uintmax_t)json_get_u64(progress, "done"),
		   (uintmax_t)json_get_u64(progress, "total"));
}
