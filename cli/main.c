/* warmwire: finds the command and its options. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/spelling.h"
#include "common/text.h"

#define DEFAULT_URL "http://127.0.0.1:9797"

static const struct command *const commands[] = {
	&status_command,   &sweep_command,    &list_command,  &show_command,    &cancel_command,
	&baseline_command, &compare_command,  &merge_command, &changes_command, &ports_command,
	&doctor_command,   &loopback_command, &pause_command, &resume_command,  &check_command,
	&pairs_command,    &import_command,
};

static const struct option_spec common_options[] = {
	{ "url", "URL", "the daemon (WARMWIRE_URL, or else " DEFAULT_URL ")", ONE_VALUE },
	{ "token-file", "FILE", "its token (WARMWIRE_TOKEN_FILE)", ONE_VALUE },
	{ "ca-file", "FILE", "who may vouch for its certificate (WARMWIRE_CA_FILE)", ONE_VALUE },
	{ "json", NULL, "print JSON", ONE_VALUE },
	{ "version", NULL, "print the version", ONE_VALUE },
	{ "help", NULL, "print this help", ONE_VALUE },
	{ 0 },
};

struct parser {
	char **word;
	const struct command *command;
	struct invocation *invocation;
};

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

const struct option_spec *no_options(void)
{
	static const struct option_spec none[] = { { 0 } };

	return none;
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
		       command->operands ? " " : "", command->operands ? command->operands : "",
		       command->summary);
		print_options(command->options());
	} else {
		puts("Usage: warmwire COMMAND [OPTION]...\n");
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			printf("  %-24s%s\n", commands[i]->name, commands[i]->summary);
	}
	if (!command || command->options()->name)
		putchar('\n');
	print_options(common_options);
	print_examples(command ? command->examples
			       : "warmwire status\nwarmwire sweep --size 64:16K:4\n"
				 "warmwire sweep --help\n");
	if (!command || !command->misuse)
		puts("\nExit status: 0 fine, 1 a regression or another bad result, 2 a usage or "
		     "connection error.");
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

static int take_option(struct parser *parser, struct error *error)
{
	auto_free char *copy =
		must_strdup(strcmp(*parser->word, "-h") != 0 ? *parser->word : "help");
	char *rest = copy + strspn(copy, "-");
	struct spelling spelling = { .word = strsep(&rest, "=") };
	const struct option_spec *spec = find_in(common_options, &spelling);
	json_object *options = parser->invocation->options;
	const char *value = rest, *next = parser->word[1];

	if (!spec && parser->command)
		spec = find_in(parser->command->options(), &spelling);
	if (!spec) {
		spelling_refuse(&spelling, "unknown option", error);
		error_prefix(error, "%.40s: ", *parser->word);
		return -EINVAL;
	}
	if (spec->value && !value && next && strncmp(next, "--", 2) != 0)
		value = *++parser->word;
	if (spec->value ? !value && spec->arity != VALUE_OR_YES : value != NULL)
		return error_set(error, EINVAL, "--%s %s value", spec->name,
				 value ? "takes no" : "needs a");
	json_append(json_provide(options, spec->name, json_new_array),
		    json_object_new_string(value ? value : (spec->value ? "yes" : "")));
	while (spec->arity == MANY_VALUES && parser->word[1] &&
	       strncmp(parser->word[1], "--", 2) != 0)
		json_append(json_get(options, spec->name), json_object_new_string(*++parser->word));
	return 0;
}

static int take_word(struct parser *parser, struct error *error)
{
	struct spelling spelling = { .word = *parser->word };
	struct invocation *invocation = parser->invocation;

	if (parser->command && !parser->command->operands)
		return error_set(error, EINVAL, "unexpected '%.40s'; try 'warmwire %s --help'",
				 *parser->word, parser->command->name);
	if (parser->command) {
		invocation->operands[invocation->operand_count++] = *parser->word;
		return 0;
	}
	if (!strcmp(*parser->word, "help")) {
		json_append(json_provide(invocation->options, "help", json_new_array),
			    json_object_new_string(""));
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, *parser->word)) {
			parser->command = commands[i];
			return 0;
		}
		spelling_offer(&spelling, commands[i]->name);
	}
	spelling_refuse(&spelling, "unknown command", error);
	error_prefix(error, "%.40s: ", *parser->word);
	return -EINVAL;
}

static int parse(struct parser *parser, struct error *error)
{
	for (bool options = true; *parser->word; parser->word++) {
		const char *word = *parser->word;

		if (options && !strcmp(word, "--") && parser->command &&
		    parser->command->runs_a_program) {
			parser->invocation->program = parser->word + 1;
			break;
		}
		if (options && !strcmp(word, "--"))
			options = false;
		else if ((options && *word == '-' && word[1] ? take_option : take_word)(parser,
											error) < 0)
			return -EINVAL;
	}
	return 0;
}

static int dispatch(struct parser *parser)
{
	struct invocation *invocation = parser->invocation;
	struct error error;

	if (parse(parser, &error) < 0) {
		int status = complain(&error);

		return parser->command && parser->command->misuse ? parser->command->misuse
								  : status;
	}
	if (invocation_option(invocation, "version"))
		return puts("warmwire " VERSION) < 0;
	if (invocation_option(invocation, "help") || !parser->command) {
		print_help(parser->command);
		return invocation_option(invocation, "help") ? EXIT_SUCCESS : EXIT_TROUBLE;
	}
	invocation->command = parser->command;
	invocation->json = invocation_option(invocation, "json");
	invocation->client.url = option_or_variable(invocation, "url", "WARMWIRE_URL");
	if (!invocation->client.url)
		invocation->client.url = DEFAULT_URL;
	invocation->client.token_file =
		option_or_variable(invocation, "token-file", "WARMWIRE_TOKEN_FILE");
	invocation->client.ca_file = option_or_variable(invocation, "ca-file", "WARMWIRE_CA_FILE");
	return parser->command->run(invocation);
}

int main(int argc, char **argv)
{
	struct invocation invocation = {
		.options = json_new_object(),
		.operands = must_calloc((size_t)argc, sizeof(char *)),
	};
	int status = dispatch(&(struct parser){ argv + MIN(argc, 1), NULL, &invocation });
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
