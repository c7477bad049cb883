/* What rccl-tests writes with --output_file: one record for each result, as JSON or as CSV. */
#include <ctype.h>
#include <math.h>

#include "import/reader.h"

#define LARGEST_RECORD (4 * KIB)

static const char tool[] = "nccl-tests";

struct record {
	char name[TRAIT_SIZE], type[TRAIT_SIZE], redop[TRAIT_SIZE];
	uint64_t size, in_place, gpus, nodes, ranks, gpus_per_rank;
	double time, algbw, busbw, wrong, old_wrong;
	bool has_busbw, has_wrong;
};

static SHAPE(record, FIELD(record, name), FIELD(record, type), FIELD(record, redop),
	     WHOLE(record, size), WHOLE(record, in_place, AS("inPlace")), WHOLE(record, gpus),
	     WHOLE(record, nodes), WHOLE(record, ranks),
	     WHOLE(record, gpus_per_rank, AS("gpusPerRank")), NUMBER(record, time),
	     NUMBER(record, algbw, AS("algBw")), NUMBER(record, busbw, AS("busBw")),
	     NUMBER(record, wrong), NUMBER(record, old_wrong, AS("#wrong")),
	     PRESENT(record, has_busbw, "busBw"), PRESENT(record, has_wrong, "wrong"));

static void read_record(struct reader *reader, const struct record *record)
{
	struct row row = reader->run;

	row.size = record->size;
	row_set(&row, TRAIT_BENCHMARK, record->name);
	row_set(&row, TRAIT_DATATYPE, record->type);
	row_set(&row, TRAIT_REDOP, strcmp(record->redop, "none") != 0 ? record->redop : "");
	row_set(&row, TRAIT_IN_PLACE, record->in_place ? "true" : "false");
	row_set_count(&row, TRAIT_RANKS, record->gpus ?: record->ranks * record->gpus_per_rank);
	/*
	 * Its "nodes" are the ranks divided by those of one communicator, which is 1 for most runs
	 * on any number of nodes. Only without MPI is it known to be one.
	 */
	if (record->gpus || record->nodes > 1)
		row_set_count(&row, TRAIT_NODES, record->gpus ? 1 : record->nodes);
	row_measure(&row, MEASURE_LATENCY, MICROSECONDS * record->time);
	row_measure(&row, MEASURE_ALGBW, GIGABYTES * record->algbw);
	row_measure(&row, MEASURE_BUSBW, GIGABYTES * record->busbw);
	if (record->wrong > 0 || record->old_wrong > 0)
		row.fault = WRONG_VALUES;
	if (!*record->name || isnan(record->time))
		reader_note_unreadable(reader);
	else if (row.size)
		reader_import_record(reader, &row);
}

bool rccl_read_document(struct reader *reader, struct span document)
{
	struct record record;

	if ((size_t)(document.end - document.at) > LARGEST_RECORD)
		return false;
	/* The last record may be cut off. */
	if (span_is_empty(span_member(document, "inPlace")))
		return reader->run.tool == tool && document.end[-1] != '}';
	if (!span_read(record, document, &record))
		return reader->run.tool == tool;
	if (!record.has_busbw)
		return false;
	reader_begin_run(reader, tool, tool);
	read_record(reader, &record);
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
	auto_json json_object *fields = json_new_object();
	auto_free char *copy = must_strdup(line);
	const char *const *keys;
	struct record record;
	char *rest = copy;
	size_t count = 1;

	for (const char *at = line; *at; at++)
		count += *at == ',';
	keys = keys_of_row(count);
	for (size_t i = 0; keys && keys[i]; i++)
		json_put_string(fields, keys[i], text_unquote(text_trim(strsep(&rest, ","))));
	from_json(record, fields, &record);
	/* In a row that is cut short, the fields are in the wrong places. */
	if (isalpha((uint8_t)*record.name) && isalpha((uint8_t)*record.type) && record.has_wrong)
		read_record(reader, &record);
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
