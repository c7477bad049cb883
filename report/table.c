#include "report/table.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/units.h"

static printf_like(1, 0) char *printable(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	text_make_printable(must(text));
	return text;
}

static void add_column(struct table *table, const char *heading, bool right)
{
	table->right = array_grow(table->right, table->columns, sizeof(bool));
	table->right[table->columns++] = right;
	table_cell(table, "%s", heading);
}

void table_right_column(struct table *table, const char *heading)
{
	add_column(table, heading, true);
}

void table_add_columns(struct table *table, const char *const *headings)
{
	for (; *headings; headings++)
		add_column(table, *headings + (**headings == '>'), **headings == '>');
}

void table_cell(struct table *table, const char *format, ...)
{
	auto_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = printable(format, arguments);
	va_end(arguments);
	text_add_bytes(&table->cells, text, strlen(text) + 1);
	table->count++;
}

void table_time(struct table *table, uint64_t nanoseconds)
{
	struct time_text time = time_format(nanoseconds);

	table_cell(table, "%.*s", (int)strcspn(time.text, "."), time.text);
}

void table_count(struct table *table, bool known, uint64_t count)
{
	table_cell(table, known ? "%ju" : "-", (uintmax_t)count);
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

/* An underscore within a word marks nothing up, and names are full of them. */
static void add_text(struct text *text, bool markdown, const char *string)
{
	for (const char *at = string; *at; at++) {
		bool in_word = at > string && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);

		if (markdown && strchr("<>&", *at)) {
			text_add(text, *at == '&' ? "&amp;" : (*at == '<' ? "&lt;" : "&gt;"));
			continue;
		}
		if (markdown && (strchr("\\`*[]|#~$", *at) || (*at == '_' && !in_word)))
			text_add(text, "\\");
		text_add_bytes(text, at, 1);
	}
}

static void leave_a_gap(struct page *page)
{
	const struct text *text = &page->text;

	if (text->length > 1 && text->data[text->length - 2] != '\n')
		text_add(&page->text, "\n");
}

static printf_like(2, 0) void add_line(struct page *page, const char *format, va_list arguments)
{
	auto_free char *line = printable(format, arguments);

	add_text(&page->text, page->markdown, line);
	text_add(&page->text, "\n");
}

void page_heading(struct page *page, int level, const char *format, ...)
{
	va_list arguments;

	leave_a_gap(page);
	if (page->markdown)
		text_addf(&page->text, "%.*s ", level, "######");
	va_start(arguments, format);
	add_line(page, format, arguments);
	va_end(arguments);
	if (page->markdown)
		leave_a_gap(page);
}

void page_line(struct page *page, const char *format, ...)
{
	va_list arguments;

	if (page->markdown)
		leave_a_gap(page);
	va_start(arguments, format);
	add_line(page, format, arguments);
	va_end(arguments);
	if (page->markdown)
		leave_a_gap(page);
}

void page_item(struct page *page, const char *format, ...)
{
	va_list arguments;

	text_add(&page->text, page->markdown ? "- " : "");
	va_start(arguments, format);
	add_line(page, format, arguments);
	va_end(arguments);
}

static int width_of(const char *string)
{
	int width = 0;

	for (; *string; string++)
		width += (*string & 0xc0) != 0x80;
	return width;
}

static void add_rule(struct text *text, const struct table *table, const int *widths)
{
	for (size_t column = 0; column < table->columns; column++) {
		text_add(text, "|");
		for (int i = 0; i <= widths[column]; i++)
			text_add(text, "-");
		text_add(text, table->right[column] ? ":" : "-");
	}
	text_add(text, "|\n");
}

/* Puts the cell at *@next into @shown, moves on, and returns its width. */
static int take_cell(const struct page *page, const char **next, struct text *shown)
{
	text_clear(shown);
	add_text(shown, page->markdown, **next ? *next : "-");
	*next += strlen(*next) + 1;
	return width_of(shown->data);
}

static void add_row(struct page *page, const struct table *table, const char **next,
		    const int *widths)
{
	auto_text struct text shown = { 0 };

	for (size_t column = 0; column < table->columns; column++) {
		int room = widths[column] - take_cell(page, next, &shown);
		bool last = column + 1 == table->columns, right = table->right[column];

		text_add(&page->text,
			 page->markdown ? (column ? " | " : "| ") : (column ? "  " : ""));
		text_addf(&page->text, "%*s%s%*s", right ? room : 0, "", shown.data,
			  right || (last && !page->markdown) ? 0 : room, "");
	}
	text_add(&page->text, page->markdown ? " |\n" : "\n");
}

static void write_table(struct page *page, const struct table *table)
{
	auto_free int *widths = must_calloc(table->columns, sizeof(int));
	auto_text struct text shown = { 0 };
	const char *next = table->cells.data;

	for (size_t i = 0; i < table->count; i++) {
		int width = take_cell(page, &next, &shown);

		widths[i % table->columns] = MAX(widths[i % table->columns], width);
	}
	next = table->cells.data;
	for (size_t i = 0; i < table->count; i += table->columns) {
		add_row(page, table, &next, widths);
		if (!i && page->markdown)
			add_rule(&page->text, table, widths);
	}
}

static void table_free(struct table *table)
{
	text_free(&table->cells);
	free(table->right);
	*table = (struct table){ 0 };
}

void page_table(struct page *page, struct table *table)
{
	if (table->count > table->columns) {
		write_table(page, table);
		leave_a_gap(page);
	}
	table_free(table);
}

void page_print(struct page *page)
{
	fputs(text_string(&page->text), stdout);
	text_free(&page->text);
}

void table_print(struct table *table)
{
	struct page page = { 0 };

	write_table(&page, table);
	table_free(table);
	page_print(&page);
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
