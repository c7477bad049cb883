/*
 * Columns for a terminal or Markdown. No text that goes in can drive the one or mark up the
 * other.
 */
#pragma once

#include "common/text.h"

/* Starts zeroed. */
struct table {
	size_t columns, count;
	bool *right;
	struct text cells; /* each ends with a NUL */
};

/* All columns come before the first cell. A heading that begins with '>' is aligned right. */
#define table_columns(table, ...)                                                                  \
	table_add_columns(table, (const char *const[]){ __VA_ARGS__, NULL })
void table_add_columns(struct table *table, const char *const *headings);
void table_right_column(struct table *table, const char *heading);

/* An empty cell shows as "-". */
void table_cell(struct table *table, const char *format, ...) printf_like(2, 3);

/* Of the wall clock, to the second; 0 shows as "-". */
void table_time(struct table *table, uint64_t nanoseconds);

/* Shows "-" unless it is @known. */
void table_count(struct table *table, bool known, uint64_t count);

/* These show NAN as "-". */
void table_quantity(struct table *table, double value, const char *symbol);
void table_percent(struct table *table, double ratio, int decimals);

/* Lines and tables, one after the other. Starts zeroed, but for @markdown. */
struct page {
	bool markdown;
	struct text text;
};

void page_heading(struct page *page, int level, const char *format, ...) printf_like(3, 4);
void page_line(struct page *page, const char *format, ...) printf_like(2, 3);
void page_item(struct page *page, const char *format, ...) printf_like(2, 3);

/* Frees @table. One without rows is left out. */
void page_table(struct page *page, struct table *table);

/* These print to standard output, and free. */
void page_print(struct page *page);
void table_print(struct table *table);

/* One line of standard output, with the same care. */
void print_line(const char *format, ...) printf_like(1, 2);
