#include "cli/results.h"

#include <unistd.h>

#include "common/encoding.h"
#include "report/csv.h"
#include "report/junit_sweep.h"
#include "report/mesh.h"

#define LARGEST_FILE GIB

const char *operand_name(const char *word)
{
	return strcmp(word, "-") != 0 ? word : "standard input";
}

int read_operand_up_to(const char *word, size_t limit, struct text *content, struct error *error)
{
	if (!strcmp(word, "-"))
		return file_read_open(STDIN_FILENO, operand_name(word), limit, content, error);
	return file_read(word, limit, content, error);
}

int read_operand(const char *word, struct text *content, struct error *error)
{
	return read_operand_up_to(word, LARGEST_FILE, content, error);
}

static int import_operand(const char *word, struct text *content, struct sweep *sweep,
			  struct error *error)
{
	auto_json json_object *request = json_new_object();
	auto_import struct import import = { 0 };

	if (import_begin(&import, request, error) < 0 ||
	    import_read(&import, operand_name(word), content, NULL, error) < 0)
		return -EINVAL;
	*sweep = import_conclude(&import);
	string_set(&sweep->heading.id, operand_name(word));
	return 0;
}

bool names_an_id(const char *word)
{
	return strcmp(word, "-") != 0 && !strpbrk(word, "/.") && access(word, F_OK) != 0;
}

int call_for_sweep(struct client *client, const char *method, const char *route, json_object *body,
		   struct sweep *sweep, json_object **received, struct error *error)
{
	int rc = client_call(client, method, route, body, received, error);

	if (rc < 0)
		return rc;
	sweep_free(sweep);
	from_json(sweep, *received, sweep);
	return 0;
}

/* Cells that were exported without a name get one, in @exported too. */
static int read_export(json_object *exported, struct sweep *sweep, struct error *error)
{
	json_object *cells = json_get(exported, "cells");

	if (!json_object_is_type(cells, json_type_array))
		return error_set(error, EINVAL, "it has no list of cells");
	from_json(sweep, exported, sweep);
	for (size_t i = 0; i < sweep->cells.count; i++) {
		struct identity *identity = &sweep->cells.item[i].identity;

		if (identity_check(identity, error) < 0)
			return -EINVAL;
		json_put_string(json_at(cells, i), "cell", identity->key.name);
	}
	return 0;
}

/* What "pairs" or "accept" has printed, in any release. */
static bool read_mesh(json_object *printed, struct sweep *sweep)
{
	auto_struct(mesh_result) result = { 0 };

	if (!json_get(printed, "pairs") || !json_get(printed, "rounds"))
		return false;
	from_json(mesh_result, printed, &result);
	*sweep = mesh_as_sweep(&result);
	return true;
}

static int load(struct client *client, const char *word, struct sweep *sweep,
		json_object **received, struct error *error)
{
	auto_text struct text content = { 0 };

	if (!*word)
		return error_set(error, EINVAL, "an empty word names no sweep");
	if (names_an_id(word)) {
		if (client_call_on(client, "GET", "/api/v1/sweeps/", word, received, error) < 0) {
			error_prefix(error, "%.64s is no file here, and: ", word);
			return -ENOENT;
		}
		from_json(sweep, *received, sweep);
		return sweep_check_whole(sweep, error);
	}
	if (read_operand(word, &content, error) < 0)
		return -ENOENT;
	if (encoding_parse_json(&content, received, error) < 0)
		json_unref(received);
	if (read_mesh(*received, sweep))
		return 0;
	if (!json_get(*received, "cells")) {
		json_unref(received);
		return import_operand(word, &content, sweep, error);
	}
	if (!read_export(*received, sweep, error))
		return sweep_check_whole(sweep, error);
	error_prefix(error, "%.200s is not a sweep as --json exports it: ", word);
	return -EINVAL;
}

int load_sweep(struct client *client, const char *word, struct sweep *sweep, struct error *error)
{
	auto_json json_object *received = NULL;

	return load(client, word, sweep, &received, error);
}

int load_operands(struct invocation *invocation, struct sweeps *sweeps, struct error *error)
{
	sweeps->received = json_new_array();
	for (size_t i = 0; i < invocation->operand_count; i++) {
		struct sweep *sweep = list_append(sweeps);
		auto_json json_object *received = NULL;

		if (load(&invocation->client, invocation->operands[i], sweep, &received, error) < 0)
			return -EINVAL;
		if (names_an_id(invocation->operands[i]))
			print_warning(sweep->heading.store_error);
		json_object_array_add(sweeps->received, json_object_get(received));
	}
	return 0;
}

void sweeps_free(struct sweeps *sweeps)
{
	list_release(sweeps, sweep_free);
	json_unref(&sweeps->received);
}

int choose_format(const struct invocation *invocation, enum format *format, struct error *error)
{
	const char *given = invocation_option(invocation, "format");

	*format = invocation->json ? FORMAT_JSON : FORMAT_TABLE;
	if (given && format_parse(given, FORMAT_COUNT, format, error) < 0)
		return -EINVAL;
	if (invocation->json && *format != FORMAT_JSON)
		return error_set(error, EINVAL, "--json and --format %.40s contradict each other",
				 given);
	return 0;
}

static void write_report(struct page *page, const struct sweep *sweep)
{
	auto_report struct report report = report_of(sweep, NULL);

	if (page->markdown) {
		report_whole(page, &report);
		return;
	}
	report_cells(page, &report);
	report_remarks(page, &report);
	report_state(page, sweep);
}

static void write_junit(struct text *document, const struct sweep *sweep, bool first, bool last)
{
	struct junit_suite suite = { 0 };

	if (first)
		junit_begin(document);
	list_for_each(cell, &sweep->cells)
		junit_add_cell(&suite, cell);
	junit_add_sweep(document, &suite, sweep);
	if (last)
		junit_end(document);
}

static void print_mesh_among(const struct mesh_result *result, enum format format, bool first,
			     bool last)
{
	auto_json json_object *whole = format == FORMAT_JSON ? to_json(mesh_result, result) : NULL;
	struct page page = { 0 };

	if (whole)
		print_json(whole);
	else
		report_mesh_as(&page, result, format, first, last);
	page_print(&page);
}

void print_mesh(const struct mesh_result *result, enum format format)
{
	print_mesh_among(result, format, true, true);
}

static void print_among(const struct sweep *sweep, json_object *received, enum format format,
			bool first, bool last)
{
	struct page page = { .markdown = format == FORMAT_MARKDOWN };

	if (sweep->heading.mesh) {
		auto_struct(mesh_result) result = mesh_of_sweep(sweep);

		print_mesh_among(&result, format, first, last);
	} else if (format == FORMAT_JSON) {
		auto_json json_object *whole =
			received ? json_object_get(received) : to_json(sweep, sweep);

		print_json(whole);
	} else if (format == FORMAT_CSV) {
		if (first)
			csv_heading(&page.text);
		list_for_each(cell, &sweep->cells)
			csv_row(&page.text, sweep, cell);
	} else if (format == FORMAT_JUNIT) {
		write_junit(&page.text, sweep, first, last);
	} else {
		text_add(&page.text, first ? "" : "\n");
		write_report(&page, sweep);
	}
	page_print(&page);
}

void print_sweep(const struct sweep *sweep, json_object *received, enum format format)
{
	print_among(sweep, received, format, true, true);
}

void print_sweeps(const struct sweeps *sweeps, enum format format)
{
	for (size_t i = 0; i < sweeps->count; i++)
		print_among(&sweeps->item[i], json_at(sweeps->received, i), format, !i,
			    i + 1 == sweeps->count);
}

void print_warning(const char *warning)
{
	struct error error;

	error_format(&error, "%s", or_empty(warning));
	if (*error.message)
		complain(&error);
}

void warn_of_gaps(const struct sweep *sweep)
{
	for (size_t i = 0; sweep->heading.import && i < sweep->heading.import->notes.count; i++)
		print_warning(sweep->heading.import->notes.name[i]);
}

bool has_bad_result(const struct sweep *sweep)
{
	if (sweep->heading.mesh)
		return sweep->heading.mesh->outcome != MESH_PASS;
	list_for_each(cell, &sweep->cells)
		if (cell->error || flags_status(cell->flags) == STATUS_INVALID ||
		    cell->flags & 1U << FLAG_STALLED ||
		    cell->outcome.verdict == VERDICT_REGRESSED ||
		    outcome_is_unproven(&cell->outcome))
			return true;
	return sweep->heading.state == SWEEP_FAILED;
}
