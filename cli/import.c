/* warmwire import. It reads all here, and hands the daemon one sweep to judge and store. */
#include <stdio.h>
#include <unistd.h>

#include "cli/capture.h"
#include "cli/results.h"
#include "plan/request.h"

static const struct option_spec options[] = {
	{ "name", "NAME", "what was run; imports of one name share a history, and have metrics",
	  ONE_VALUE },
	{ "label", "NAME=VALUE", "a note to keep with it, such as a version", ONE_VALUE },
	{ "tolerance", "SHARE", "how much worse is a regression, even in a single sample",
	  ONE_VALUE },
	{ "repeats", "N", "how often to run the command; by default once", ONE_VALUE },
	{ "dry-run", NULL, "only print it, which needs no daemon", ONE_VALUE },
	{ FORMAT_OPTION },
	{ 0 },
};

static int begin(const struct invocation *invocation, struct import *import, struct error *error)
{
	auto_json json_object *request = json_new_object();

	if (invocation->program ? invocation->operand_count || !*invocation->program
				: !invocation->operand_count)
		return error_set(error, EINVAL, "usage: warmwire import %s",
				 invocation->command->operands);
	if (!invocation->program && invocation_option(invocation, "repeats"))
		return error_set(
			error, EINVAL,
			"--repeats is for a command after --; each file is a repeat as it is");
	json_put_string(request, "name", invocation_option(invocation, "name"));
	json_put_string(request, "tolerance", invocation_option(invocation, "tolerance"));
	if (request_add_labels(request, json_get(invocation->options, "label"), error) < 0)
		return -EINVAL;
	return import_begin(import, request, error);
}

static int read_files(const struct invocation *invocation, struct import *import,
		      struct error *error)
{
	for (size_t i = 0; i < invocation->operand_count; i++) {
		const char *word = invocation->operands[i];
		auto_text struct text content = { 0 };

		if (read_operand_up_to(word, MAX_IMPORT_SIZE, &content, error) < 0 ||
		    import_read(import, operand_name(word), &content, NULL, error) < 0)
			return -EINVAL;
	}
	return 0;
}

/* A benchmark may wait long for its nodes, so what would refuse its result is found out before. */
static int check_daemon(struct client *client, struct error *error)
{
	auto_json json_object *nothing = json_new_object(), *answer = NULL;
	int rc = client_call(client, "POST", "/api/v1/imports", nothing, &answer, error);

	return client->call.status == HTTP_BAD_REQUEST ? 0 : rc;
}

static int run_program(struct invocation *invocation, struct import *import, int shown,
		       struct error *error)
{
	const char *given = invocation_option(invocation, "repeats");
	auto_text struct text command = { 0 };
	uint64_t repeats = 1;
	int rc = 0;

	if (given && units_parse_range(UNIT_COUNT, given, 1, MAX_REPEATS, &repeats, error) < 0)
		return error_blame(error, -EINVAL, "--repeats");
	if (!invocation_option(invocation, "dry-run") &&
	    check_daemon(&invocation->client, error) < 0)
		return -ECONNREFUSED;
	for (char **word = invocation->program; *word; word++)
		text_addf(&command, "%s ", *word);
	for (uint64_t i = 0; i < repeats && !rc; i++) {
		auto_text struct text output = { 0 }, source = { 0 };

		text_addf(&source, "the output of run %ju", (uintmax_t)i + 1);
		rc = capture(invocation->program, shown, MAX_IMPORT_SIZE, &output, error);
		if (!rc)
			rc = import_read(import, source.data, &output, command.data, error);
	}
	if (rc < 0)
		error_prefix(error, "nothing is imported: ");
	return rc;
}

/* What a command printed is in no file yet. */
static void rescue(const char *id, json_object *sweep)
{
	auto_text struct text name = { 0 };

	text_addf(&name, "warmwire-%s.json", id);
	if (!json_object_to_file(name.data, sweep))
		fprintf(stderr, "warmwire: the results are kept in %s; import that later\n",
			name.data);
}

/* Replaces @sweep with what the daemon makes of it. */
static int submit(struct invocation *invocation, struct sweep *sweep, json_object **received,
		  struct error *error)
{
	const char *tolerance = invocation_option(invocation, "tolerance");
	auto_json json_object *body = to_json(sweep, sweep);
	auto_text struct text route = { 0 };
	int rc;

	text_add(&route, tolerance ? "/api/v1/imports?tolerance=" : "/api/v1/imports");
	text_add_url_escaped(&route, tolerance ? tolerance : "");
	rc = call_for_sweep(&invocation->client, "POST", route.data, body, sweep, received, error);
	if (rc < 0 && invocation->program)
		rescue(sweep->heading.id, body);
	return rc;
}

static int run(struct invocation *invocation)
{
	auto_import struct import import = { 0 };
	auto_struct(sweep) sweep = { 0 };
	auto_json json_object *received = NULL;
	enum format format;
	struct error error;
	int rc;

	if (choose_format(invocation, &format, &error) < 0 ||
	    begin(invocation, &import, &error) < 0)
		return complain(&error);
	rc = invocation->program
		     ? run_program(invocation, &import,
				   format == FORMAT_TABLE ? STDOUT_FILENO : STDERR_FILENO, &error)
		     : read_files(invocation, &import, &error);
	if (rc < 0) {
		complain(&error);
		return rc == -ECHILD ? EXIT_FINDING : EXIT_TROUBLE;
	}
	sweep = import_conclude(&import);
	if (!invocation_option(invocation, "dry-run") &&
	    submit(invocation, &sweep, &received, &error) < 0)
		return complain(&error);
	print_sweep(&sweep, received, format);
	if (format == FORMAT_JSON || format == FORMAT_CSV)
		warn_of_gaps(&sweep);
	return has_bad_result(&sweep) ? EXIT_FINDING : EXIT_SUCCESS;
}

const struct command import_command = {
	.name = "import",
	.operands = "FILE... | -- COMMAND...",
	.summary = "Store the output of OSU, nccl-tests, NVSHMEM, perftest or iperf3 as a sweep",
	.examples = "warmwire import --name alltoall run1.txt run2.txt run3.txt\n"
		    "warmwire import --name osu --repeats 3 -- srun -N2 osu_bw\n",
	.runs_a_program = true,
	.options = options,
	.run = run,
};
