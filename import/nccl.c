/* nccl-tests and rccl-tests, as text and as JSON. Their GB is 10^9 bytes. */
#include <math.h>
#include <stdio.h>

#include "import/nccl_ranks.h"

/* 0 where the release does not say. */
struct nccl_options {
	uint64_t nthreads, ngpus, aggregated_iterations, graph, unaligned, blocking_collectives;
};

static SHAPE(nccl_options, WHOLE(nccl_options, nthreads), WHOLE(nccl_options, ngpus),
	     WHOLE(nccl_options, aggregated_iterations), WHOLE(nccl_options, graph),
	     WHOLE(nccl_options, blocking_collectives));

static const char tool[] = "nccl-tests";

static const struct column columns[] = {
	{ "size", COLUMN_SIZE, 0, 0 },
	{ "count", COLUMN_ELEMENTS, 0, 0 },
	{ "type", COLUMN_TRAIT, TRAIT_DATATYPE, 0 },
	{ "redop", COLUMN_TRAIT, TRAIT_REDOP, 0 },
	{ "root", COLUMN_TRAIT, TRAIT_ROOT, 0 },
	{ "time", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "cputime", COLUMN_FIGURE, MEASURE_LATENCY, MICROSECONDS },
	{ "algbw", COLUMN_FIGURE, MEASURE_ALGBW, GIGABYTES },
	{ "busbw", COLUMN_FIGURE, MEASURE_BUSBW, GIGABYTES },
	{ "#wrong", COLUMN_WRONG, 0, 0 },
	{ "error", COLUMN_ERROR, 0, 0 },
	{ "i_min", COLUMN_FIGURE, MEASURE_LATENCY_MIN, MICROSECONDS },
	{ "i_max", COLUMN_FIGURE, MEASURE_LATENCY_MAX, MICROSECONDS },
	{ "i_p99", COLUMN_FIGURE, MEASURE_LATENCY_P99, MICROSECONDS },
	{ "i_cv%", COLUMN_OTHER, 0, 0 },
	{ "timestamp", COLUMN_REST, 0, 0 },
	{ 0 },
};

/* Of the first releases, whose times are in milliseconds. */
static const struct column first_columns[] = {
	{ "bytes", COLUMN_SIZE, 0, 0 },
	{ "N", COLUMN_ELEMENTS, 0, 0 },
	{ "type", COLUMN_TRAIT, TRAIT_DATATYPE, 0 },
	{ "op", COLUMN_TRAIT, TRAIT_REDOP, 0 },
	{ "root", COLUMN_TRAIT, TRAIT_ROOT, 0 },
	{ "time", COLUMN_FIGURE, MEASURE_LATENCY, 1000 * MICROSECONDS },
	{ "algbw", COLUMN_FIGURE, MEASURE_ALGBW, GIGABYTES },
	{ "busbw", COLUMN_FIGURE, MEASURE_BUSBW, GIGABYTES },
	{ "res", COLUMN_ERROR, 0, 0 },
	{ 0 },
};

/* Older releases print the largest error, of which they allow this much for each other rank. */
static double error_allowed(const struct row *row)
{
	const char *type = row->trait[TRAIT_DATATYPE];
	double others = fmax(strtod(row->trait[TRAIT_RANKS], NULL) - 1, 1);

	if (!strcmp(type, "half") || !strcmp(type, "bfloat16"))
		return others * 1e-2;
	if (!strcmp(type, "float"))
		return others * 1e-5;
	return strcmp(type, "double") != 0 ? 0 : others * 1e-12;
}

/* Older releases do not name the collective, but most differ in one of these. */
static void name_by_shape(struct reader *reader, const struct entry *entry)
{
	const struct row *row = entry->row;
	char shape[3 * TRAIT_SIZE];

	snprintf(shape, sizeof(shape), "%d %d %d %ju", !*row->trait[TRAIT_REDOP],
		 !*row->trait[TRAIT_ROOT], entry->checked[0] && !entry->checked[1],
		 (uintmax_t)(row->size / MAX(entry->elements, 1)));
	reader_name_table(reader, &reader->run, shape);
}

/* A run's text and its JSON may both be imported. Containers repeat hosts and process ids. */
static bool is_copy(struct reader *reader, uint64_t source)
{
	struct mark mark = { copies_identify(reader->nccl.origin, "%s",
					     reader->run.trait[TRAIT_BENCHMARK]),
			     source };

	reader->import->run.origin = reader->nccl.origin;
	if (!reader->nccl.has_rows)
		reader->nccl.is_copy = copies_check(reader->import, &mark, 1);
	reader->nccl.has_rows = true;
	reader->import->rows += reader->nccl.is_copy;
	return reader->nccl.is_copy;
}

/*
 * Once copies have printed into each other's rows, one's size may stand before another's times. Its
 * bandwidth, which has two decimals, is then not the size divided by the time.
 */
static bool is_spliced(const struct reader *reader, const struct entry *entry)
{
	for (size_t i = 0; i < entry->count && reader->nccl.lists > 1 && reader->unreadable; i++) {
		const struct row *row = &entry->row[i];
		double rate = 8 * (double)row->size / row->measures.value[MEASURE_LATENCY];

		if (fabs(rate - row->measures.value[MEASURE_ALGBW]) >
		    0.02 * rate + 0.01 * GIGABYTES)
			return true;
	}
	return false;
}

static void complete(struct reader *reader, struct entry *entry)
{
	if (is_spliced(reader, entry)) {
		reader_note_unreadable(reader);
		entry->count = 0;
	} else if (is_copy(reader, SOURCE_TEXT)) {
		entry->count = 0;
	}
	if (!*reader->run.trait[TRAIT_BENCHMARK])
		name_by_shape(reader, entry);
	for (struct row *row = entry->row; row < entry->row + entry->count; row++) {
		double error = entry->error[row - entry->row];

		row_set(row, TRAIT_BENCHMARK, reader->run.trait[TRAIT_BENCHMARK]);
		row_set(row, TRAIT_TABLE, reader->run.trait[TRAIT_TABLE]);
		if (error != 0 && !(error <= error_allowed(row)))
			row->fault = "The tool found values that are out of bounds.";
		if (row->fault)
			reader->nccl.first_trial = SIZE_MAX;
	}
}

static const struct layout layout = { .columns = columns,
				      .written_in_parts = true,
				      .complete = complete };

static const struct layout first_layout = { .columns = first_columns, .complete = complete };

void nccl_free(struct nccl_state *nccl)
{
	json_unref(&nccl->hosts);
	json_unref(&nccl->nodes);
	json_unref(&nccl->groups);
}

static void begin_run(struct reader *reader, const char *name)
{
	reader_begin_run(reader, tool, NULL);
	if (!*name && launch_may_run(&reader->launch, tool))
		name = reader->launch.program;
	row_set(&reader->run, TRAIT_BENCHMARK, base_name(name));
	nccl_free(&reader->nccl);
	reader->nccl = (struct nccl_state){ .hosts = json_new_object(),
					    .nodes = json_new_object(),
					    .groups = json_new_object(),
					    .first_trial = reader->import->order.count };
}

/* Whoever pastes a table may leave out the lines before it. */
static void provide_run(struct reader *reader)
{
	if (reader->run.tool != tool ||
	    (reader->columns.layout && reader->nccl.headings >= reader->nccl.starts))
		begin_run(reader, "");
}

/* A launcher starts a program that was built without MPI several times, each on its own. */
static bool awaits_copy(const struct reader *reader)
{
	const struct nccl_state *nccl = &reader->nccl;
	uint64_t ranks = text_count(reader->run.trait[TRAIT_RANKS]);

	if (reader->run.tool != tool || !reader->launched || !nccl->starts)
		return false;
	return (!nccl->has_rows && !nccl->footers) ||
	       (nccl->lists && nccl->starts < reader->launch.ranks && ranks == nccl->process_ranks);
}

static uint64_t count_after(const struct words *words, const char *word)
{
	return text_count(words_after(words, word));
}

/* "Rank 0 Group 0 Pid 135184 on nid005667 device 0 [0009:01:00] NVIDIA GH200 120GB" */
static void read_rank(struct reader *reader, const char *text)
{
	struct rank rank;
	struct words words;

	words_split(&words, text);
	if (!*words_after(&words, "Pid") && strcmp(words_at(&words, 2), "on") != 0)
		return;
	provide_run(reader);
	rank = (struct rank){ .number = text_count(words_at(&words, 1)),
			      .group = count_after(&words, "Group"),
			      .process = count_after(&words, "Pid") };
	text_copy_printable(rank.host, sizeof(rank.host), words_after(&words, "on"));
	text_copy(rank.gpu, sizeof(rank.gpu), skip_blanks(text_after(text, "]")));
	text_trim(rank.gpu);
	nccl_add_rank(reader, &rank);
}

/* 22902 is 2.29.2, and before 2.9 there was one digit less. */
static void add_library(struct reader *reader, uint64_t code)
{
	unsigned int major = code >= 20900 ? 10000 : 1000;
	char version[64];

	snprintf(version, sizeof(version), "%ju.%ju.%ju", (uintmax_t)(code / major),
		 (uintmax_t)(code % major / 100), (uintmax_t)(code % 100));
	import_add_library(reader->import, "nccl", code ? version : "");
}

static void read_versions(struct reader *reader, const char *text)
{
	struct words words;

	words_split(&words, text);
	import_add_library(reader->import, tool, words_after(&words, "version"));
	add_library(reader, text_count(text_after(text, "-library=")));
}

/* "2.9.9+cuda11.2" */
static void read_banner(struct reader *reader, const char *text)
{
	struct words words;
	char *cuda;

	words_split(&words, text);
	cuda = words.count ? strstr(words.word[0], "+cuda") : NULL;
	if (cuda) {
		*cuda = '\0';
		import_add_library(reader->import, "cuda", cuda + strlen("+cuda"));
	}
	import_add_library(reader->import, "nccl", words_at(&words, 0));
}

static void read_name(struct reader *reader, const char *text)
{
	struct words words;

	words_split(&words, text);
	if (!awaits_copy(reader) ||
	    strcmp(base_name(words_at(&words, 0)), reader->run.trait[TRAIT_BENCHMARK]) != 0)
		begin_run(reader, words_at(&words, 0));
	reader->nccl.named = true;
}

/* One process for each GPU is the default, but one for all of a node's is as common. */
static void set_options(struct reader *reader, const struct nccl_options *given)
{
	struct tool_options *options = &reader->run.options;

	reader->nccl.process_ranks = given->nthreads * given->ngpus;
	if (reader->nccl.process_ranks) {
		option_observe_count(options, OPTION_THREADS, given->nthreads, 1);
		option_observe_count(options, OPTION_GPUS_PER_THREAD, given->ngpus, 1);
	}
	option_set_count(options, OPTION_AGGREGATED, given->aggregated_iterations, 1);
	option_set_count(options, OPTION_GRAPH, given->graph, 0);
	option_set_count(options, OPTION_UNALIGNED, given->unaligned, 0);
	option_set_flag(options, OPTION_BLOCKING,
			given->blocking_collectives && !*options->value[OPTION_BLOCKING]);
}

/* "1 nGpus 2 minBytes 8 ... iters: 20 agg iters: 1 validation: 1 graph: 0" */
static void read_options(struct reader *reader, const char *text)
{
	uint64_t command = text_hash(text);
	struct words words;

	if (!reader->nccl.named && !(awaits_copy(reader) && command == reader->nccl.command))
		begin_run(reader, "");
	/* The options so far were those of a run that failed before its first row. */
	if (reader->nccl.starts && command != reader->nccl.command)
		reader->run.options = (struct tool_options){ 0 };
	reader->nccl.named = false;
	reader->nccl.command = command;
	reader->nccl.starts++;
	words_split(&words, text);
	set_options(reader, &(struct nccl_options){ .nthreads = text_count(text),
						    .ngpus = count_after(&words, "nGpus"),
						    .aggregated_iterations = text_count(
							    text_after(text, "agg iters:")),
						    .graph = count_after(&words, "graph:"),
						    .unaligned = count_after(&words, "unalign:") });
}

static void read_blocking(struct reader *reader, const char *text)
{
	const char *mode = strstr(text, "no barrier") ? "no_barrier" : "yes";

	option_set(&reader->run.options, OPTION_BLOCKING, strstr(text, "outer") ? "outer" : mode,
		   "");
}

/* rccl-tests can leave out the half that is out of place. */
static void read_in_place(struct reader *reader, const char *text)
{
	provide_run(reader);
	reader->nccl.only_in_place = true;
}

static void read_heading(struct reader *reader, const char *text)
{
	struct row *run = &reader->run;

	provide_run(reader);
	if (!strcmp(run->trait[TRAIT_BENCHMARK], tool))
		row_set(run, TRAIT_BENCHMARK, "");
	row_set(run, TRAIT_IN_PLACE, reader->nccl.only_in_place ? "true" : "");
	option_observe(&run->options, OPTION_CPU_TIME, strstr(text, "cputime") ? "yes" : "no",
		       "no");
	columns_open(reader, &layout, text);
	reader->nccl.headings++;
	reader->awaits_end = true;
}

static void read_first_heading(struct reader *reader, const char *text)
{
	provide_run(reader);
	columns_open(reader, &first_layout, text);
	reader->nccl.headings++;
}

static void read_footer(struct reader *reader, const char *text)
{
	struct nccl_state *nccl = &reader->nccl;

	if (!reader->awaits_end)
		return;
	if (strstr(text, "FAILED"))
		rows_condemn(reader->import, nccl->first_trial,
			     "The tool found wrong values, and does not say in which rows.");
	if (++nccl->footers > 1 && nccl->lists > 1)
		nccl_note_copies(reader);
	reader->awaits_end = nccl->footers < nccl->headings;
}

static void read_average(struct reader *reader, const char *text)
{
	if (!reader->nccl.footers)
		reader->awaits_end = false;
}

bool nccl_read_line(struct reader *reader, const char *line)
{
	static const struct line_handler lines[] = {
		{ "nccl-tests version", read_versions, true },
		{ "Collective test starting:", read_name, false },
		{ "nThread", read_options, false },
		{ "Blocking Enabled", read_blocking, false },
		{ "in-place", read_in_place, false },
		{ "Rank", read_rank, true },
		{ "size count type", read_heading, true },
		{ "bytes N type", read_first_heading, true },
		{ "Out of bounds values", read_footer, true },
		{ "Avg bus bandwidth", read_average, true },
		{ 0 },
	};

	if (*line == '#')
		return reader_dispatch(reader, lines, skip_blanks(line + 1));
	if (!strstr(line, "NCCL version "))
		return false;
	read_banner(reader, text_after(line, "NCCL version "));
	return true;
}

struct timing {
	double time, cpu_time, alg_bw, bus_bw, nwrong;
	bool on_gpu;
};

struct spread {
	double min_us, max_us, p50_us, p99_us;
};

struct result {
	uint64_t size;
	char type[TRAIT_SIZE], redop[TRAIT_SIZE], root[TRAIT_SIZE];
	struct timing *out_of_place, *in_place;
	struct spread out_of_place_per_iter, in_place_per_iter;
};

static SHAPE(timing, FIELD(timing, time), FIELD(timing, cpu_time), FIELD(timing, alg_bw),
	     FIELD(timing, bus_bw), FIELD(timing, nwrong), PRESENT(timing, on_gpu, "time"));
static SHAPE(spread, FIELD(spread, min_us), FIELD(spread, max_us), FIELD(spread, p50_us),
	     FIELD(spread, p99_us));
static SHAPE(result, WHOLE(result, size), FIELD(result, type), FIELD(result, redop),
	     SCALAR(result, root), FIELD_POINTER(result, out_of_place, timing),
	     FIELD_POINTER(result, in_place, timing),
	     FIELD_STRUCT(result, out_of_place_per_iter, spread),
	     FIELD_STRUCT(result, in_place_per_iter, spread));
static SHAPE(rank, WHOLE(rank, number, AS("rank")), WHOLE(rank, group),
	     WHOLE(rank, process, AS("pid")), FIELD(rank, host, AS("hostname")),
	     FIELD(rank, gpu, AS("device_info")));

static void read_half(struct reader *reader, const struct result *result, bool in_place)
{
	const struct timing *timing = in_place ? result->in_place : result->out_of_place;
	const struct spread *spread =
		in_place ? &result->in_place_per_iter : &result->out_of_place_per_iter;
	const char *root = skip_blanks(result->root);
	struct row row = reader->run;

	row.size = result->size;
	if (!timing || !row.size || is_copy(reader, SOURCE_JSON))
		return;
	row_set(&row, TRAIT_DATATYPE, result->type);
	row_set(&row, TRAIT_REDOP, strcmp(result->redop, "none") != 0 ? result->redop : "");
	row_set(&row, TRAIT_ROOT, root[strspn(root, "0123456789")] ? "" : root);
	row_set(&row, TRAIT_IN_PLACE, in_place ? "true" : "false");
	option_observe(&row.options, OPTION_CPU_TIME, timing->on_gpu ? "no" : "yes", "no");
	row_measure(&row, MEASURE_LATENCY,
		    MICROSECONDS * (timing->on_gpu ? timing->time : timing->cpu_time));
	row_measure(&row, MEASURE_ALGBW, GIGABYTES * timing->alg_bw);
	row_measure(&row, MEASURE_BUSBW, GIGABYTES * timing->bus_bw);
	row_measure(&row, MEASURE_LATENCY_MIN, MICROSECONDS * spread->min_us);
	row_measure(&row, MEASURE_LATENCY_MAX, MICROSECONDS * spread->max_us);
	row_measure(&row, MEASURE_LATENCY_P50, MICROSECONDS * spread->p50_us);
	row_measure(&row, MEASURE_LATENCY_P99, MICROSECONDS * spread->p99_us);
	if (timing->nwrong > 0)
		row.fault = WRONG_VALUES;
	row_import(&row, reader->import);
}

/* Its list of devices may be too long to parse at once. */
static void read_config(struct reader *reader, struct span config)
{
	static const char *const keys[] = {
		"nthreads", "ngpus", "aggregated_iterations", "graph", "blocking_collectives", NULL
	};
	struct span devices = span_member(config, "devices"), element;
	auto_json json_object *members = span_parse_members(config, keys);
	struct nccl_options options;
	struct rank rank;

	from_json(nccl_options, members, &options);
	set_options(reader, &options);
	while (span_next(&devices, &element)) {
		span_read(rank, element, &rank);
		nccl_add_rank(reader, &rank);
	}
}

/* It also holds the whole environment, which is not kept: that may have secrets in it. */
bool nccl_read_document(struct reader *reader, struct span document)
{
	auto_json json_object *version = span_parse_member(document, "nccl_version"),
			      *arguments = NULL;
	struct span results, element;

	if (!version)
		return false;
	arguments = span_parse_member(document, "args");
	begin_run(reader, json_scalar(json_at(arguments, 0)));
	if (!*reader->run.trait[TRAIT_BENCHMARK])
		row_set(&reader->run, TRAIT_BENCHMARK, tool);
	add_library(reader, json_object_get_uint64(version));
	read_config(reader, span_member(document, "config"));
	for (results = span_member(document, "results"); span_next(&results, &element);) {
		struct result result;

		if (!span_read(result, element, &result))
			reader_note_unreadable(reader);
		read_half(reader, &result, false);
		read_half(reader, &result, true);
		struct_free(result, &result);
	}
	return true;
}
