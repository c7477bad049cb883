/* What the commands of the command line share. */
#pragma once

#include "client/status.h"

#define REGRESSIONS_ROUTE "/api/v1/regressions"

enum { EXIT_FINDING = 1, EXIT_TROUBLE = 2, EXIT_UNJUDGED = 3 };

/* An option of one command. A list of them ends with a NULL name. */
struct option_spec {
	const char *name;
	const char *value; /* what to call it in the help; NULL if it takes none */
	const char *help;
	enum option_arity { ONE_VALUE, VALUE_OR_YES, MANY_VALUES } arity;
};

/* An option of a similar command, and why this one has no use for it. A list ends as above. */
struct refused_option {
	const char *name, *reason;
};

struct invocation {
	const struct command *command;
	struct client client;
	bool json;
	json_object *options; /* for each one given, an array of its values */
	size_t operand_count;
	const char **operands;
	char **program; /* the words after "--", for a command that runs one; or NULL */
};

struct command {
	const char *name;
	const char *operands; /* for the help; NULL if it takes none */
	const char *summary;
	const char *examples; /* whole lines */
	bool runs_a_program;
	int misuse; /* the exit status for a bad command line, if not EXIT_TROUBLE */
	const struct option_spec *options;
	const struct option_spec *(*make_options)(void); /* in place of a fixed list */
	const struct refused_option *refused;
	int (*run)(struct invocation *invocation); /* returns the exit status */
};

extern const struct command status_command, sweep_command, list_command, show_command,
	cancel_command, baseline_command, compare_command, merge_command, changes_command,
	ports_command, doctor_command, loopback_command, pause_command, resume_command,
	check_command, pairs_command, import_command, incidents_command, regressions_command,
	fleet_command, accept_command;

/* The last value given; "" for an option that takes none; NULL if it was not given. */
const char *invocation_option(const struct invocation *invocation, const char *name);

/* Likewise, or else the environment's, unless that is empty. */
const char *option_or_variable(const struct invocation *invocation, const char *name,
			       const char *variable);

/* Prints the message, and returns EXIT_TROUBLE. */
int complain(const struct error *error);

void print_json(json_object *object);
void print_pauses(const pause_list *pauses);

/* Fails unless there are from @least to @most operands. */
int invocation_count_operands(const struct invocation *invocation, size_t least, size_t most,
			      struct error *error);
