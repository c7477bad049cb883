#include "import/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "import/reader.h"
#include "import/variants.h"
#include "plan/request.h"
#include "results/assessment.h"

#define MOST_NOTES 20
#define LONGEST_FACT 200

int import_describe(struct import *import, json_object *request, struct error *error)
{
	struct sweep_heading *heading = &import->sweep.heading;
	auto_struct(sweep_heading) given = { 0 };

	if (request_read_description(request, &import->criteria, error) < 0)
		return -EINVAL;
	from_json(sweep_heading, request, &given);
	string_set(&heading->name, given.name);
	pairs_free(&heading->labels);
	heading->labels = given.labels;
	given.labels = (struct pairs){ 0 };
	string_set(&import->sweep.details.request, json_text(request));
	return 0;
}

int import_begin(struct import *import, json_object *request, struct error *error)
{
	import->positions = json_new_object();
	import->marks = json_new_object();
	import->sweep = sweep_make(clock_read(CLOCK_REALTIME), (uint32_t)random_u64());
	import->sweep.heading.import = must_calloc(1, sizeof(struct import_origin));
	return import_describe(import, request, error);
}

/* They are counted from 1, so that one that is absent gives SIZE_MAX. */
static size_t find_cell(const struct import *import, const struct cell_key *key, struct text *text)
{
	cell_key_format(key, text);
	return json_get_u64(import->positions, text->data) - 1;
}

size_t import_find_cell(const struct import *import, const struct cell_key *key)
{
	auto_text struct text text = { 0 };

	return find_cell(import, key, &text);
}

size_t import_provide_cell(struct import *import, struct identity identity)
{
	auto_text struct text key = { 0 };
	size_t index = find_cell(import, &identity.key, &key);

	if (index == SIZE_MAX && import->sweep.cells.count == MAX_CELLS)
		error_format(&import->excess, "more than the limit of %d cells", MAX_CELLS);
	if (index != SIZE_MAX || import->sweep.cells.count == MAX_CELLS) {
		identity_free(&identity);
		return index;
	}
	*list_append(&import->sweep.cells) = cell_make(identity);
	json_put_u64(import->positions, key.data, import->sweep.cells.count);
	return import->sweep.cells.count - 1;
}

/* One row too many is kept if it is wrong, so that its cell cannot pass for sound. */
bool import_has_room(struct import *import, size_t cell, bool wrong)
{
	if (cell == SIZE_MAX)
		return false;
	import->rows++;
	if (import_cell(import, cell)->trials.count + import_cell(import, cell)->reruns.count >=
	    (size_t)MAX_REPEATS + wrong) {
		import->surplus++;
		import->run.surplus++;
		return false;
	}
	if (import->trials++ >= MAX_TRIALS)
		error_format(&import->excess, "more than the limit of %d trials", MAX_TRIALS);
	return !*import->excess.message;
}

static bool is_listed(const char *list, const char *value)
{
	size_t length = strlen(value);

	for (const char *at = list; (at = strstr(at, value)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static void add_fact(struct pairs *facts, const char *name, const char *value)
{
	auto_text struct text list = { 0 };
	char clean[LONGEST_FACT];

	text_copy_printable(clean, sizeof(clean), value);
	text_add(&list, or_empty(pairs_get(facts, name)));
	if (!*clean || list.length > LONGEST_FACT || is_listed(list.data, clean))
		return;
	text_addf(&list, "%s%s", list.length ? ", " : "", clean);
	pairs_set(facts, name, list.data);
}

void import_add_fact(struct import *import, const char *name, const char *value)
{
	add_fact(&import->sweep.details.host.facts, name, value);
}

void import_add_library(struct import *import, const char *name, const char *version)
{
	add_fact(&import->sweep.details.host.libraries, name, version);
}

static void add_once(struct names *list, const char *text)
{
	struct error line;

	error_format(&line, "%s", text);
	if (list->count < MOST_NOTES)
		names_add_once(list, line.message);
}

void import_add_format(struct import *import, const char *format)
{
	add_once(&import->sweep.heading.import->formats, format);
}

void import_add_note(struct import *import, const char *format, ...)
{
	char note[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	add_once(&import->sweep.heading.import->notes, note);
}

static int explain_nothing(const struct reader *reader, struct error *error)
{
	if (*reader->complaint.message)
		return error_set(error, EINVAL, "%s", reader->complaint.message);
	if (reader->zeros)
		return error_set(error, EINVAL, "each of its results is 0, or rounded to that");
	if (reader->unreadable)
		return error_set(error, EINVAL,
				 "it has no whole row: line %zu is the first that cannot be read",
				 reader->first_unreadable);
	if (reader->run.tool)
		return error_set(error, EINVAL, "it is the output of %s, but has no whole row%s",
				 reader->run.tool, reader->cut_off ? ": it is cut off" : "");
	return error_set(error, EINVAL,
			 "%s; the known formats are OSU, nccl-tests, NVSHMEM perftest, perftest, "
			 "iperf3, and Warmwire's own --json",
			 reader->lines ? "no results were found in it" : "it is empty");
}

static void note_gaps(const struct reader *reader, const char *source)
{
	struct import *import = reader->import;

	if (reader->cut_off) {
		import->sweep.heading.import->cut_off = true;
		import_add_note(import, "%.200s is cut off; its whole rows are imported.", source);
	}
	if (reader->unreadable)
		import_add_note(import,
				"%.200s has rows that cannot be read: %zu, the first on line %zu.",
				source, reader->unreadable, reader->first_unreadable);
	if (reader->zeros)
		import_add_note(import,
				"%.200s has results that are rounded to 0, and so left out: %zu.",
				source, reader->zeros);
	if (*reader->complaint.message)
		import_add_note(import, "%.200s is imported only in part: %.250s.", source,
				reader->complaint.message);
}

int import_read(struct import *import, const char *source, struct text *content,
		const char *command, struct error *error)
{
	struct reader reader = { .import = import };
	size_t before = import->rows;
	int rc = reader_read(&reader, content, command, error);

	if (!rc && *import->excess.message)
		rc = error_set(error, E2BIG, "%s", import->excess.message);
	else if (!rc && import->rows == before)
		rc = explain_nothing(&reader, error);
	if (rc < 0)
		error_prefix(error, "%.200s: ", source);
	else
		note_gaps(&reader, source);
	reader_free(&reader);
	return rc;
}

/* A server's row that was beyond a limit has made its cell, and given it no trial. */
static void drop_empty_cells(struct sweep *sweep)
{
	size_t kept = 0;

	list_for_each(cell, &sweep->cells) {
		if (cell->trials.count)
			sweep->cells.item[kept++] = *cell;
		else
			cell_free(cell);
	}
	sweep->cells.count = kept;
}

struct sweep import_finish(struct import *import)
{
	struct sweep sweep;

	rows_import_held(import);
	variants_name(import);
	if (*import->excess.message)
		import_add_note(import, "Some of the servers' results are left out: %.200s.",
				import->excess.message);
	if (import->has_copies)
		import_add_note(import, "Results that were printed twice, as by both a client and "
					"its server or as copies of one run, count once.");
	if (import->surplus)
		import_add_note(import,
				"A cell keeps its first %d repeats, so %zu more are left out.",
				MAX_REPEATS, import->surplus);
	sweep = import->sweep;
	import->sweep = (struct sweep){ 0 };
	drop_empty_cells(&sweep);
	list_for_each(cell, &sweep.cells) {
		sweep.details.repeats = MAX(sweep.details.repeats, cell->trials.count);
		sweep.heading.progress.done += cell->trials.count;
		sweep.heading.progress.reruns += cell->reruns.count;
	}
	sweep.heading.progress.total = sweep.heading.progress.done;
	sweep.heading.state = SWEEP_DONE;
	sweep.heading.started = sweep.heading.created;
	sweep.heading.finished = clock_read(CLOCK_REALTIME);
	return sweep;
}

struct sweep import_conclude(struct import *import)
{
	struct sweep sweep = import_finish(import);

	list_for_each(cell, &sweep.cells)
		cell_summarise(cell);
	sweep_assess(&sweep, NULL, import->criteria);
	return sweep;
}

void import_free(struct import *import)
{
	free(import->known);
	free(import->variants);
	free(import->held);
	pairs_free(&import->arguments);
	json_unref(&import->marks);
	free(import->order.item);
	sweep_free(&import->sweep);
	json_unref(&import->positions);
	*import = (struct import){ 0 };
}
