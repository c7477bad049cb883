#include "import/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/sweeps/ruling.h"
#include "import/reader.h"
#include "import/variants.h"
#include "plan/plan.h"
#include "plan/request.h"
#include "results/old/cliffs.h"

#define MOST_NOTES 20
#define LONGEST_FACT 200

int import_begin(struct import *import, json_object *request, struct error *error)
{
	struct criteria criteria;

	if (request_read_description(request, &criteria, error) < 0)
		return -EINVAL;
	import->positions = json_new_object();
	import->marks = json_new_object();
	import->sweep = sweep_create(request);
	import->sweep->criteria = criteria;
	import->sweep->import = json_new_object();
	json_put(import->sweep->import, "formats", json_new_array());
	json_put(import->sweep->import, "notes", json_new_array());
	return 0;
}

size_t import_find_cell(const struct import *import, const char *key)
{
	return json_get(import->positions, key) ? json_get_u64(import->positions, key) : SIZE_MAX;
}

size_t import_provide_cell(struct import *import, json_object *identity)
{
	struct live_sweep *sweep = import->sweep;
	auto_text struct text key = { 0 };
	size_t index;

	cell_key(identity, &key);
	index = import_find_cell(import, key.data);
	if (index != SIZE_MAX)
		return index;
	if (sweep->cell_count == MAX_CELLS) {
		error_format(&import->excess, "more than the limit of %d cells", MAX_CELLS);
		return SIZE_MAX;
	}
	json_put_u64(import->positions, key.data, sweep->cell_count);
	sweep->cells = array_grow(sweep->cells, sweep->cell_count, sizeof(struct planned_cell));
	sweep->cells[sweep->cell_count] =
		(struct planned_cell){ .company = 1, .identity = must_strdup(json_text(identity)) };
	return sweep->cell_count++;
}

/* One row too many is kept if it is wrong, so that its cell cannot pass for sound. */
bool import_has_room(struct import *import, size_t cell, bool wrong)
{
	if (cell == SIZE_MAX)
		return false;
	import->rows++;
	if (import->sweep->cells[cell].trial_count >= (size_t)MAX_REPEATS + wrong) {
		import->surplus++;
		import->run.surplus++;
		return false;
	}
	if (import->sweep->trial_count >= MAX_TRIALS)
		error_format(&import->excess, "more than the limit of %d trials", MAX_TRIALS);
	return !*import->excess.message;
}

void import_drop_trials(struct import *import, size_t count)
{
	struct live_sweep *sweep = import->sweep;

	while (count--) {
		sweep->cells[sweep->trials[--sweep->trial_count].cell].trial_count--;
		free(sweep->trials[sweep->trial_count].record);
		sweep->trials_done--;
	}
}

static bool is_listed(const char *list, const char *value)
{
	size_t length = strlen(value);

	for (const char *at = list; (at = strstr(at, value)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

void import_add_fact(struct import *import, const char *group, const char *name, const char *value)
{
	json_object *facts = import->sweep->host;
	auto_text struct text list = { 0 };
	char clean[LONGEST_FACT];

	text_copy_printable(clean, sizeof(clean), value);
	if (!*clean)
		return;
	facts = group ? json_provide(facts, group, json_new_object) : facts;
	text_add(&list, json_get_string(facts, name));
	if (!json_object_is_type(facts, json_type_object) || list.length > LONGEST_FACT ||
	    is_listed(list.data, clean))
		return;
	text_addf(&list, "%s%s", list.length ? ", " : "", clean);
	json_put_string(facts, name, list.data);
}

static void add_once(json_object *list, const char *text)
{
	struct error line;

	error_format(&line, "%s", text);
	for (size_t i = 0; i < json_length(list); i++)
		if (!strcmp(json_scalar(json_at(list, i)), line.message))
			return;
	if (json_length(list) < MOST_NOTES)
		json_append(list, json_object_new_string(line.message));
}

void import_add_format(struct import *import, const char *format)
{
	add_once(json_get(import->sweep->import, "formats"), format);
}

void import_add_note(struct import *import, const char *format, ...)
{
	char note[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	add_once(json_get(import->sweep->import, "notes"), note);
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
		json_put_bool(import->sweep->import, "cut_off", true);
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

struct live_sweep *import_finish(struct import *import)
{
	struct live_sweep *sweep = import->sweep;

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
	for (size_t i = 0; i < sweep->cell_count; i++) {
		const struct planned_cell *cell = &sweep->cells[i];
		size_t repeats = 0;

		for (size_t j = 0; j < cell->trial_count; j++)
			repeats += !sweep->trials[cell->trials[j]].rerun;
		sweep->repeats = MAX(sweep->repeats, repeats);
	}
	sweep->state = SWEEP_DONE;
	sweep->started = sweep->created;
	sweep->finished = clock_read(CLOCK_REALTIME);
	import->sweep = NULL;
	return sweep;
}

json_object *import_conclude(struct import *import)
{
	struct live_sweep *sweep = import_finish(import);
	json_object *cells = json_new_array(), *whole;
	auto_json json_object *details = NULL;
	struct ladders ladders = { 0 };

	for (size_t i = 0; i < sweep->cell_count; i++) {
		json_object *cell = json_append(cells, sweep_cell(sweep, i, sweep->trial_count));
		struct hearing hearing = ruling_open(sweep, cell);

		ladders_add(&ladders, cell, hearing.sample);
		ruling_close(sweep, cell, &hearing);
	}
	whole = sweep_heading(sweep);
	details = sweep_details(sweep);
	json_copy_all(whole, details);
	json_put(whole, "cliffs", ladders_find_cliffs(&ladders));
	json_put(whole, "cells", cells);
	ladders_free(&ladders);
	sweep_release(sweep);
	return whole;
}

void import_free(struct import *import)
{
	free(import->known);
	free(import->variants);
	free(import->held);
	pairs_free(&import->arguments);
	json_unref(&import->marks);
	sweep_release(import->sweep);
	json_unref(&import->positions);
	*import = (struct import){ 0 };
}
