/* Warmwire's own JSON. Only the trials are taken: all else follows from them, here as there. */
#include "import/reader.h"
#include "plan/identity.h"
#include "plan/request.h"
#include "results/flags.h"

#define MOST_MEASURES 64
#define MOST_TRIAL_NOTES 256
#define LONGEST_NAME 4096

static void copy_typed(json_object *target, json_object *source, const char *key, json_type type)
{
	if (json_object_is_type(json_get(source, key), type))
		json_copy(target, source, key);
}

/* What the import was given comes first. */
static int read_description(struct live_sweep *sweep, struct span document, struct error *error)
{
	auto_json json_object *found = json_new_object(),
			      *labels = span_parse_member(document, "labels"),
			      *name = span_parse_member(document, "name");
	struct criteria ignored;

	json_copy_all(json_put(found, "labels", json_new_object()), labels);
	json_copy_all(json_get(found, "labels"), json_get(sweep->request, "labels"));
	if (name && !*sweep_name(sweep) && !sweep->cell_count)
		json_put(found, "name", json_object_get(name));
	if (request_read_description(found, &ignored, error) < 0)
		return -EINVAL;
	json_copy_all(sweep->request, found);
	return 0;
}

static void read_origin(struct import *import, struct span document)
{
	auto_json json_object *origin = span_parse_member(document, "import"),
			      *host = span_parse_member(document, "host"),
			      *id = span_parse_member(document, "id"),
			      *started = span_parse_member(document, "started");

	if (!json_object_object_length(import->sweep->host))
		json_copy_all(import->sweep->host, host);
	for (size_t i = 0; i < json_length(json_get(origin, "formats")); i++)
		import_add_format(import, json_scalar(json_at(json_get(origin, "formats"), i)));
	for (size_t i = 0; i < json_length(json_get(origin, "notes")); i++)
		import_add_note(import, "%s", json_scalar(json_at(json_get(origin, "notes"), i)));
	copy_typed(import->sweep->import, origin, "cut_off", json_type_boolean);
	if (origin)
		return;
	import_add_format(import, "warmwire");
	import_add_note(import, "It holds the trials of sweep %.64s%s%.40s.", json_scalar(id),
			started ? ", begun at " : "", json_scalar(started));
}

static json_object *identity_in(json_object *cell, const char *name)
{
	json_object *identity = json_new_object();

	json_put_string(identity, "path",
			*name && cell_is_imported(cell) ? name : json_get_string(cell, "path"));
	copy_typed(identity, cell, "peer", json_type_string);
	json_put_string(identity, "transport", json_get_string(cell, "transport"));
	json_put_string(identity, "cell", json_get_string(cell, "cell"));
	json_copy_all(json_put(identity, "settings", json_new_object()),
		      json_get(cell, "settings"));
	copy_typed(identity, cell, "with", json_type_array);
	copy_typed(identity, cell, "measure", json_type_string);
	return identity;
}

static bool is_trial(json_object *trial)
{
	int measures = json_object_object_length(json_members(json_get(trial, "measures")));

	return *json_get_string(trial, "limited_by") && measures <= MOST_MEASURES &&
	       json_length(json_get(trial, "notes")) <= MOST_TRIAL_NOTES &&
	       (measures || *json_get_string(trial, "error") ||
		json_length(json_get(trial, "flags")));
}

static bool is_cell(json_object *cell)
{
	json_object *trials = json_get(cell, "trials");
	struct error ignored;

	for (size_t i = 0; i < json_length(trials); i++)
		if (!is_trial(json_at(trials, i)))
			return false;
	return json_length(trials) && !identity_complete(cell, &ignored) &&
	       *json_get_string(cell, "transport") &&
	       strlen(json_get_string(cell, "path")) + strlen(json_get_string(cell, "cell")) <
		       LONGEST_NAME;
}

static void read_cell(struct import *import, json_object *cell)
{
	auto_json json_object *identity = identity_in(cell, sweep_name(import->sweep));
	size_t index = import_provide_cell(import, identity);
	json_object *trials = json_get(cell, "trials"), *reruns = json_get(cell, "reruns");

	for (size_t i = 0; i < json_length(trials); i++) {
		unsigned int flags = flags_from_json(json_get(json_at(trials, i), "flags"));

		if (import_has_room(import, index, flags_status(flags) == STATUS_INVALID))
			sweep_keep_trial(import->sweep, index, json_at(trials, i), false);
	}
	for (size_t i = 0; i < json_length(reruns); i++)
		if (is_trial(json_at(reruns, i)) && import_has_room(import, index, false))
			sweep_keep_trial(import->sweep, index, json_at(reruns, i), true);
}

bool export_read_document(struct reader *reader, struct span document)
{
	struct span cells = span_member(document, "cells"), element;
	uint64_t source = copies_new_source(reader->import);
	auto_json json_object *id = NULL;

	if (span_is_empty(cells) || *cells.at != '[')
		return false;
	id = span_parse_member(document, "id");
	copies_end_run(reader->import);
	columns_close(reader);
	reader->run = (struct row){ .tool = "warmwire" };
	if (read_description(reader->import->sweep, document, &reader->complaint) < 0)
		return true;
	read_origin(reader->import, document);
	while (span_next(&cells, &element) && !*reader->import->excess.message) {
		auto_json json_object *cell = span_parse(element);
		struct mark mark = { id ? text_hash(json_text(id)) + text_hash(json_text(cell)) : 0,
				     source };

		if (!is_cell(cell))
			reader_note_unreadable(reader);
		else if (copies_check(reader->import, &mark, 1))
			reader->import->rows++;
		else
			read_cell(reader->import, cell);
	}
	return true;
}
