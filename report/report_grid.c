/*
 * One setting against another. Objects keep the order of their keys, and so serve as ordered
 * sets.
 */
#include <string.h>

#include "report/report.h"
#include "results/flags.h"

static void add_value(struct table *table, json_object *cell, const char *measure, bool *marked)
{
	struct spelt mean = cell_mean(cell, measure ? measure : cell_main_measure(cell));
	const char *status = json_get_string(cell, "status");
	bool doubtful = cell && strcmp(status, status_names[STATUS_VALID]) != 0;
	bool suspect = !strcmp(status, status_names[STATUS_SUSPECT]);

	*marked |= suspect;
	if (doubtful && !suspect)
		table_cell(table, "%s", status);
	else
		table_cell(table, "%s%s", suspect ? "? " : "", mean.text);
}

static void write_grid(struct page *page, json_object *layout, struct grid grid, bool *marked)
{
	auto_text struct text heading = { 0 };
	struct table table = { 0 };

	text_addf(&heading, ">%s", grid.rows);
	table_column(&table, heading.data);
	json_for_each(json_get(layout, "columns"), name, present) {
		text_clear(&heading);
		text_addf(&heading, ">%s",
			  *name && present ? name : (grid.measure ? grid.measure : "throughput"));
		table_column(&table, heading.data);
	}
	json_for_each(json_get(layout, "rows"), row, cells) {
		table_cell(&table, "%s", row);
		json_for_each(json_get(layout, "columns"), column, any)
			add_value(&table, any ? json_get(cells, column) : NULL, grid.measure,
				  marked);
	}
	page_table(page, &table);
}

static bool is_axis(struct grid grid, const char *name)
{
	return !strcmp(grid.rows, name) || (grid.columns && !strcmp(grid.columns, name));
}

static void place(json_object *layouts, json_object *cell, json_object *rest, struct grid grid)
{
	auto_text struct text title = { 0 }, column = { 0 };
	json_object *layout, *row;

	text_add(&title, is_axis(grid, "path") ? "" : cell_route(cell).text);
	text_add(&column, "");
	cell_name_settings(cell, rest, grid.columns ? &title : &column);
	if (grid.columns && *cell_setting(cell, grid.columns).text)
		text_addf(&column, "%s=%s", grid.columns, cell_setting(cell, grid.columns).text);
	layout = json_provide(layouts, title.data, json_new_object);
	json_put_bool(json_provide(layout, "columns", json_new_object), column.data, true);
	row = json_provide(json_provide(layout, "rows", json_new_object),
			   cell_setting(cell, grid.rows).text, json_new_object);
	json_put(row, column.data, json_object_get(cell));
}

void report_grid(struct page *page, json_object *sweep, struct grid grid)
{
	auto_json json_object *rest = sweep_telling_settings(sweep, false),
			      *layouts = json_new_object();
	json_object *cells = json_get(sweep, "cells");
	bool marked = false;

	json_object_object_del(rest, grid.rows);
	json_object_object_del(rest, grid.columns ? grid.columns : grid.rows);
	for (size_t i = 0; i < json_length(cells); i++)
		place(layouts, json_at(cells, i), rest, grid);
	json_for_each(layouts, title, layout) {
		if (*title)
			page_heading(page, 3, "%s", title);
		write_grid(page, layout, grid, &marked);
	}
	if (marked)
		page_line(page, "? marks a suspect cell.");
}
