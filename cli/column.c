#include "cli/column.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "common/encoding.h"

#define MAX_FIELDS 256

struct line {
	size_t count;
	char *field[MAX_FIELDS];
};

struct reader {
	struct column *column;
	const char *wanted;
	const char *separators; /* NULL before the first line */
	size_t index;
};

/* "#N/A", "#DIV/0!" and their like are cells, and no comments. */
static bool is_spreadsheet_error(const char *text)
{
	return !fnmatch("#N/A*", text, 0) || !fnmatch("#[A-Z][A-Z][A-Z]*[!?]*", text, 0);
}

static bool is_gap(const char *text)
{
	static const char *const gaps[] = { "", "-", "na", "n/a", "nan", "-nan", "null", "none" };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		if (!strcasecmp(text, gaps[i]))
			return true;
	return is_spreadsheet_error(text);
}

static bool parse_number(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

/* A separator between double quotes is none, and blanks in a row are one. */
static void split(char *text, const char *separators, struct line *line)
{
	for (line->count = 0; text && line->count < MAX_FIELDS;) {
		char *start = text + (*separators == ' ' ? strspn(text, separators) : 0),
		     *end = start;

		for (bool quoted = false; *end && (quoted || !strchr(separators, *end)); end++)
			quoted ^= *end == '"';
		text = *end ? end + 1 : NULL;
		*end = '\0';
		line->field[line->count++] = text_unquote(start);
	}
	while (line->count > 1 && !*line->field[line->count - 1])
		line->count--;
}

static const char *choose_separators(const char *first_line)
{
	if (strchr(first_line, '\t'))
		return "\t";
	if (strchr(first_line, ';'))
		return ";";
	return strchr(first_line, ',') ? "," : " ";
}

static int choose_index(struct reader *reader, const struct line *first, struct error *error)
{
	char *end;

	if (!reader->wanted)
		return 0;
	for (reader->index = 0; reader->index < first->count; reader->index++)
		if (text_same_key(first->field[reader->index], reader->wanted) &&
		    !parse_number(reader->wanted, &(double){ 0 }))
			return 0;
	reader->index = strtoul(reader->wanted, &end, 10) - 1;
	if (*end || reader->index >= first->count)
		return error_set(error, EINVAL, "there is no column '%.40s' among the %zu here",
				 reader->wanted, first->count);
	return 0;
}

static bool has_number(const struct line *line)
{
	for (size_t i = 0; i < line->count; i++)
		if (parse_number(line->field[i], &(double){ 0 }))
			return true;
	return false;
}

static int take_line(struct reader *reader, char *text, struct error *error)
{
	struct column *column = reader->column;
	bool first = !reader->separators;
	const char *field;
	struct line line;
	double value;

	reader->separators = first ? choose_separators(text) : reader->separators;
	split(text, reader->separators, &line);
	if (first && choose_index(reader, &line, error) < 0)
		return -EINVAL;
	field = reader->index < line.count ? line.field[reader->index] : "";
	if (!column->rows && !has_number(&line) && !is_gap(field))
		return 0;
	if (!reader->wanted && line.count > 1)
		return error_set(error, EINVAL, "there are %zu columns; choose one with --column",
				 line.count);
	column->rows++;
	if (is_gap(field))
		return 0;
	if (!parse_number(field, &value))
		return error_set(error, EINVAL, "'%.40s' is not a number", field);
	column->values = array_grow(column->values, column->count, sizeof(double));
	column->row = array_grow(column->row, column->count, sizeof(size_t));
	column->values[column->count] = value;
	column->row[column->count++] = column->rows - 1;
	return 0;
}

static void strip_comment(char *line)
{
	bool quoted = false;

	for (char *at = line; *at; at++) {
		quoted ^= *at == '"';
		if (*at == '#' && !quoted && !is_spreadsheet_error(at) &&
		    (at == line || strchr(" \t", at[-1]))) {
			*at = '\0';
			return;
		}
	}
}

int column_read(struct column *column, struct text *content, const char *wanted,
		struct error *error)
{
	struct reader reader = { .column = column, .wanted = wanted };
	char *rest;

	if (encoding_normalise(content, error) < 0)
		return -EINVAL;
	rest = content->data;
	for (size_t number = 1; rest; number++) {
		char *line = strsep(&rest, "\n");

		strip_comment(line);
		for (char *end = line + strlen(line); end > line && strchr(" \t", end[-1]);)
			*--end = '\0';
		if (!*line)
			continue;
		if (take_line(&reader, wanted ? line : text_trim(line), error) < 0) {
			error_prefix(error, "line %zu: ", number);
			return -EINVAL;
		}
	}
	return column->count ? 0 : error_set(error, EINVAL, "there is no number in it");
}

void column_free(struct column *column)
{
	free(column->values);
	free(column->row);
}
