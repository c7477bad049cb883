/*
 * A sweep for people. Its cells are passed in one by one, and only a small row is kept of each, so
 * that the daemon need not hold a whole sweep to report on it.
 */
#pragma once

#include "report/cell_text.h"
#include "report/name_index.h"

enum format { FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_JUNIT, FORMAT_TABLE, FORMAT_COUNT };

/* Of the first @count formats. */
int format_parse(const char *name, enum format count, enum format *format, struct error *error);

/* The strings of the following structs belong to their report. */

struct named_text {
	const char *name, *text;
};

typedef LIST_OF(struct named_text) named_texts;

/* What names a cell to a reader. */
struct cell_label {
	const char *route;
	named_texts settings;
};

struct report_row {
	struct cell_label label;
	const char *mean, *verdict, *status_text;
	named_texts means; /* of the grid's measure, and of those with a column for imports */
	double messages, loss, rtt, tx_useful, rx_useful;
	enum status status;
	enum wire wire;
	enum bottleneck limited_by;
};

struct report_setting {
	const char *name, *first_value;
	bool asked;   /* the request names it */
	bool telling; /* it varies, or is always shown */
};

struct best_cell {
	size_t row;
	double value;
	const char *transport, *name;
	struct setup setup;
};

/* The cells that say the same. The first speaks for them. */
struct remark_group {
	size_t first, cells; /* the first is a row, or one of the sweep's skipped cells */
	const char *label, *text, *remedy;
	bool of_route, skipped, differ;
};

/* Starts zeroed, but for the first two. Each index has the names of the list after it. */
struct report {
	const struct sweep *sweep;          /* whose cells are not looked at */
	const struct measure *grid_measure; /* NULL for each cell's leading one */

	struct name_index strings;
	LIST_OF(struct report_row) rows;
	bool is_search, has_own_traffic;
	uint64_t measures; /* that some cell has */

	struct name_index setting_names;
	LIST_OF(struct report_setting) settings;
	struct name_index routes;
	LIST_OF(size_t) route_cells;
	struct name_index best_routes;
	LIST_OF(struct best_cell) best;
	struct name_index remark_keys;
	LIST_OF(struct remark_group) remarks;
};

void report_add(struct report *report, const struct cell *cell);
void report_free(struct report *report);

#define auto_report __attribute__((cleanup(report_free)))

/* With all the cells of @sweep. */
struct report report_of(const struct sweep *sweep, const struct measure *grid_measure);

/* Whether it has cells, and all of them are imported. */
static inline bool report_is_of_other_tools(const struct report *report)
{
	return report->rows.count && !report->has_own_traffic;
}

/* A column for each setting that tells cells apart or was @asked for, and a row's values there. */
void report_setting_columns(struct table *table, const struct report *report, bool asked);
void report_settings(struct table *table, const struct report *report, const struct report_row *row,
		     bool asked);

/* A row for each cell. */
void report_cells(struct page *page, const struct report *report);

/* Notes, verdicts that need a word, cliffs, and what was skipped. Once for each report. */
void report_remarks(struct page *page, struct report *report);

/* One line on how it ended. */
void report_state(struct page *page, const struct sweep *sweep);

struct grid {
	const char *rows;
	const char *columns; /* NULL for all else that varies on a path */
};

/* One setting against another, in a table for each combination of the rest. */
void report_grid(struct page *page, const struct report *report, struct grid grid);

/* All of the above, with the system under test, the best cells and their cores. */
void report_whole(struct page *page, struct report *report);

/* For the files of this folder. */

/* "" if there is none of that name. */
const char *text_named(const named_texts *texts, const char *name);

/* The caller frees settings.item. */
struct cell_label report_label(struct report *report, const struct identity *identity);

/* Appends "NAME=VALUE", if the cell has that setting. */
void label_add_term(const struct cell_label *label, const char *name, struct text *text);

/* Of the cell that is about to become the next row. */
void report_add_remarks(struct report *report, const struct cell *cell);
