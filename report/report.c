#include "report/report.h"

#include <ctype.h>

int format_parse(const char *name, enum format count, enum format *format, struct error *error)
{
	static const char *const names[FORMAT_COUNT] = { "json", "csv", "markdown", "junit",
							 "table" };
	auto_text struct text known = { 0 };

	for (*format = 0; *format < MIN(count, FORMAT_COUNT); ++*format) {
		if (!strcasecmp(name, names[*format]))
			return 0;
		text_addf(&known, "%s%s", *format ? ", " : "", names[*format]);
	}
	error_format(error, "'%.40s' is not one of %s", name, text_string(&known));
	return error_blame(error, -EINVAL, "format");
}

void report_setting_columns(struct table *table, const struct report *report, bool asked)
{
	list_for_each(setting, &report->settings) {
		auto_text struct text heading = { 0 };

		text_add(&heading, setting->name);
		for (char *letter = heading.data; *letter; letter++)
			*letter = (char)toupper((uint8_t)*letter);
		if (setting->telling || (asked && setting->asked))
			table_right_column(table, heading.data);
	}
}

void report_settings(struct table *table, const struct report *report, const struct report_row *row,
		     bool asked)
{
	list_for_each(setting, &report->settings)
		if (setting->telling || (asked && setting->asked))
			table_cell(table, "%s", text_named(&row->label.settings, setting->name));
}

/* Other tools differ in what they measure, so only columns that some cell has are shown. */
static bool has_column(const struct report *report, const struct measure *measure)
{
	return measure->column && report->measures & measure_bit(measure);
}

static void add_imported_cells(struct table *table, const struct report *report)
{
	report_setting_columns(table, report, true);
	for_each_measure(measure)
		if (has_column(report, measure))
			table_right_column(table, measure->column);
	table_columns(table, "VERDICT", "STATUS");
	list_for_each(row, &report->rows) {
		report_settings(table, report, row, true);
		for_each_measure(measure)
			if (has_column(report, measure))
				table_cell(table, "%s", text_named(&row->means, measure->name));
		table_cell(table, "%s", row->verdict);
		table_cell(table, "%s", row->status_text);
	}
}

static void add_own_cells(struct table *table, const struct report *report)
{
	table_columns(table, "PATH");
	report_setting_columns(table, report, true);
	table_right_column(table, report->is_search ? "LOSS-FREE" : "THROUGHPUT");
	table_columns(table, ">MSG/S", ">LOSS", ">RTT", ">TX USE", ">RX USE", "WIRE", "LIMITED BY",
		      "VERDICT", "STATUS");
	list_for_each(row, &report->rows) {
		table_cell(table, "%s", row->label.route);
		report_settings(table, report, row, true);
		table_cell(table, "%s", row->mean);
		table_quantity(table, row->messages, "");
		table_percent(table, row->loss, 2);
		table_quantity(table, row->rtt, "s");
		table_percent(table, row->tx_useful, 0);
		table_percent(table, row->rx_useful, 0);
		table_cell(table, "%s", wire_names[row->wire]);
		table_cell(table, "%s", bottleneck_names[row->limited_by]);
		table_cell(table, "%s", row->verdict);
		table_cell(table, "%s", row->status_text);
	}
}

void report_cells(struct page *page, const struct report *report)
{
	struct table table = { 0 };

	if (report_is_of_other_tools(report))
		add_imported_cells(&table, report);
	else
		add_own_cells(&table, report);
	page_table(page, &table);
}

void report_state(struct page *page, const struct sweep *sweep)
{
	const struct sweep_heading *heading = &sweep->heading;
	struct spelt verdicts = verdict_counts(heading);
	auto_text struct text missing = { 0 }, part = { 0 };

	if (sweep->merge)
		list_for_each(shard, &sweep->merge->missing_shards)
			text_addf(&missing, "%s%ju",
				  missing.length ? ", " : "; missing shards: ", (uintmax_t)*shard);
	if (heading->shard)
		text_addf(&part, ", shard %ju/%ju", (uintmax_t)heading->shard->index,
			  (uintmax_t)heading->shard->count);
	page_line(page, "Sweep %s%s: %s, with %ju of %ju trials%s%s%s.", or_empty(heading->id),
		  text_string(&part), sweep_state_name(heading->state),
		  (uintmax_t)heading->progress.done, (uintmax_t)heading->progress.total,
		  *verdicts.text ? "; " : "", verdicts.text, text_string(&missing));
}
