/* Columns for a terminal. What goes in is made printable, so no text can drive the terminal. */
#pragma once

#include "common/util.h"

#define MAX_COLUMNS 24

/* Starts zeroed. */
struct table {
	size_t columns;
	size_t width[MAX_COLUMNS];
	bool right[MAX_COLUMNS];
	size_t count;
	char **cells;
};

/* All columns come before the first cell. A heading that begins with '>' is aligned right. */
void table_column(struct table *table, const char *heading);
void table_columns(struct table *table, const char *const *headings);

/* An empty cell shows as "-". */
void table_cell(struct table *table, const char *format, ...) printf_like(2, 3);

/* These show NAN as "-". */
void table_quantity(struct table *table, double value, const char *symbol);
void table_percent(struct table *table, double ratio, int decimals);

/* Prints to standard output, and frees. */
void table_print(struct table *table);

/* One line of standard output, with the same care. */
void print_line(const char *format, ...) printf_like(1, 2);
