/* perftest, as text and as JSON. Its MB is 2^20 bytes, as is the MiB of newer releases. */
#include <math.h>

#include "import/perftest_options.h"
#include "import/reader.h"

/* Its JSON is a page of text. */
#define LARGEST_DOCUMENT (64 * KIB)

static const char tool[] = "perftest";

static const struct column columns[] = {
	{ "#bytes", COLUMN_SIZE, 0, 0 },
	{ "#sl", COLUMN_OPTION, OPTION_SERVICE_LEVEL, 0 },
	{ "#iterations", COLUMN_ELEMENTS, 0, 0 },
	{ "BW average[MB/sec]", COLUMN_FIGURE, MEASURE_THROUGHPUT, MEBIBYTES },
	{ "BW average[MiB/sec]", COLUMN_FIGURE, MEASURE_THROUGHPUT, MEBIBYTES },
	{ "BW average[Gb/sec]", COLUMN_FIGURE, MEASURE_THROUGHPUT, GIGABITS },
	{ "MsgRate[Mpps]", COLUMN_FIGURE, MEASURE_MESSAGES, 1e6 },
	{ "t_min[usec]", COLUMN_FIGURE, MEASURE_LATENCY_MIN, MICROSECONDS },
	{ "t_max[usec]", COLUMN_FIGURE, MEASURE_LATENCY_MAX, MICROSECONDS },
	{ "t_typical[usec]", COLUMN_FIGURE, MEASURE_LATENCY_P50, MICROSECONDS },
	{ "t_avg[usec]", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "99% percentile[usec]", COLUMN_FIGURE, MEASURE_LATENCY_P99, MICROSECONDS },
	{ 0 },
};

/* Up to this size, its default is a completion for every 100 messages. */
#define LARGEST_MODERATED 8192

/*
 * Both ends print a result, and the client also writes it as JSON. They share the queue pairs'
 * random sequence numbers; and, unless each end measures for itself, the figures.
 */
static void mark(const struct reader *reader, struct row *row, uint64_t source)
{
	const struct perftest_state *state = &reader->perftest;
	uint64_t connection =
		state->ends[0] && state->ends[1] ? state->ends[0] + state->ends[1] : 0;
	bool timed = row_has(row, MEASURE_LATENCY);

	row->from_server = source == SOURCE_SERVER;
	row->marks[0] = (struct mark){ copies_identify(connection, "%ju", (uintmax_t)row->size),
				       state->ends[0] };
	row->marks[2] =
		(struct mark){ copies_identify(connection, "%jx", (uintmax_t)row_digest(row)),
			       state->source };
	row->marks[1] = (struct mark){
		copies_identify(row->size, "%s %.9g %.9g %.9g", row->trait[TRAIT_BENCHMARK],
				row_result(row),
				row->measures.value[timed ? MEASURE_LATENCY_MIN : MEASURE_MESSAGES],
				timed ? row->measures.value[MEASURE_LATENCY_MAX] : 0),
		source
	};
}

static void finish_row(const struct reader *reader, struct row *row, uint64_t source)
{
	char moderation[OPTION_SIZE];

	/* Older releases print no mean, and round a small bandwidth to 0. */
	if (row_has(row, MEASURE_LATENCY_P50) && !row_has(row, MEASURE_LATENCY))
		row_measure(row, MEASURE_LATENCY, row->measures.value[MEASURE_LATENCY_P50]);
	if (row_has(row, MEASURE_MESSAGES) && row_result(row) == 0)
		row_measure(row, MEASURE_THROUGHPUT,
			    8 * (double)row->size * row->measures.value[MEASURE_MESSAGES]);
	text_copy(moderation, sizeof(moderation), row->options.value[OPTION_CQ_MODERATION]);
	if (strcmp(moderation, NOT_GIVEN) != 0)
		option_observe(&row->options, OPTION_CQ_MODERATION, moderation,
			       row->size > LARGEST_MODERATED ? "1" : "100");
	mark(reader, row, source);
}

/* In a table that both ends print into, the second of two rows of a size. */
static bool is_other_ends(struct perftest_state *state, const struct entry *entry)
{
	const struct row *row = entry->row;
	bool both_measure = is_named(row, "_send_") || is_named(row, "_lat");
	bool second = state->shared && state->last_size == row->size &&
		      (both_measure || (state->last_result == row_result(row) &&
					state->last_iterations == entry->elements));

	state->last_size = second ? 0 : row->size;
	state->last_iterations = entry->elements;
	state->last_result = row_result(row);
	return second;
}

/* Without the queue pairs, a table that begins as the one before ended is the other end's. */
static bool is_echo(struct reader *reader, const struct entry *entry)
{
	struct perftest_state *state = &reader->perftest;
	uint64_t before = state->last_row;

	state->last_row = row_digest(entry->row) + text_hash(reader->columns.last.data);
	if (state->ends[0] || reader->columns.rows != 1 || before != state->last_row)
		return false;
	return reader->import->has_copies = true;
}

static void complete(struct reader *reader, struct entry *entry)
{
	struct perftest_state *state = &reader->perftest;

	finish_row(reader, entry->row, state->server ? SOURCE_SERVER : SOURCE_CLIENT);
	if (!entry->elements)
		error_format(&reader->complaint,
			     "perftest counted no iteration on line %zu, so it measured nothing",
			     reader->lines);
	if (!entry->elements || state->ignored || is_other_ends(state, entry) ||
	    is_echo(reader, entry))
		entry->count = 0;
}

static const struct layout layout = { .columns = columns, .echoed = true, .complete = complete };

static void apply_preamble(struct reader *reader)
{
	struct perftest_state *state = &reader->perftest;

	if (state->next.memory)
		row_set(&reader->run, TRAIT_MEMORY, state->next.memory);
	if (state->next.dmabuf)
		option_set_flag(&reader->run.options, OPTION_DMABUF, true);
	state->next.memory = NULL;
	state->next.dmabuf = false;
}

/* A server that was started in the background prints its title, and then its client does. */
static void begin_run(struct reader *reader, const char *title)
{
	struct perftest_state *state = &reader->perftest;
	struct perftest_state fresh = {
		.next = { .memory = state->next.memory, .dmabuf = state->next.dmabuf },
		.source = copies_new_source(reader->import),
		.title = title ? text_hash(title) : 0,
		.last_row = state->last_row,
		.server = state->next.server,
	};

	fresh.shared = title && reader->run.tool == tool && state->title == fresh.title &&
		       state->server && !fresh.server && !reader->columns.rows;
	*state = fresh;
	if (!state->shared) {
		reader_begin_run(reader, tool, title);
		row_set(&reader->run, TRAIT_MEMORY, title ? reader->launch.memory ?: "" : "");
	}
	apply_preamble(reader);
}

static void read_variant(struct row *run, const char *title)
{
	struct tool_options *options = &run->options;

	row_set(run, TRAIT_DIRECTION, strstr(title, "Bidirectional") ? "both" : "");
	option_set(options, OPTION_ATOMIC, strstr(title, "CMP_AND_SWAP") ? "CMP_AND_SWAP" : "", "");
	option_set_flag(options, OPTION_IMMEDIATE, strstr(title, "_imm"));
	option_set_flag(options, OPTION_POST_LIST,
			strstr(title, "Post") && !*options->value[OPTION_POST_LIST]);
	option_set_flag(options, OPTION_MULTICAST, strstr(title, "Multicast"));
	option_set_flag(options, OPTION_FORWARDING, strstr(title, "forwarding"));
}

/* "RDMA_Write Bidirectional BW Test" is of ib_write_bw. Returns whether it was a title. */
static bool read_title(struct reader *reader, const char *title)
{
	static const struct {
		const char *start, *name;
	} verbs[] = { { "RDMA_Write", "write" },
		      { "RDMA_Read", "read" },
		      { "Send", "send" },
		      { "Atomic", "atomic" } };
	auto_text struct text name = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (strncmp(title, verbs[i].start, strlen(verbs[i].start)) != 0 ||
		    !strstr(title, "Test") || !(strstr(title, "BW") || strstr(title, "Latency")))
			continue;
		begin_run(reader, title);
		text_addf(&name, "ib_%s_%s", verbs[i].name, strstr(title, "BW") ? "bw" : "lat");
		row_set(&reader->run, TRAIT_BENCHMARK, name.data);
		read_variant(&reader->run, title);
		return true;
	}
	return false;
}

/* Before its title, it says so if it is a server, and how it gets memory that is not the host's. */
static bool read_preamble(struct perftest_state *state, const char *line)
{
	static const struct {
		const char *start, *memory;
	} lines[] = {
		{ "initializing CUDA", "gpu" },
		{ "initializing MUSA", "gpu" },
		{ "initializing MLU", "mlu" },
		{ "Using ROCm Device", "gpu" },
		{ "allocated GPU buffer", "gpu" },
		{ "allocated mmap buffer", "mmap" },
		{ "NEURON_RT_VISIBLE_CORES is", "neuron" },
		{ "Opened IB device", "nic" },
		/* A run that fails here prints no title. */
		{ "Couldn't ", NULL },
		{ "Failed to ", NULL },
		{ "Unable to ", NULL },
		{ "deallocating ", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		if (*line != *lines[i].start ||
		    strncmp(line, lines[i].start, strlen(lines[i].start)) != 0)
			continue;
		state->next.memory = lines[i].memory;
		state->next.dmabuf &= lines[i].memory != NULL;
		if (strstr(line, "CUDA_MEM_") && !strstr(line, "CUDA_MEM_DEVICE"))
			state->next.memory = strstr(line, "_MANAGED") ? "managed" : "host";
		return true;
	}
	if (skip_phrase(line, "using DMA-BUF for"))
		return state->next.dmabuf = true;
	if (skip_phrase(line, "* Waiting for client to connect"))
		return state->next.server = true;
	return false;
}

static void read_options(struct reader *reader, const char *text)
{
	perftest_read_options(&reader->run, text);
	import_add_fact(reader->import, "device", field_in(text, "Device").text);
}

/* "local address: LID 0000 QPN 0x0129 PSN 0x57279d RKey 0x184300" */
static void read_address(uint64_t *end, const char *text)
{
	struct words words;

	words_split(&words, text);
	if (!*end && *words_after(&words, "PSN"))
		*end = copies_identify(1, "%s %s", words_after(&words, "QPN"),
				       words_after(&words, "PSN"));
}

/* A second table without a title is another run's, unless this one has announced it. */
static void read_heading(struct reader *reader, const char *line)
{
	struct perftest_state *state = &reader->perftest;

	if (reader->run.tool != tool ||
	    (!state->repeats && !state->shared && (!state->title || reader->columns.rows))) {
		begin_run(reader, NULL);
		if (!strncmp(reader->launch.program, "ib_", strlen("ib_"))) {
			row_set(&reader->run, TRAIT_BENCHMARK, reader->launch.program);
			if (reader->launch.memory)
				row_set(&reader->run, TRAIT_MEMORY, reader->launch.memory);
		} else {
			reader_name_table(reader, &reader->run, line);
		}
	}
	apply_preamble(reader);
	state->server |= state->listed && !state->sends && !state->shared;
	state->repeats = false;
	columns_open(reader, &layout, line);
}

/* --report-both prints the two shares of the sum, and -H and -U print each sample. */
static void read_announcement(struct reader *reader, const char *line)
{
	struct perftest_state *state = &reader->perftest;

	if (skip_phrase(line, "Local results:") || skip_phrase(line, "Remote results:")) {
		state->repeats = state->ignored = true;
	} else if (skip_phrase(line, "#, cycles")) {
		state->repeats = state->ignored = true;
		error_format(&reader->complaint,
			     "perftest's times are in CPU cycles; run it without --report-cycles");
	} else if (skip_phrase(line, "#, usec")) {
		state->repeats = true;
	}
}

bool perftest_read_line(struct reader *reader, const char *line)
{
	struct perftest_state *state = &reader->perftest;

	if (read_title(reader, line) || read_preamble(state, line))
		return true;
	if (skip_phrase(line, "#bytes #iterations") || skip_phrase(line, "#bytes #sl")) {
		read_heading(reader, line);
		return true;
	}
	if (reader->run.tool != tool)
		return false;
	read_announcement(reader, line);
	state->sends |= skip_phrase(line, "TX depth") != NULL;
	state->listed |= skip_phrase(line, "Data ex. method") != NULL;
	if (skip_phrase(line, "local address:"))
		read_address(&state->ends[0], line);
	else if (skip_phrase(line, "remote address:"))
		read_address(&state->ends[1], line);
	else if (!reader->columns.rows && (strchr(line, ':') || skip_phrase(line, "Test with")))
		read_options(reader, line);
	return false;
}

static double number_in(const char *text, const char *key)
{
	struct token field = field_in(text, key);

	return *field.text ? strtod(field.text, NULL) : NAN;
}

/*
 * The key does not say which unit it has, but the two differ 119-fold, and the message rate
 * tells.
 */
static void read_bandwidth(struct row *row, const char *text)
{
	double average = number_in(text, "BW_average"), messages = 1e6 * number_in(text, "MsgRate");
	double bits = 8 * messages * (double)row->size;

	if (isnan(average) || isnan(messages))
		return;
	row_measure(row, MEASURE_MESSAGES, messages);
	row_measure(row, MEASURE_THROUGHPUT,
		    average * (bits > average * sqrt(MEBIBYTES * GIGABITS) ? GIGABITS : MEBIBYTES));
}

static void read_result(struct reader *reader, const char *text)
{
	static const struct {
		const char *key;
		enum measure_id figure;
	} times[] = { { "t_avg", MEASURE_LATENCY },
		      { "t_min", MEASURE_LATENCY_MIN },
		      { "t_max", MEASURE_LATENCY_MAX },
		      { "t_typical", MEASURE_LATENCY_P50 },
		      { "percentile_99", MEASURE_LATENCY_P99 } };
	struct row row = reader->run;

	row.size = text_count(field_in(text, "MsgSize").text);
	read_bandwidth(&row, text);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (!isnan(number_in(text, times[i].key)))
			row_measure(&row, times[i].figure,
				    MICROSECONDS * number_in(text, times[i].key));
	option_set(&row.options, OPTION_SERVICE_LEVEL, field_in(text, "sl").text, "0");
	finish_row(reader, &row, SOURCE_JSON);
	if (row.size)
		columns_import(reader, &row);
	else if (strstr(text, "_avg"))
		error_format(&reader->complaint,
			     "perftest's JSON has no message size; run it without --output");
}

bool perftest_read_document(struct reader *reader, struct span document)
{
	auto_text struct text copy = { 0 };
	char *result, *end;

	text_add_bytes(&copy, document.at,
		       MIN((size_t)(document.end - document.at), LARGEST_DOCUMENT));
	if (!strstr(copy.data, "test_info") ||
	    !read_title(reader, field_in(copy.data, "test").text))
		return false;
	read_options(reader, copy.data);
	result = strstr(copy.data, "results");
	for (; result && (end = strchr(result, '}')); result = end + 1) {
		*end = '\0';
		read_result(reader, result);
	}
	return true;
}
