/* Sweeps as the commands take them and print them. */
#pragma once

#include "cli/command.h"
#include "import/import.h"
#include "report/report.h"
#include "results/mesh.h"

#define FORMAT_OPTION "format", "FORMAT", "table, markdown, csv, json or junit", ONE_VALUE

/* Reads a file, or standard input for "-". */
int read_operand(const char *word, struct text *content, struct error *error);
int read_operand_up_to(const char *word, size_t limit, struct text *content, struct error *error);
const char *operand_name(const char *word);

/* Whether @word is an id for the daemon, and not a file. */
bool names_an_id(const char *word);

/* client_call(), for an answer that is a sweep or its heading. It replaces @sweep too. */
int call_for_sweep(struct client *client, const char *method, const char *route, json_object *body,
		   struct sweep *sweep, json_object **received, struct error *error);

/* From the daemon, an exported file, or another tool's output. */
int load_sweep(struct client *client, const char *word, struct sweep *sweep, struct error *error);

/* Starts zeroed. */
struct sweeps {
	size_t count;
	struct sweep *item;
	json_object *received; /* an array with each as it came, or null if it was no JSON */
};

/* The sweep that each operand names. */
int load_operands(struct invocation *invocation, struct sweeps *sweeps, struct error *error);
void sweeps_free(struct sweeps *sweeps);

#define auto_sweeps __attribute__((cleanup(sweeps_free)))

int choose_format(const struct invocation *invocation, enum format *format, struct error *error);

/* As JSON it is printed as it was @received, unless that is NULL. */
void print_sweep(const struct sweep *sweep, json_object *received, enum format format);

void print_mesh(const struct mesh_result *result, enum format format);

/* In CSV they share one heading, and in JUnit one document. */
void print_sweeps(const struct sweeps *sweeps, enum format format);

/* On standard error, unless @warning is NULL or empty. */
void print_warning(const char *warning);

/* Likewise what an import has left out. */
void warn_of_gaps(const struct sweep *sweep);

/* Whether it failed, or has a cell that is invalid, stalled or failed, or one that regressed. */
bool has_bad_result(const struct sweep *sweep);
