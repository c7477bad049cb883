/* warmwire: finds the command and its options. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/shape.h"
#include "common/spelling.h"
#include "common/text.h"

#define DEFAULT_URL "http://127.0.0.1:9797"

static const struct command *const commands[] = {
	&status_command,  &incidents_command, &regressions_command, &sweep_command,
	&list_command,    &show_command,      &cancel_command,      &baseline_command,
	&compare_command, &merge_command,     &changes_command,     &ports_command,
	&doctor_command,  &loopback_command,  &pause_command,       &resume_command,
	&check_command,   &pairs_command,     &accept_command,      &import_command,
	&fleet_command,
};

static const struct option_spec common_options[] = {
	{ "url", "URL", "the daemon (WARMWIRE_URL, or else " DEFAULT_URL ")", ONE_VALUE },
	{ "token-file", "FILE", "its token (WARMWIRE_TOKEN_FILE)", ONE_VALUE },
	{ "ca-file", "FILE", "the CA that signed its certificate (WARMWIRE_CA_FILE)", ONE_VALUE },
	{ "json", NULL, "print JSON", ONE_VALUE },
	{ "version", NULL, "print the version", ONE_VALUE },
	{ "help", NULL, "print this help", ONE_VALUE },
	{ 0 },
};

/* "-": operands come back in order, as OPERAND. ":": getopt_long() prints nothing. */
#define GETOPT_MODE "-:"
#define OPERAND 1

const char *invocation_option(const struct invocation *invocation, const char *name)
{
	json_object *values = json_get(invocation->options, name);

	return values ? json_object_get_string(json_at(values, json_length(values) - 1)) : NULL;
}

const char *option_or_variable(const struct invocation *invocation, const char *name,
			       const char *variable)
{
	const char *given = invocation_option(invocation, name), *set = getenv(variable);

	return given || !set || !*set ? given : set;
}

int complain(const struct error *error)
{
	fprintf(stderr, "warmwire: %s\n", error->message);
	return EXIT_TROUBLE;
}

void print_json(json_object *object)
{
	puts(json_text(object));
}

/* Those beside the common ones. @command may be NULL. */
static const struct option_spec *options_of(const struct command *command)
{
	static const struct option_spec none[] = { { 0 } };

	if (command && command->make_options)
		return command->make_options();
	return command && command->options ? command->options : none;
}

int invocation_count_operands(const struct invocation *invocation, size_t least, size_t most,
			      struct error *error)
{
	if (invocation->operand_count >= least && invocation->operand_count <= most)
		return 0;
	return error_set(error, EINVAL, "usage: warmwire %s %s", invocation->command->name,
			 invocation->command->operands);
}

static void print_options(const struct option_spec *spec)
{
	for (; spec->name; spec++) {
		int width = printf(spec->arity == VALUE_OR_YES ? "  --%s [%s]" : "  --%s %s",
				   spec->name, spec->value ? spec->value : "");

		printf("%*s%s\n", MAX(26 - width, 2), "", spec->help);
	}
}

static void print_examples(const char *lines)
{
	puts("\nExamples:");
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		printf("  %.*s\n", (int)(end - lines), lines);
}

static void print_help(const struct command *command)
{
	if (command) {
		printf("Usage: warmwire %s [OPTION]...%s%s\n%s.\n\n", command->name,
		       command->operands ? " " : "", or_empty(command->operands), command->summary);
		print_options(options_of(command));
	} else {
		puts("Usage: warmwire COMMAND [OPTION]...\n");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			printf("  %-24s%s\n", commands[i]->name, commands[i]->summary);
	}
	if (!command || options_of(command)->name)
		putchar('\n');
	print_options(common_options);
	print_examples(command ? command->examples
			       : "warmwire status\nwarmwire sweep --size 64:16K:4\n"
				 "warmwire sweep --help\n");
	if (!command || !command->misuse)
		puts("\nExit status: 0 fine, 1 a regression or another bad result, 2 a usage or "
		     "connection error.");
}

static void add_value(struct invocation *invocation, const char *name, const char *value)
{
	json_append(json_provide(invocation->options, name, json_new_array),
		    json_object_new_string(value));
}

static int refuse_word(const struct spelling *spelling, const char *word, const char *complaint,
		       struct error *error)
{
	spelling_refuse(spelling, complaint, error);
	error_prefix(error, "%.40s: ", word);
	return -EINVAL;
}

static const struct option_spec *find_in(const struct option_spec *spec, struct spelling *spelling)
{
	for (; spec->name; spec++) {
		if (text_same_key(spec->name, spelling->word))
			return spec;
		spelling_offer(spelling, spec->name);
	}
	return NULL;
}

static const char *reason_against(const struct command *command, const char *name)
{
	for (const struct refused_option *option = command->refused; option && option->name;
	     option++)
		if (text_same_key(option->name, name))
			return option->reason;
	return NULL;
}

/*
 * Rewrites @word as its option is declared. getopt_long() knows neither "_" for "-", nor other
 * letter cases or counts of dashes, and it would accept any abbreviation.
 */
static const struct option_spec *respell(const struct command *command, const char *word,
					 struct text *declared, struct error *error)
{
	const char *bare = strcmp(word, "-h") != 0 ? word + strspn(word, "-") : "help";
	auto_free char *name = must(strndup(bare, strcspn(bare, "=")));
	struct spelling spelling = { .word = name };
	const struct option_spec *spec = find_in(common_options, &spelling);

	if (!spec)
		spec = find_in(options_of(command), &spelling);
	if (spec)
		text_addf(declared, "--%s%s", spec->name, strchrnul(word, '='));
	else if (command && reason_against(command, name))
		error_format(error, "%s takes no --%s: %s", command->name, name,
			     reason_against(command, name));
	else
		refuse_word(&spelling, word, "unknown option", error);
	return spec;
}

static struct option *list_long_options(const struct command *command)
{
	const struct option_spec *lists[] = { common_options, options_of(command) };
	LIST_OF(struct option) all = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct option_spec *spec = lists[i]; spec->name; spec++)
			*list_append(&all) = (struct option){
				.name = spec->name,
				.has_arg = spec->value ? required_argument : no_argument,
			};
	*list_append(&all) = (struct option){ 0 };
	return all.item;
}

static bool can_be_value(const char *word)
{
	return word && strncmp(word, "--", 2) != 0;
}

/* @found is what getopt_long() has just returned for @spec. */
static int take_option(struct invocation *invocation, const struct option_spec *spec, int found,
		       char **argv, struct error *error)
{
	/* getopt_long() takes the next word as the value even if it is the next option. */
	bool took_option = optarg == argv[optind - 1] && !can_be_value(optarg);
	bool missing = took_option || found == ':';

	optind -= took_option;
	if (found == '?' || (missing && spec->arity != VALUE_OR_YES))
		return error_set(error, EINVAL, "--%s %s value", spec->name,
				 missing ? "needs a" : "takes no");
	add_value(invocation, spec->name, missing ? "yes" : or_empty(optarg));
	while (spec->arity == MANY_VALUES && can_be_value(argv[optind]))
		add_value(invocation, spec->name, argv[optind++]);
	return 0;
}

static int take_operand(struct invocation *invocation, const char *word, struct error *error)
{
	const struct command *command = invocation->command;
	struct spelling spelling = { .word = word };

	if (command && !command->operands)
		return error_set(error, EINVAL, "unexpected '%.40s'; try 'warmwire %s --help'",
				 word, command->name);
	if (command) {
		invocation->operands[invocation->operand_count++] = word;
		return 0;
	}
	if (!strcmp(word, "help")) {
		add_value(invocation, "help", "");
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, word)) {
			invocation->command = commands[i];
			return 0;
		}
		spelling_offer(&spelling, commands[i]->name);
	}
	return refuse_word(&spelling, word, "unknown command", error);
}

/* Takes one operand, or one option with its values. Returns 1 once it has passed "--". */
static int take_next(struct invocation *invocation, int argc, char **argv, struct error *error)
{
	auto_free struct option *known = list_long_options(invocation->command);
	auto_text struct text declared = { 0 };
	const struct option_spec *spec = NULL;
	char **slot = &argv[optind], *word = *slot;
	int found;

	if (*word == '-' && word[1] && strcmp(word, "--") != 0) {
		spec = respell(invocation->command, word, &declared, error);
		if (!spec)
			return -EINVAL;
		*slot = declared.data;
	}
	found = getopt_long(argc, argv, GETOPT_MODE, known, NULL);
	*slot = word;
	if (spec)
		return take_option(invocation, spec, found, argv, error);
	return found == OPERAND ? take_operand(invocation, word, error) : 1;
}

static int parse(struct invocation *invocation, int argc, char **argv, struct error *error)
{
	int rc = 0;

	while (!rc && optind < argc)
		rc = take_next(invocation, argc, argv, error);
	if (rc > 0 && invocation->command && invocation->command->runs_a_program) {
		invocation->program = argv + optind;
		return 0;
	}
	while (rc >= 0 && optind < argc)
		rc = take_operand(invocation, argv[optind++], error);
	return rc;
}

static int dispatch(struct invocation *invocation, int argc, char **argv)
{
	struct error error;
	int rc = parse(invocation, argc, argv, &error);
	const struct command *command = invocation->command;

	if (rc < 0) {
		complain(&error);
		return command && command->misuse ? command->misuse : EXIT_TROUBLE;
	}
	if (invocation_option(invocation, "version"))
		return puts("warmwire " VERSION) < 0;
	if (invocation_option(invocation, "help") || !command) {
		print_help(command);
		return invocation_option(invocation, "help") ? EXIT_SUCCESS : EXIT_TROUBLE;
	}
	invocation->json = invocation_option(invocation, "json");
	invocation->client.url = option_or_variable(invocation, "url", "WARMWIRE_URL");
	if (!invocation->client.url)
		invocation->client.url = DEFAULT_URL;
	invocation->client.token_file =
		option_or_variable(invocation, "token-file", "WARMWIRE_TOKEN_FILE");
	invocation->client.ca_file = option_or_variable(invocation, "ca-file", "WARMWIRE_CA_FILE");
	return command->run(invocation);
}

int main(int argc, char **argv)
{
	struct invocation invocation = {
		.options = json_new_object(),
		.operands = must_calloc((size_t)argc, sizeof(char *)),
	};
	int status = dispatch(&invocation, argc, argv);
	struct error error;

	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_format_errno(&error, "cannot write the output");
		status = complain(&error);
	}
	client_close(&invocation.client);
	json_unref(&invocation.options);
	free(invocation.operands);
	return status;
}
