/* NVSHMEM's perftest: its tables, the boxes of older releases, and its lines for machines. */
#include <ctype.h>
#include <stdio.h>

#include "import/reader.h"

#define PADDED_TITLE 10

static const char tool[] = "nvshmem";

static const struct column columns[] = {
	{ "size(B)", COLUMN_SIZE, 0, 0 },
	{ "size (Bytes)", COLUMN_SIZE, 0, 0 },
	{ "count", COLUMN_ELEMENTS, 0, 0 },
	{ "type", COLUMN_TRAIT, TRAIT_DATATYPE, 0 },
	{ "redop", COLUMN_TRAIT, TRAIT_REDOP, 0 },
	{ "scope", COLUMN_TRAIT, TRAIT_SCOPE, 0 },
	{ "latency(us)", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "latency us", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "time (us)", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "time us", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "min_lat(us)", COLUMN_FIGURE, MEASURE_LATENCY_MIN, MICROSECONDS },
	{ "max_lat(us)", COLUMN_FIGURE, MEASURE_LATENCY_MAX, MICROSECONDS },
	{ "algbw(GB/s)", COLUMN_FIGURE, MEASURE_ALGBW, GIGABYTES },
	{ "busbw(GB/s)", COLUMN_FIGURE, MEASURE_BUSBW, GIGABYTES },
	{ "BW (GB/sec)", COLUMN_FIGURE, MEASURE_THROUGHPUT, GIGABYTES },
	{ "BW GB/sec", COLUMN_FIGURE, MEASURE_THROUGHPUT, GIGABYTES },
	{ "Bandwidth (GB)", COLUMN_FIGURE, MEASURE_THROUGHPUT, GIGABYTES },
	{ "Bandwidth GB", COLUMN_FIGURE, MEASURE_THROUGHPUT, GIGABYTES },
	{ 0 },
};

static const struct layout layout = { .columns = columns };

/* "#   Latency". Where blanks were not kept, the short titles are known by name. */
static bool is_title(const char *line, const char *word)
{
	return !is_blank(line[1]) || strspn(line + 1, " ") + strlen(word) == PADDED_TITLE ||
	       !strcmp(word, "Latency") || !strcmp(word, "Bandwidth");
}

/* A title looks like any comment, and so is only known for one when a heading follows. */
static void note_title(struct reader *reader, const char *line)
{
	struct words words;
	bool on_stream;

	words_split(&words, line + (*line == '#'));
	on_stream = !strcmp(words_at(&words, 2), "_on_stream");
	if (!words.count || words.count > (*line == '#' ? 1U : 2U + on_stream) ||
	    !isalpha((uint8_t)*words.word[0]) ||
	    !strpbrk(words.word[0], "_abcdefghijklmnopqrstuvwxyz") ||
	    (*line == '#' && !is_title(line, words.word[0])))
		return;
	text_copy(reader->nvshmem.title, TRAIT_SIZE, words.word[0]);
	snprintf(reader->nvshmem.scope, TRAIT_SIZE, "%s%s", words_at(&words, 1),
		 words_at(&words, 2));
}

static void begin_run(struct reader *reader, const char *title, const char *scope)
{
	reader_begin_run(reader, tool, tool);
	row_set(&reader->run, TRAIT_BENCHMARK, title);
	row_set(&reader->run, TRAIT_SCOPE, strcmp(scope, "None") != 0 ? scope : "");
}

/* "alltoall_device___32-bit-t___size__64___latency 6.3 -us" */
static void read_result(struct reader *reader, const char *text)
{
	auto_free char *joined = must_strdup(text);
	char *scope, *size, *end, *gap = strstr(joined, " _on_stream");
	struct words words;
	struct row row;
	const char *unit;
	double value;

	if (gap)
		memmove(gap, gap + 1, strlen(gap));
	words_split(&words, joined);
	scope = words.count == 3 ? strstr(words.word[0], "___") : NULL;
	size = scope ? strstr(scope + 3, "___size__") : NULL;
	if (!size)
		return;
	*scope = *size = '\0';
	begin_run(reader, words.word[0], scope + 3);
	row = reader->run;
	row.size = text_count(size + strlen("___size__"));
	value = strtod(words.word[1], &end);
	unit = words.word[2] + 1;
	if (!strcmp(unit, "us"))
		row_measure(&row, MEASURE_LATENCY, value * MICROSECONDS);
	else if (!strcmp(unit, "GB/sec") || !strcmp(unit, "GB"))
		row_measure(&row, MEASURE_THROUGHPUT, value * GIGABYTES);
	if (row.size && !*end)
		reader_import_record(reader, &row);
}

static void read_version(struct reader *reader, const char *text)
{
	struct words words;

	words_split(&words, text);
	if (isdigit((uint8_t)*text))
		import_add_library(reader->import, tool, words.word[0]);
}

static void read_heading(struct reader *reader, const char *text)
{
	begin_run(reader, reader->nvshmem.title, reader->nvshmem.scope);
	if (!*reader->nvshmem.title)
		reader_name_table(reader, &reader->run, text);
	columns_open(reader, &layout, text);
	*reader->nvshmem.title = *reader->nvshmem.scope = '\0';
}

bool nvshmem_read_line(struct reader *reader, const char *line)
{
	static const struct line_handler lines[] = {
		{ "size(B)", read_heading, true },
		{ "size (Bytes)", read_heading, true },
		{ "&&&& PERF", read_result, false },
		{ "NVSHMEM v", read_version, false },
		{ 0 },
	};

	if (reader_dispatch(reader, lines, line + (*line == '|')))
		return true;
	if (*line == '|' || *line == '#')
		note_title(reader, line);
	return false;
}
