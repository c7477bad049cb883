/* The OSU Micro-Benchmarks. Their MB is 10^6 bytes. */
#include <ctype.h>

#include "import/reader.h"

#define DEFAULT_WINDOW 64

static const char tool[] = "osu";

static const struct column columns[] = {
	{ "Size", COLUMN_SIZE, 0, 0 },
	{ "Bandwidth (MB/s)", COLUMN_FIGURE, MEASURE_THROUGHPUT, MEGABYTES },
	{ "Bi-Bandwidth (MB/s)", COLUMN_FIGURE, MEASURE_THROUGHPUT, MEGABYTES },
	{ "MB/s", COLUMN_FIGURE, MEASURE_THROUGHPUT, MEGABYTES },
	{ "P50 Tail BW(MB/s)", COLUMN_FIGURE, MEASURE_THROUGHPUT_P50, MEGABYTES },
	{ "P90 Tail BW(MB/s)", COLUMN_FIGURE, MEASURE_THROUGHPUT_P90, MEGABYTES },
	{ "P99 Tail BW(MB/s)", COLUMN_FIGURE, MEASURE_THROUGHPUT_P99, MEGABYTES },
	{ "Messages/s", COLUMN_FIGURE, MEASURE_MESSAGES, 1 },
	{ "Latency (us)", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "Avg Latency(us)", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "Overall(us)", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "Min Latency(us)", COLUMN_FIGURE, MEASURE_LATENCY_MIN, MICROSECONDS },
	{ "Max Latency(us)", COLUMN_FIGURE, MEASURE_LATENCY_MAX, MICROSECONDS },
	{ "P50 Tail Lat(us)", COLUMN_FIGURE, MEASURE_LATENCY_P50, MICROSECONDS },
	{ "P90 Tail Lat(us)", COLUMN_FIGURE, MEASURE_LATENCY_P90, MICROSECONDS },
	{ "P99 Tail Lat(us)", COLUMN_FIGURE, MEASURE_LATENCY_P99, MICROSECONDS },
	{ "Iterations", COLUMN_OTHER, 0, 0 },
	{ "Validation", COLUMN_VALIDATION, 0, 0 },
	{ 0 },
};

/* The message rates of OpenSHMEM come without a bandwidth. */
static void complete(struct reader *reader, struct entry *entry)
{
	struct row *row = entry->row;

	reader->osu.new_datatype = false;
	if (row->measures.known == UINT64_C(1) << MEASURE_MESSAGES)
		row_measure(row, MEASURE_THROUGHPUT,
			    8 * (double)row->size * row->measures.value[MEASURE_MESSAGES]);
}

/* osu_mbw_mr --vary-window has a column for each window. */
static void import_windows(struct reader *reader, struct entry *entry)
{
	for (size_t i = 0; i < reader->columns.count; i++) {
		const struct column *column = &reader->columns.column[i];

		if (column->kind != COLUMN_SERIES)
			continue;
		option_set_count(&entry->row->options, OPTION_WINDOW, (uint64_t)column->which,
				 DEFAULT_WINDOW);
		row_measure(entry->row, MEASURE_THROUGHPUT, entry->series[i] * MEGABYTES);
		columns_import(reader, entry->row);
	}
	entry->count = 0;
}

static const struct layout layout = { .columns = columns, .complete = complete };

static const struct layout windows_layout = { .columns = columns,
					      .has_series = true,
					      .complete = import_windows };

/* From the words of a title to the name of its program. Of those that fit, the first counts. */
static const struct {
	const char *phrase, *part;
} parts[] = {
	{ "Multiple Bandwidth / Message Rate", "_mbw_mr" },
	{ "Bi-Directional Bandwidth", "_bibw" },
	{ "Bandwidth", "_bw" },
	{ "Multi Latency", "_multi_lat" },
	{ "Multi-threaded Latency", "_latency_mt" },
	{ "Multi-process Latency", "_latency_mp" },
	{ "Non-blocking All-to-All", "_ialltoall" },
	{ "Non-blocking Broadcast", "_ibcast" },
	{ "Non-blocking", "_i" },
	{ "All-to-All", "_alltoall" },
	{ "Broadcast", "_bcast" },
	{ "Personalized Exchange", "" },
	{ "Reduce-scatter", "_reduce_scatter" },
};

static const char *add_part(struct text *name, const char *text, bool joined)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const char *rest = skip_phrase(text, parts[i].phrase);

		if (!rest)
			continue;
		text_add(name, parts[i].part);
		text = rest;
		joined = true;
		break;
	}
	text_add(name, joined ? "" : "_");
	for (; *text && !is_blank(*text); text++)
		text_add_bytes(name, &(char){ (char)tolower((uint8_t)*text) }, 1);
	return text;
}

/* "MPI-CUDA All-to-Allv Personalized Exchange Latency Test v7.5" is of osu_alltoallv. */
static void name_benchmark(const char *title, struct text *name)
{
	size_t family = strcspn(title, " -"), bare;
	size_t known = strncmp(title, "MPI", 3) != 0 ? 0 : 3 + (title[3] == '_');

	text_add(name, tool);
	text_add(name, family > known ? "_" : "");
	for (size_t i = known; i < family; i++)
		text_add_bytes(name, &(char){ (char)tolower((uint8_t)title[i]) }, 1);
	bare = name->length;
	title += strcspn(title, " ");
	while (*(title = skip_blanks(title)) && !skip_phrase(title, "Test") &&
	       name->length < TRAIT_SIZE) {
		if (name->length > bare && skip_phrase(title, "Latency"))
			break;
		title = add_part(name, title, !strcmp(name->data + bare, "_i"));
	}
}

static void read_title(struct reader *reader, const char *title)
{
	const char *memory;
	auto_text struct text name = { 0 };
	struct words words;

	reader_begin_run(reader, tool, title);
	reader->osu.varied_window = reader->osu.skips_windows = false;
	name_benchmark(title, &name);
	row_set(&reader->run, TRAIT_BENCHMARK, name.data);
	/* "MPI-CUDA" and the like are printed only if an accelerator is in use. */
	memory = title[strcspn(title, " -")] == '-' ? "gpu" : "host";
	row_set(&reader->run, TRAIT_MEMORY, reader->launch.memory ? reader->launch.memory : memory);
	words_split(&words, text_after(title, "Test v"));
	import_add_library(reader->import, tool, words_at(&words, 0));
}

/* "DEVICE (D) and Receive Buffer on HOST (H)" */
static void read_buffers(struct reader *reader, const char *text)
{
	const char *first = strchr(text, '('), *memory;

	memory = first ? memory_named(first[1], strrchr(text, '(')[1]) : NULL;
	if (memory)
		row_set(&reader->run, TRAIT_MEMORY, memory);
}

static void read_datatype(struct reader *reader, const char *text)
{
	char datatype[TRAIT_SIZE];

	text_copy(datatype, sizeof(datatype), skip_blanks(text));
	datatype[strcspn(datatype, ". \t\r")] = '\0';
	reader->osu.new_datatype = strcmp(datatype, reader->run.trait[TRAIT_DATATYPE]) != 0;
	row_set(&reader->run, TRAIT_DATATYPE, datatype);
}

/* "4 ] [ window size: 64 ]" */
static void read_pairs(struct reader *reader, const char *text)
{
	row_set_count(&reader->run, TRAIT_STREAMS, text_count(text));
	option_set_count(&reader->run.options, OPTION_WINDOW,
			 text_count(text_after(text, "window size:")), DEFAULT_WINDOW);
}

static bool is_benchmark(const struct reader *reader, const char *name)
{
	return !strcmp(reader->run.trait[TRAIT_BENCHMARK], name);
}

/* In the words of the options -w and -s. */
static void read_one_sided(struct reader *reader, const char *text)
{
	static const struct {
		const char *call, *word;
	} calls[] = { { "create_dynamic", "dynamic" },
		      { "lock/unlock", "lock" },
		      { "lock_all/unlock_all", "lock_all" },
		      { "post/start/complete/wait", "pscw" } };
	enum tool_option option =
		skip_phrase(text, "Window") ? OPTION_WINDOW_CREATION : OPTION_SYNC;
	const char *word, *standard = is_benchmark(reader, "osu_put_bibw") ? "pscw" : "flush";
	struct words words;

	standard = option == OPTION_SYNC ? standard : "allocate";
	text = text_after(text, ":");
	words_split(&words, skip_phrase(text, "MPI_Win_") ?: text);
	word = words_at(&words, 0);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (!strcmp(word, calls[i].call))
			word = calls[i].word;
	/* Releases differ in this one's defaults. */
	if (is_benchmark(reader, "osu_get_accumulate_latency") &&
	    (!strcmp(word, standard) || !strcmp(word, "create") || !strcmp(word, "lock")))
		option_observe(&reader->run.options, option, word,
			       option == OPTION_SYNC ? "lock" : "create");
	else
		option_set(&reader->run.options, option, word, standard);
}

/* "Sender threads: 4", or "forked processes in receiver: 2" */
static void read_workers(struct reader *reader, const char *text)
{
	struct tool_options *options = &reader->run.options;
	uint64_t count = text_count(text_after(text, ":"));

	if (skip_phrase(text, "Sender threads:"))
		option_set_count(options, OPTION_SENDERS, count, 1);
	else if (skip_phrase(text, "forked processes in sender:"))
		option_observe_count(options, OPTION_SENDERS, count, 2);
	else if (strcasestr(text, "receiver"))
		option_set_count(options, OPTION_RECEIVERS, count, 2);
}

static void begin_windows(struct reader *reader, const char *text)
{
	reader->osu.varied_window = true;
}

/* It is the table of bandwidths again, divided by the size. */
static void skip_message_rates(struct reader *reader, const char *text)
{
	reader->osu.skips_windows = true;
	columns_close(reader);
}

static void refuse_operations(struct reader *reader, const char *text)
{
	error_format(&reader->complaint, "OSU's tables of atomic operations are not read");
}

static void read_windows(struct reader *reader, const char *text)
{
	auto_text struct text heading = { 0 };

	text_addf(&heading, "Size %s", text);
	if (!reader->osu.skips_windows)
		columns_open(reader, &windows_layout, heading.data);
	reader->osu.skips_windows = false;
}

static bool read_setting(struct reader *reader, const char *text)
{
	static const struct line_handler lines[] = {
		{ "Datatype:", read_datatype, false },
		{ "Send Buffer on", read_buffers, false },
		{ "Rank 0 Memory on", read_buffers, false },
		{ "[ pairs:", read_pairs, false },
		{ "Window creation:", read_one_sided, true },
		{ "Synchronization:", read_one_sided, true },
		{ "Uni-directional Bandwidth", begin_windows, false },
		{ "Message Rate Profile", skip_message_rates, false },
		{ "Operation Million ops/s", refuse_operations, false },
		{ "Number of", read_workers, false },
		{ 0 },
	};

	return reader_dispatch(reader, lines, text);
}

/* A barrier has no size. */
static bool is_heading(const char *text)
{
	if (skip_phrase(text, "Avg Latency(us)") || skip_phrase(text, "Overall(us)"))
		return true;
	return !strncmp(text, "Size", strlen("Size")) &&
	       (strstr(text, "(us)") || strstr(text, "MB/s") || strstr(text, "Messages/s"));
}

/* A run has a second table only for a second datatype. Any other has lost its title. */
static bool is_of_this_run(const struct reader *reader, const char *heading)
{
	return reader->run.tool == tool &&
	       (!reader->columns.rows ||
		(reader->osu.new_datatype && reader->osu.heading == text_hash(heading)));
}

static void read_heading(struct reader *reader, const char *text)
{
	if (!is_of_this_run(reader, text)) {
		reader_begin_run(reader, tool, NULL);
		row_set(&reader->run, TRAIT_MEMORY, reader->launch.memory ?: "");
	}
	if (strncmp(reader->run.trait[TRAIT_BENCHMARK], "osu_", strlen("osu_")) != 0) {
		if (!strncmp(reader->launch.program, "osu_", strlen("osu_")))
			row_set(&reader->run, TRAIT_BENCHMARK, reader->launch.program);
		else
			reader_name_table(reader, &reader->run, text);
	}
	reader->osu.heading = text_hash(text);
	reader->osu.new_datatype = false;
	if (!*reader->run.options.value[OPTION_DERIVED_TYPE])
		option_set_flag(&reader->run.options, OPTION_DERIVED_TYPE,
				strstr(text, "Transmit Size"));
	columns_open(reader, &layout, text);
}

static bool is_list_of_windows(const struct reader *reader, const char *text)
{
	return reader->osu.varied_window && *text && !text[strspn(text, "0123456789 \t\r")];
}

bool osu_read_line(struct reader *reader, const char *line)
{
	bool ours = reader->run.tool == tool;
	const char *text;

	if (*line != '#')
		return false;
	text = skip_blanks(line + 1);
	if (!strncmp(text, "OSU ", strlen("OSU ")))
		read_title(reader, text + strlen("OSU "));
	else if (is_heading(text))
		read_heading(reader, text);
	else if (ours && is_list_of_windows(reader, text))
		read_windows(reader, text);
	else
		return ours && read_setting(reader, text);
	return true;
}
