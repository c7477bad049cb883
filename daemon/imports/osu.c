/* The OSU Micro-Benchmarks. Their MB is 10^6 bytes. */
#include <ctype.h>

#include "daemon/imports/reader.h"

static const char tool[] = "osu";

static const struct column columns[] = {
	{ "Size", COLUMN_SIZE, 0, 0 },
	{ "Bandwidth (MB/s)", COLUMN_FIGURE, FIGURE_THROUGHPUT, MEGABYTES },
	{ "Bi-Bandwidth (MB/s)", COLUMN_FIGURE, FIGURE_THROUGHPUT, MEGABYTES },
	{ "MB/s", COLUMN_FIGURE, FIGURE_THROUGHPUT, MEGABYTES },
	{ "P50 Tail BW(MB/s)", COLUMN_FIGURE, FIGURE_THROUGHPUT_P50, MEGABYTES },
	{ "P90 Tail BW(MB/s)", COLUMN_FIGURE, FIGURE_THROUGHPUT_P90, MEGABYTES },
	{ "P99 Tail BW(MB/s)", COLUMN_FIGURE, FIGURE_THROUGHPUT_P99, MEGABYTES },
	{ "Messages/s", COLUMN_FIGURE, FIGURE_MESSAGES, 1 },
	{ "Latency (us)", COLUMN_FIGURE, FIGURE_LATENCY, MICROSECONDS },
	{ "Avg Latency(us)", COLUMN_FIGURE, FIGURE_LATENCY, MICROSECONDS },
	{ "Overall(us)", COLUMN_FIGURE, FIGURE_LATENCY, MICROSECONDS },
	{ "Min Latency(us)", COLUMN_FIGURE, FIGURE_LATENCY_MIN, MICROSECONDS },
	{ "Max Latency(us)", COLUMN_FIGURE, FIGURE_LATENCY_MAX, MICROSECONDS },
	{ "P50 Tail Lat(us)", COLUMN_FIGURE, FIGURE_LATENCY_P50, MICROSECONDS },
	{ "P90 Tail Lat(us)", COLUMN_FIGURE, FIGURE_LATENCY_P90, MICROSECONDS },
	{ "P99 Tail Lat(us)", COLUMN_FIGURE, FIGURE_LATENCY_P99, MICROSECONDS },
	{ "Iterations", COLUMN_OTHER, 0, 0 },
	{ "Validation", COLUMN_VALIDATION, 0, 0 },
	{ 0 },
};

static const struct layout layout = { .columns = columns };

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
	const char *version = strstr(title, "Test v"), *memory;
	auto_text struct text name = { 0 };
	struct words words;

	reader_begin_run(reader, tool, title);
	name_benchmark(title, &name);
	row_set(&reader->run, TRAIT_BENCHMARK, name.data);
	/* "MPI-CUDA" and the like are printed only if an accelerator is in use. */
	memory = title[strcspn(title, " -")] == '-' ? "gpu" : "host";
	row_set(&reader->run, TRAIT_MEMORY, reader->launch.memory ? reader->launch.memory : memory);
	words_split(&words, version ? version + strlen("Test v") : "");
	import_add_fact(reader->import, "libraries", tool, words_at(&words, 0));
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
	char *datatype = reader->run.trait[TRAIT_DATATYPE];
	struct words words;

	words_split(&words, text);
	row_set(&reader->run, TRAIT_DATATYPE, words_at(&words, 0));
	*strchrnul(datatype, '.') = '\0';
}

/* A barrier has no size. */
static bool is_heading(const char *text)
{
	if (skip_phrase(text, "Avg Latency(us)") || skip_phrase(text, "Overall(us)"))
		return true;
	return !strncmp(text, "Size", strlen("Size")) &&
	       (strstr(text, "(us)") || strstr(text, "MB/s"));
}

static void read_heading(struct reader *reader, const char *text)
{
	if (reader->run.tool != tool) {
		reader_begin_run(reader, tool, NULL);
		row_set(&reader->run, TRAIT_MEMORY, reader->launch.memory ?: "");
	}
	if (strncmp(reader->run.trait[TRAIT_BENCHMARK], "osu_", strlen("osu_")) != 0) {
		if (!strncmp(reader->launch.program, "osu_", strlen("osu_")))
			row_set(&reader->run, TRAIT_BENCHMARK, reader->launch.program);
		else
			reader_name_table(reader, &reader->run, text);
	}
	columns_open(reader, &layout, text);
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
	else if (ours && skip_phrase(text, "Datatype:"))
		read_datatype(reader, skip_phrase(text, "Datatype:"));
	else if (ours && skip_phrase(text, "Send Buffer on"))
		read_buffers(reader, text);
	else if (ours && skip_phrase(text, "[ pairs:"))
		row_set_count(&reader->run, TRAIT_STREAMS,
			      strtoull(skip_phrase(text, "[ pairs:"), NULL, 10));
	else
		return false;
	return true;
}
