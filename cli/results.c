#include "cli/results.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/encoding.h"
#include "common/file.h"
#include "plan/identity.h"
#include "report/csv.h"
#include "results/flags.h"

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

json_object *import_to_json(struct import *import)
{
	auto_struct(sweep) sweep = import_conclude(import);

	return to_json(sweep, &sweep);
}

static int import_operand(const char *word, struct text *content, json_object **sweep,
			  struct error *error)
{
	auto_json json_object *request = json_new_object();
	auto_import struct import import = { 0 };

	if (import_begin(&import, request, error) < 0 ||
	    import_read(&import, operand_name(word), content, NULL, error) < 0)
		return -EINVAL;
	*sweep = import_to_json(&import);
	json_put_string(*sweep, "id", operand_name(word));
	return 0;
}

bool names_an_id(const char *word)
{
	return strcmp(word, "-") != 0 && !strpbrk(word, "/.") && access(word, F_OK) != 0;
}

static int check_export(json_object *sweep, struct error *error)
{
	json_object *cells = json_get(sweep, "cells");

	if (!json_object_is_type(cells, json_type_array))
		return error_set(error, EINVAL, "it has no list of cells");
	for (size_t i = 0; i < json_length(cells); i++)
		if (identity_complete(json_at(cells, i), error) < 0)
			return -EINVAL;
	return 0;
}

int load_sweep(struct client *client, const char *word, json_object **sweep, struct error *error)
{
	auto_text struct text content = { 0 };

	if (!*word)
		return error_set(error, EINVAL, "an empty word names no sweep");
	if (names_an_id(word)) {
		if (!client_call_on(client, "GET", "/api/v1/sweeps/", word, sweep, error))
			return 0;
		error_prefix(error, "%.64s is no file here, and: ", word);
		return -ENOENT;
	}
	if (read_operand(word, &content, error) < 0)
		return -ENOENT;
	if (encoding_parse_json(&content, sweep, error) < 0 || !json_get(*sweep, "cells")) {
		json_unref(sweep);
		return import_operand(word, &content, sweep, error);
	}
	if (!check_export(*sweep, error))
		return 0;
	error_prefix(error, "%.200s is not a sweep as --json exports it: ", word);
	return -EINVAL;
}

int load_operands(struct invocation *invocation, json_object *sweeps, struct error *error)
{
	for (size_t i = 0; i < invocation->operand_count; i++) {
		auto_json json_object *sweep = NULL;

		if (load_sweep(&invocation->client, invocation->operands[i], &sweep, error) < 0)
			return -EINVAL;
		if (names_an_id(invocation->operands[i]))
			warn_of_store(sweep);
		json_append(sweeps, json_object_get(sweep));
	}
	return 0;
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

void print_sweep(json_object *sweep, enum format format, bool first)
{
	struct page page = { .markdown = format == FORMAT_MARKDOWN };
	json_object *cells = json_get(sweep, "cells");

	if (format == FORMAT_JSON) {
		print_json(sweep);
	} else if (format == FORMAT_CSV) {
		if (first)
			csv_heading(&page.text);
		for (size_t i = 0; i < json_length(cells); i++)
			csv_row(&page.text, sweep, json_at(cells, i));
	} else if (format == FORMAT_MARKDOWN) {
		text_add(&page.text, first ? "" : "\n");
		report_whole(&page, sweep);
	} else {
		text_add(&page.text, first ? "" : "\n");
		report_cells(&page, sweep);
		report_remarks(&page, sweep);
		report_state(&page, sweep);
	}
	page_print(&page);
}

void warn_of_store(json_object *answer)
{
	struct error warning;

	error_format(&warning, "%s", json_get_string(answer, "store_error"));
	if (*warning.message)
		complain(&warning);
}

void warn_of_gaps(json_object *sweep)
{
	json_object *notes = json_get(json_get(sweep, "import"), "notes");
	struct error warning;

	for (size_t i = 0; i < json_length(notes); i++) {
		error_format(&warning, "%s", json_scalar(json_at(notes, i)));
		complain(&warning);
	}
}

bool is_over(json_object *sweep)
{
	const char *state = json_get_string(sweep, "state");

	return strcmp(state, "queued") != 0 && strcmp(state, "running") != 0;
}

bool has_bad_measurement(json_object *sweep)
{
	json_object *cells = json_get(sweep, "cells");

	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *cell = json_at(cells, i);
		unsigned int flags = flags_from_json(json_get(cell, "flags"));

		if (json_get(cell, "error") || flags_status(flags) == STATUS_INVALID ||
		    (flags & 1U << FLAG_STALLED))
			return true;
	}
	return !strcmp(json_get_string(sweep, "state"), sweep_state_names[SWEEP_FAILED]);
}

bool has_bad_result(json_object *sweep)
{
	json_object *cells = json_get(sweep, "cells");

	for (size_t i = 0; i < json_length(cells); i++)
		if (verdict_of(json_at(cells, i)) == VERDICT_REGRESSED ||
		    old_outcome_is_unproven(json_at(cells, i)))
			return true;
	return has_bad_measurement(sweep);
}
