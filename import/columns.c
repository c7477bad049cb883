#include "import/columns.h"

#include <ctype.h>
#include <math.h>

#include "import/glue.h"
#include "import/reader.h"

enum fit { FIT_NONE, FIT_PART, FIT_WHOLE };

/* It ends with its unit, or at a gap. */
static const char *skip_unknown_heading(const char *text)
{
	while (*text && *text != '|' && *text != '\t' && !(is_blank(text[0]) && is_blank(text[1])))
		if (strchr(")]", *text++))
			break;
	return text;
}

static const char *read_heading(const struct layout *layout, const char *text,
				struct column *column)
{
	if (layout->has_series && isdigit((uint8_t)*text)) {
		*column = (struct column){ .kind = COLUMN_SERIES,
					   .which = (int)MIN(text_count(text), INT32_MAX) };
		return text + strspn(text, "0123456789");
	}
	for (const struct column *known = layout->columns; known->heading; known++) {
		const char *rest = skip_phrase(text, known->heading);

		if (rest && (!*rest || is_blank(*rest) || *rest == '|' || strchr(")]", rest[-1]))) {
			*column = *known;
			return rest;
		}
	}
	*column = (struct column){ 0 };
	return skip_unknown_heading(text);
}

/* A second column of latencies begins the results in place. */
void columns_open(struct reader *reader, const struct layout *layout, const char *heading)
{
	struct columns *columns = &reader->columns;
	bool timed = false;

	columns_close(reader);
	columns->layout = layout;
	columns->prefixes = reader->prefixes;
	columns->second_half = MAX_COLUMNS;
	columns->sized = false;
	for (columns->count = 0;
	     *(heading += strspn(heading, " \t\r|")) && columns->count < MAX_COLUMNS;
	     columns->count++) {
		struct column *column = &columns->column[columns->count];

		heading = read_heading(layout, heading, column);
		columns->sized |= column->kind == COLUMN_SIZE;
		if (column->kind != COLUMN_FIGURE || column->which != MEASURE_LATENCY)
			continue;
		if (timed)
			columns->second_half = columns->count;
		timed = true;
	}
}

static void drop_part(struct reader *reader)
{
	if (reader->columns.part.length)
		reader_note_unreadable(reader);
	text_clear(&reader->columns.part);
}

void columns_close(struct reader *reader)
{
	drop_part(reader);
	reader->columns.layout = NULL;
	reader->columns.rows = 0;
	reader->columns.aligned = false;
}

void columns_free(struct columns *columns)
{
	text_free(&columns->last);
	text_free(&columns->part);
}

/* strtod() would take most of the time of a large import. Up to 15 digits this is as exact. */
static bool read_number(const char *word, double *value)
{
	double digits = 0, scale = 1;
	const char *at = word;
	char *end;

	for (bool fraction = false; isdigit((uint8_t)*at) || (*at == '.' && !fraction); at++) {
		scale *= fraction ? 10 : 1;
		fraction |= *at == '.';
		digits = *at == '.' ? digits : 10 * digits + (*at - '0');
	}
	*value = digits / scale;
	if (!*at && at - word <= 15)
		return isdigit((uint8_t)*word);
	*value = strtod(word, &end);
	return !*end;
}

static bool read_count(const char *word, uint64_t *count)
{
	size_t length = strspn(word, "0123456789");

	*count = text_count(word);
	return !word[length] && length < 19;
}

static bool read_check(const struct column *column, const char *word, size_t half,
		       struct entry *entry)
{
	double value = 0;

	if (column->kind == COLUMN_VALIDATION)
		value = strcasecmp(word, "Pass") != 0;
	else if (!strcmp(word, "N/A"))
		return true;
	else if (column->kind == COLUMN_ERROR && word[strlen(word) - 1] == '*')
		value = INFINITY; /* rccl-tests marks an error that is beyond its bound */
	else if (!read_number(word, &value))
		return false;
	entry->checked[half] = true;
	if (column->kind == COLUMN_ERROR)
		entry->error[half] = value;
	else if (value != 0)
		entry->row[half].fault = WRONG_VALUES;
	return true;
}

static bool read_field(const struct column *column, const char *word, size_t half,
		       struct entry *entry)
{
	uint64_t count;
	double value;

	switch (column->kind) {
	case COLUMN_SIZE:
		return read_count(word, &entry->row->size);
	case COLUMN_ELEMENTS:
		return read_count(word, &entry->elements);
	case COLUMN_TRAIT:
		if (strcasecmp(word, "none") != 0 && strcmp(word, "-1") != 0)
			row_set(entry->row, column->which, word);
		return column->which != TRAIT_ROOT || !strcmp(word, "-1") ||
		       read_count(word, &count);
	case COLUMN_OPTION:
		option_set(&entry->row->options, column->which, word, "0");
		return true;
	case COLUMN_FIGURE:
		if (!read_number(word, &value))
			return false;
		row_measure(&entry->row[half], column->which, value * column->unit);
		return true;
	case COLUMN_WRONG:
	case COLUMN_ERROR:
	case COLUMN_VALIDATION:
		return read_check(column, word, half, entry);
	default:
		return true;
	}
}

/* NVSHMEM's scopes "with _on_stream" and "without _on_stream" are two words. */
static bool join_scope(struct row *row, const char *word)
{
	char *scope = row->trait[TRAIT_SCOPE];

	if (*word != '_')
		return false;
	setting_word(scope + strlen(scope), TRAIT_SIZE - strlen(scope), word);
	return true;
}

static void begin_second_half(struct entry *entry)
{
	row_set(&entry->row[0], TRAIT_IN_PLACE, "false");
	entry->row[entry->count++] = entry->row[0];
	row_set(&entry->row[1], TRAIT_IN_PLACE, "true");
	entry->row[1].measures.known = 0;
	entry->row[1].fault = NULL;
}

static enum fit read_entry(const struct reader *reader, const char *line, struct entry *entry)
{
	const struct columns *columns = &reader->columns;
	struct words words;
	size_t next = 0;

	words_split(&words, line);
	entry->count = 1;
	entry->row[0] = reader->run;
	entry->elements = 0;
	entry->checked[0] = entry->checked[1] = false;
	entry->error[0] = entry->error[1] = 0;
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = &columns->column[i];

		if (column->kind == COLUMN_REST)
			return FIT_WHOLE;
		if (next == words.count)
			return FIT_PART;
		/* Older releases of nccl-tests leave it blank if there is none. */
		if (column->kind == COLUMN_TRAIT && column->which == TRAIT_REDOP &&
		    !isalpha((uint8_t)*words.word[next]))
			continue;
		if (i == columns->second_half)
			begin_second_half(entry);
		if (column->kind == COLUMN_SERIES
			    ? !read_number(words.word[next], &entry->series[i])
			    : !read_field(column, words.word[next], entry->count - 1, entry))
			return FIT_NONE;
		next++;
		if (column->kind == COLUMN_TRAIT && column->which == TRAIT_SCOPE)
			next += join_scope(entry->row, words_at(&words, next));
	}
	return next == words.count ? FIT_WHOLE : FIT_NONE;
}

static size_t decimals_at_end(const char *line, size_t length)
{
	size_t digits = 0;

	while (digits < length && isdigit((uint8_t)line[length - digits - 1]))
		digits++;
	return digits < length && line[length - digits - 1] == '.' ? digits : 0;
}

/* Without a newline, its last number is whole if it is as long as that of the row before. */
static bool ends_whole(const struct columns *columns, const char *line)
{
	size_t length = strlen(line), before = columns->rows ? columns->last.length : 0;

	if (is_blank(line[length - 1]) || line[length - 1] == '|')
		return true;
	while (before && is_blank(columns->last.data[before - 1]))
		before--;
	if (!before)
		return decimals_at_end(line, length) >= 2;
	if (decimals_at_end(columns->last.data, before))
		return decimals_at_end(line, length) >= decimals_at_end(columns->last.data, before);
	return length >= before;
}

/*
 * An editor ends a cut row with a newline. Among rows of one width, it is then short of
 * decimals.
 */
static bool falls_short(const struct columns *columns, const char *line)
{
	size_t length = strlen(line), before = columns->last.length;

	while (length && is_blank(line[length - 1]))
		length--;
	while (before && is_blank(columns->last.data[before - 1]))
		before--;
	return columns->aligned && length && length < before &&
	       (isdigit((uint8_t)line[length - 1]) || line[length - 1] == '.') &&
	       decimals_at_end(line, length) < decimals_at_end(columns->last.data, before);
}

void columns_import(struct reader *reader, const struct row *row)
{
	if (row_result(row) == 0 && !row->fault)
		reader->zeros++;
	else
		row_import(row, reader->import);
}

static void take_entry(struct reader *reader, struct entry *entry, const char *line)
{
	struct columns *columns = &reader->columns;
	bool echo = columns->layout->echoed && columns->rows && columns->interrupted &&
		    !strcmp(text_string(&columns->last), line);

	columns->aligned = columns->rows && columns->last.length == strlen(line) &&
			   (columns->aligned || columns->rows == 1);
	columns->rows++;
	columns->interrupted = false;
	text_clear(&columns->last);
	text_add(&columns->last, line);
	if (echo || (columns->sized && !entry->row->size))
		return;
	if (columns->layout->complete)
		columns->layout->complete(reader, entry);
	for (size_t i = 0; i < entry->count; i++)
		columns_import(reader, &entry->row[i]);
}

/* Tries the line by itself, and then as what follows the part before it. */
static enum fit read_in_parts(struct reader *reader, const char *line, struct entry *entry)
{
	struct text *part = &reader->columns.part;
	auto_text struct text own = { 0 }, joined = { 0 };
	enum fit alone, together = FIT_NONE;

	text_add_bytes(&own, line, glue_find(line, reader->nccl.hosts));
	if (!own.length)
		return FIT_NONE;
	alone = read_entry(reader, own.data, entry);
	if (alone != FIT_WHOLE && part->length) {
		text_addf(&joined, "%s %s", part->data, own.data);
		together = read_entry(reader, joined.data, entry);
	}
	if (together)
		text_clear(part);
	else if (alone)
		drop_part(reader);
	if ((together ? together : alone) == FIT_PART)
		text_add(part, together ? joined.data : own.data);
	return together ? together : alone;
}

static bool begins_with_two_numbers(const char *line)
{
	line = skip_blanks(line);
	line += strspn(line, "0123456789");
	return is_blank(*line) && isdigit((uint8_t)*skip_blanks(line));
}

bool columns_read_row(struct reader *reader, const char *line, bool terminated)
{
	const struct columns *columns = &reader->columns;
	struct entry entry;
	enum fit fit;

	if (!columns->layout || reader->prefixes != columns->prefixes)
		return false;
	fit = columns->layout->written_in_parts ? read_in_parts(reader, line, &entry)
						: read_entry(reader, line, &entry);
	if (fit == FIT_WHOLE &&
	    (terminated ? !falls_short(columns, line) : ends_whole(columns, line)))
		take_entry(reader, &entry, line);
	else if (fit == FIT_WHOLE || (!terminated && (fit || begins_with_two_numbers(line))))
		reader->cut_off = true;
	else if (!columns->part.length && begins_with_two_numbers(line))
		reader_note_unreadable(reader);
	return fit;
}
