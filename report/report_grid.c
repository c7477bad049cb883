/* One setting against another. */
#include "report/report.h"

struct entry {
	size_t row, column;
	const struct report_row *cell;
};

/* One table. */
struct layout {
	struct name_index rows, columns;
	LIST_OF(struct entry) entries;
};

static void add_value(struct table *table, const struct report_row *cell,
		      const struct measure *measure, bool *marked)
{
	if (!cell || cell->status > STATUS_SUSPECT) {
		table_cell(table, "%s", cell ? status_names[cell->status] : "");
		return;
	}
	*marked |= cell->status == STATUS_SUSPECT;
	table_cell(table, "%s%s", cell->status == STATUS_SUSPECT ? "? " : "",
		   measure ? text_named(&cell->means, measure->name) : cell->mean);
}

static void write_grid(struct page *page, const struct layout *layout, const char *rows,
		       const struct measure *measure, bool *marked)
{
	size_t width = layout->columns.count;
	auto_free const struct report_row **cells =
		must_calloc(layout->rows.count * width, sizeof(struct report_row *));
	struct table table = { 0 };

	list_for_each(entry, &layout->entries)
		cells[entry->row * width + entry->column] = entry->cell;
	table_right_column(&table, rows);
	list_for_each(name, &layout->columns)
		table_right_column(&table,
				   **name ? *name : (measure ? measure->name : "throughput"));
	for (size_t row = 0; row < layout->rows.count; row++) {
		table_cell(&table, "%s", layout->rows.item[row]);
		for (size_t column = 0; column < width; column++)
			add_value(&table, cells[row * width + column], measure, marked);
	}
	page_table(page, &table);
}

static bool is_axis(struct grid grid, const char *name)
{
	return !strcmp(grid.rows, name) || (grid.columns && !strcmp(grid.columns, name));
}

static const char *value_on(const struct cell_label *label, const char *axis)
{
	return !strcmp(axis, "path") ? label->route : text_named(&label->settings, axis);
}

static void name_place(const struct report *report, const struct cell_label *label,
		       struct grid grid, struct text *title, struct text *column)
{
	text_add(title, is_axis(grid, "path") ? "" : label->route);
	list_for_each(setting, &report->settings)
		if (setting->telling && !is_axis(grid, setting->name))
			label_add_term(label, setting->name, grid.columns ? title : column);
	if (grid.columns && *value_on(label, grid.columns))
		text_addf(column, "%s=%s", grid.columns, value_on(label, grid.columns));
}

void report_grid(struct page *page, const struct report *report, struct grid grid)
{
	auto_name_index struct name_index titles = { 0 };
	LIST_OF(struct layout) layouts = { 0 };
	bool marked = false;

	list_for_each(cell, &report->rows) {
		auto_text struct text title = { 0 }, column = { 0 };
		struct layout *layout;

		name_place(report, &cell->label, grid, &title, &column);
		layout = list_provide(&layouts, &titles, text_string(&title));
		*list_append(&layout->entries) = (struct entry){
			name_index_add(&layout->rows, value_on(&cell->label, grid.rows)),
			name_index_add(&layout->columns, text_string(&column)), cell
		};
	}
	list_for_each(layout, &layouts) {
		if (*titles.item[layout - layouts.item])
			page_heading(page, 3, "%s", titles.item[layout - layouts.item]);
		write_grid(page, layout, grid.rows, report->grid_measure, &marked);
		name_index_free(&layout->rows);
		name_index_free(&layout->columns);
		free(layout->entries.item);
	}
	free(layouts.item);
	if (marked)
		page_line(page, "? marks a suspect cell.");
}
