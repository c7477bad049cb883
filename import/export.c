/* Warmwire's own JSON. Only the trials are taken: all else follows from them, here as there. */
#include "import/reader.h"

#define MOST_TRIAL_NOTES 255
#define LONGEST_NAME 4096

/* What the import was given comes first. */
static int read_description(struct import *import, json_object *heading, struct error *error)
{
	auto_json json_object *request = json_from_own(import->sweep.details.request),
			      *labels = json_new_object();

	json_copy_all(labels, json_get(heading, "labels"));
	json_copy_all(labels, json_get(request, "labels"));
	json_put(request, "labels", json_object_get(labels));
	if (!import->sweep.heading.name && !import->sweep.cells.count)
		json_copy(request, heading, "name");
	return import_describe(import, request, error);
}

static void read_origin(struct import *import, const struct sweep_heading *heading,
			const char *started)
{
	const struct import_origin *origin = heading->import;

	if (!origin) {
		import_add_format(import, "warmwire");
		import_add_note(import, "It holds the trials of sweep %.64s%s%.40s.",
				or_empty(heading->id), *started ? ", begun at " : "", started);
		return;
	}
	for (size_t i = 0; i < origin->formats.count; i++)
		import_add_format(import, origin->formats.name[i]);
	for (size_t i = 0; i < origin->notes.count; i++)
		import_add_note(import, "%s", origin->notes.name[i]);
	import->sweep.heading.import->cut_off |= origin->cut_off;
}

static bool is_trial(const struct trial *trial)
{
	return trial->limited_by != BOTTLENECK_COUNT && trial->notes.count <= MOST_TRIAL_NOTES &&
	       (trial->measures.known || trial->error || trial->flags);
}

static bool is_cell(struct cell *cell)
{
	const struct cell_key *key = &cell->identity.key;
	struct error ignored;

	list_for_each(trial, &cell->trials)
		if (!is_trial(trial))
			return false;
	return cell->trials.count && !identity_check(&cell->identity, &ignored) &&
	       *key->transport && strlen(key->path) + strlen(or_empty(key->name)) < LONGEST_NAME;
}

static void move_trial(struct trials *to, struct trial *trial)
{
	*list_append(to) = *trial;
	*trial = (struct trial){ 0 };
}

static void take_cell(struct import *import, struct cell *cell)
{
	size_t index;

	if (import->sweep.heading.name && identity_is_imported(&cell->identity))
		string_set(&cell->identity.key.path, import->sweep.heading.name);
	cell->identity.position.known = false;
	index = import_provide_cell(import, cell->identity);
	cell->identity = (struct identity){ 0 };
	list_for_each(trial, &cell->trials)
		if (import_has_room(import, index, flags_status(trial->flags) == STATUS_INVALID))
			move_trial(&import_cell(import, index)->trials, trial);
	list_for_each(trial, &cell->reruns)
		if (is_trial(trial) && import_has_room(import, index, false))
			move_trial(&import_cell(import, index)->reruns, trial);
}

/* It has no cells, and is kept as it is. */
static void read_mesh(struct import *import, struct sweep_heading *heading, struct span document)
{
	auto_free char *text = span_copy_string(span_member(document, "mesh_json"));
	struct sweep *sweep = &import->sweep;

	if (import->rows || !text || strlen(text) > LARGEST_MESH_JSON)
		return;
	sweep->heading.mesh = heading->mesh;
	heading->mesh = NULL;
	string_set(&sweep->details.mesh_json, text);
	import->rows++;
}

/* Of what was read, so that white space and the spelling of numbers make no difference. */
static uint64_t hash_cell(const struct cell *cell)
{
	auto_text struct text json = { 0 };

	text_add_json(&json, cell, cell);
	return text_hash(json.data);
}

/* @mark has the hash of its sweep's id, or 0. */
static void read_cell(struct reader *reader, struct span element, struct mark mark)
{
	static const char *const keys[] = { "path", "peer",    "transport", "cell",   "settings",
					    "with", "measure", "trials",    "reruns", NULL };
	auto_json json_object *object = span_parse_only(element, keys);
	auto_struct(cell) cell = { 0 };

	from_json(cell, object, &cell);
	mark.measurement += mark.measurement ? hash_cell(&cell) : 0;
	if (!is_cell(&cell))
		reader_note_unreadable(reader);
	else if (copies_check(reader->import, &mark, 1))
		reader->import->rows++;
	else
		take_cell(reader->import, &cell);
}

/* Other tools' documents are ruled out far faster by a search than by their syntax. */
static struct span find_cells(struct span document)
{
	static const char key[] = "\"cells\"";

	return memmem(document.at, (size_t)(document.end - document.at), key, strlen(key))
		       ? span_member(document, "cells")
		       : (struct span){ 0 };
}

bool export_read_document(struct reader *reader, struct span document)
{
	static const char *const keys[] = { "id",   "name",     "labels",      "import", "started",
					    "host", "progress", "store_error", "mesh",   NULL };
	struct span cells = find_cells(document), element;
	struct host_facts *host = &reader->import->sweep.details.host;
	auto_struct(sweep_heading) heading = { 0 };
	auto_json json_object *members = NULL;
	size_t rows = reader->import->rows;
	struct mark mark;

	if (span_is_empty(cells) || *cells.at != '[')
		return false;
	copies_end_run(reader->import);
	columns_close(reader);
	reader->run = (struct row){ .tool = "warmwire" };
	members = span_parse_members(document, keys);
	if (read_description(reader->import, members, &reader->complaint) < 0)
		return true;
	from_json(sweep_heading, members, &heading);
	if (heading.mesh) {
		read_mesh(reader->import, &heading, document);
		return true;
	}
	read_origin(reader->import, &heading, json_get_string(members, "started"));
	if (!host->facts.count && !host->libraries.count) {
		host_facts_free(host);
		from_json(host_facts, json_get(members, "host"), host);
	}
	mark = (struct mark){ heading.id ? text_hash(heading.id) : 0,
			      copies_new_source(reader->import) };
	while (span_next(&cells, &element) && !*reader->import->excess.message)
		read_cell(reader, element, mark);
	reader->cut_off |=
		heading.store_error && reader->import->rows - rows < heading.progress.done;
	return true;
}
