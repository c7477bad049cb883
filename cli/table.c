#include "cli/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "common/units.h"

static printf_like(1, 0) char *printable(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	text_make_printable(must(text));
	return text;
}

static void add(struct table *table, size_t column, char *text)
{
	table->width[column] = MAX(table->width[column], MAX(strlen(text), 1));
	table->cells = array_grow(table->cells, table->count, sizeof(char *));
	table->cells[table->count++] = text;
}

void table_column(struct table *table, const char *heading)
{
	table->right[table->columns] = *heading == '>';
	add(table, table->columns++, must_strdup(heading + (*heading == '>')));
}

void table_columns(struct table *table, const char *const *headings)
{
	while (*headings)
		table_column(table, *headings++);
}

void table_cell(struct table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(table, table->count % table->columns, printable(format, arguments));
	va_end(arguments);
}

void table_quantity(struct table *table, double value, const char *symbol)
{
	table_cell(table, "%s", isnan(value) ? "" : units_approximate(value, symbol).text);
}

void table_percent(struct table *table, double ratio, int decimals)
{
	double smallest = pow(10, -decimals);

	if (isnan(ratio))
		table_cell(table, "-");
	else if (ratio > 0 && 100 * ratio < smallest)
		table_cell(table, "<%.*f%%", decimals, smallest);
	else
		table_cell(table, "%.*f%%", ratio > 0 ? decimals : 0, 100 * ratio);
}

void table_print(struct table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % table->columns;
		bool last = column == table->columns - 1;
		int width = (int)table->width[column];

		printf("%*s%s", table->right[column] ? width : (last ? 0 : -width),
		       *table->cells[i] ? table->cells[i] : "-", last ? "\n" : "  ");
		free(table->cells[i]);
	}
	free(table->cells);
	*table = (struct table){ 0 };
}

void print_line(const char *format, ...)
{
	auto_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = printable(format, arguments);
	va_end(arguments);
	puts(text);
}
