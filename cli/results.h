/* Sweeps as the commands take them and print them. */
#pragma once

#include "cli/command.h"
#include "import/import.h"
#include "report/report.h"

#define FORMAT_OPTION                                                                              \
	{                                                                                          \
		"format", "FORMAT", "table, markdown, csv or json", ONE_VALUE                      \
	}

/* Reads a file, or standard input for "-". */
int read_operand(const char *word, struct text *content, struct error *error);
int read_operand_up_to(const char *word, size_t limit, struct text *content, struct error *error);
const char *operand_name(const char *word);

/* Concludes it, in the form that the API gives. */
json_object *import_to_json(struct import *import);

/* Whether @word is an id for the daemon, and not a file. */
bool names_an_id(const char *word);

/* From the daemon, an exported file, or another tool's output. */
int load_sweep(struct client *client, const char *word, json_object **sweep, struct error *error);

/* Appends the sweep that each operand names. */
int load_operands(struct invocation *invocation, json_object *sweeps, struct error *error);

int choose_format(const struct invocation *invocation, enum format *format, struct error *error);

/* Several sweeps in CSV share one heading, which comes with the @first. */
void print_sweep(json_object *sweep, enum format format, bool first);

/* Says on standard error if the daemon could not store it. */
void warn_of_store(json_object *answer);

/* Likewise what an import has left out. */
void warn_of_gaps(json_object *sweep);

bool is_over(json_object *sweep);

/* Whether it failed, or has a cell that is invalid, stalled or failed. */
bool has_bad_measurement(json_object *sweep);

/* Likewise, or one that regressed. */
bool has_bad_result(json_object *sweep);
