/* What rccl-tests writes with --output_file: one record for each result, as JSON or as CSV. */
#include <ctype.h>
#include <math.h>

#include "import/reader.h"

#define LARGEST_RECORD (4 * KIB)

static const char tool[] = "nccl-tests";

static double number_in(json_object *record, const char *key)
{
	const char *text = json_scalar(json_get(record, key));
	char *end;
	double value = strtod(text, &end);

	return *text && !*end ? value : NAN;
}

/*
 * Its "nodes" are the ranks divided by those of one communicator, which is 1 for most runs on any
 * number of nodes. Only without MPI is it known to be one.
 */
static void count_ranks(struct row *row, json_object *record)
{
	uint64_t gpus = member_count(record, "gpus"), nodes = member_count(record, "nodes");

	row_set_count(row, TRAIT_RANKS,
		      gpus ?: member_count(record, "ranks") * member_count(record, "gpusPerRank"));
	if (gpus || nodes > 1)
		row_set_count(row, TRAIT_NODES, gpus ? 1 : nodes);
}

static void read_record(struct reader *reader, json_object *record)
{
	const char *redop = json_get_string(record, "redop");
	struct row row = reader->run;

	row.size = member_count(record, "size");
	row_set(&row, TRAIT_BENCHMARK, json_get_string(record, "name"));
	row_set(&row, TRAIT_DATATYPE, json_get_string(record, "type"));
	row_set(&row, TRAIT_REDOP, strcmp(redop, "none") != 0 ? redop : "");
	row_set(&row, TRAIT_IN_PLACE, member_count(record, "inPlace") ? "true" : "false");
	count_ranks(&row, record);
	row_measure(&row, FIGURE_LATENCY, MICROSECONDS * number_in(record, "time"));
	row_measure(&row, FIGURE_ALGBW, GIGABYTES * number_in(record, "algBw"));
	row_measure(&row, FIGURE_BUSBW, GIGABYTES * number_in(record, "busBw"));
	if (number_in(record, "#wrong") > 0 || number_in(record, "wrong") > 0)
		row.fault = WRONG_VALUES;
	if (!*row.trait[TRAIT_BENCHMARK] || isnan(row_result(&row)))
		reader_note_unreadable(reader);
	else if (row.size)
		reader_import_record(reader, &row);
}

bool rccl_read_document(struct reader *reader, struct span document)
{
	auto_json json_object *record = NULL;

	if ((size_t)(document.end - document.at) > LARGEST_RECORD)
		return false;
	/* The last record may be cut off. */
	if (span_is_empty(span_member(document, "inPlace")))
		return reader->run.tool == tool && document.end[-1] != '}';
	record = span_parse(document);
	if (!json_get(record, "busBw"))
		return !record && reader->run.tool == tool;
	reader_begin_run(reader, tool, tool);
	read_record(reader, record);
	return true;
}

/* Its heading lacks the column of nodes that its rows may have, so they go by their length. */
static const char *const *keys_of_row(size_t count)
{
#define RESULT_KEYS "size", "type", "redop", "inPlace", "time", "algBw", "busBw", "wrong", NULL
	static const char *const layouts[][15] = {
		{ "name", "gpus", RESULT_KEYS },
		{ "numCycle", "name", "gpus", RESULT_KEYS },
		{ "name", "ranks", "ranksPerNode", "gpusPerRank", RESULT_KEYS },
		{ "numCycle", "name", "ranks", "ranksPerNode", "gpusPerRank", RESULT_KEYS },
		{ "numCycle", "name", "nodes", "ranks", "ranksPerNode", "gpusPerRank",
		  RESULT_KEYS },
	};

	return count >= 10 && count - 10 < ARRAY_SIZE(layouts) ? layouts[count - 10] : NULL;
}

static void read_row(struct reader *reader, const char *line)
{
	auto_json json_object *record = json_new_object();
	auto_free char *copy = must_strdup(line);
	const char *const *keys;
	char *rest = copy;
	size_t count = 1;

	for (const char *at = line; *at; at++)
		count += *at == ',';
	keys = keys_of_row(count);
	for (size_t i = 0; keys && keys[i]; i++)
		json_put_string(record, keys[i], text_unquote(text_trim(strsep(&rest, ","))));
	/* In a row that is cut short, the fields are in the wrong places. */
	if (isalpha((uint8_t)*json_get_string(record, "name")) &&
	    isalpha((uint8_t)*json_get_string(record, "type")) && json_get(record, "wrong"))
		read_record(reader, record);
	else
		reader_note_unreadable(reader);
}

bool rccl_read_line(struct reader *reader, const char *line)
{
	const char *rest = skip_phrase(skip_phrase(line, "numCycle,") ?: line, "collective,");

	if (rest && strstr(rest, "busbw")) {
		reader_begin_run(reader, tool, tool);
		reader->in_rccl_csv = true;
	} else if (reader->in_rccl_csv && strchr(line, ',') && *line != '#' && !is_command(line)) {
		read_row(reader, line);
	} else {
		return false;
	}
	return true;
}
