/* warmwire sweep. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/sweep_table.h"
#include "daemon/sweeps/flags.h"
#include "daemon/sweeps/request.h"

#define MAX_OPTIONS 48
#define BAR_WIDTH 30
#define ERASE_LINE "\r\033[K"

static volatile sig_atomic_t interrupt_seen;

static const struct option_spec *options(void)
{
	static struct option_spec specs[MAX_OPTIONS];
	struct option_spec *spec = specs;

	for (const struct request_field *field = request_fields; field->name; field++)
		*spec++ =
			strcmp(field->name, "labels") != 0
				? (struct option_spec){ field->name, "VALUE", field->help, false }
				: (struct option_spec){ "label", "NAME=VALUE", field->help, false };
	for (size_t i = 0; i < SETTING_COUNT; i++)
		*spec++ =
			(struct option_spec){ setting_table[i].name, "LIST", setting_table[i].help,
					      setting_table[i].type == SETTING_SWITCH };
	return specs;
}

static int add_labels(json_object *request, json_object *given, struct error *error)
{
	json_object *labels = json_put(request, "labels", json_new_object());

	for (size_t i = 0; i < json_length(given); i++) {
		auto_free char *name = must_strdup(json_object_get_string(json_at(given, i)));
		char *equals = strchr(name, '=');

		if (!equals)
			return error_set(error, EINVAL, "--label: '%.40s' is not NAME=VALUE", name);
		*equals = '\0';
		json_put(labels, name, json_object_new_string(equals + 1));
	}
	return 0;
}

/* The daemon reads the values. An option that is given twice makes a list. */
static int build_request(const struct invocation *invocation, json_object *request,
			 struct error *error)
{
	for (const struct option_spec *spec = options(); spec->name; spec++) {
		json_object *values = json_get(invocation->options, spec->name);

		if (!values)
			continue;
		if (strcmp(spec->name, "label") != 0)
			json_put(request, spec->name,
				 json_object_get(json_length(values) > 1 ? values
									 : json_at(values, 0)));
		else if (add_labels(request, values, error) < 0)
			return -EINVAL;
	}
	return 0;
}

static void on_interrupt(int signal)
{
	interrupt_seen = true;
}

static bool interrupted(void)
{
	return interrupt_seen;
}

static bool is_over(json_object *sweep)
{
	const char *state = json_get_string(sweep, "state");

	return strcmp(state, "queued") != 0 && strcmp(state, "running") != 0;
}

static void draw_progress(json_object *sweep)
{
	json_object *progress = json_get(sweep, "progress");
	uint64_t done = json_get_u64(progress, "done"),
		 total = MAX(json_get_u64(progress, "total"), 1);
	double left =
		json_get_double(sweep, "estimated_seconds") * (1 - (double)done / (double)total);

	fputs(ERASE_LINE "[", stderr);
	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		fputc(i < BAR_WIDTH * done / total ? '#' : '.', stderr);
	if (!strcmp(json_get_string(sweep, "state"), "queued"))
		fputs("] waiting for another sweep", stderr);
	else
		fprintf(stderr, "] %ju of %ju trials, about %.0f s left", (uintmax_t)done,
			(uintmax_t)total, left);
}

/* Asking takes CPU time that the trials may need, so it is done rarely, and for little. */
static int follow(struct client *client, json_object **sweep, struct error *error)
{
	auto_text struct text route = { 0 }, progress = { 0 };
	bool watched = isatty(STDERR_FILENO);
	int rc = 0;

	text_addf(&route, "/api/v1/sweeps/%s", json_get_string(*sweep, "id"));
	text_addf(&progress, "%s?cells=no&wait=%s", text_string(&route), watched ? "1s" : "60s");
	client->interrupted = interrupted;
	while (!rc && !is_over(*sweep) && !interrupt_seen) {
		if (watched)
			draw_progress(*sweep);
		rc = client_call(client, "GET", text_string(&progress), NULL, sweep, error);
	}
	client->interrupted = NULL;
	if (watched)
		fputs(ERASE_LINE, stderr);
	if (rc < 0 && !interrupt_seen)
		return rc;
	if (!strcmp(json_get_string(*sweep, "state"), "interrupted"))
		return error_set(error, EINTR, "the daemon stopped, and interrupted the sweep");
	return client_call(client, interrupt_seen ? "DELETE" : "GET", text_string(&route), NULL,
			   sweep, error);
}

static bool all_is_well(json_object *sweep)
{
	json_object *cells = json_get(sweep, "cells");

	for (size_t i = 0; i < json_length(cells); i++) {
		unsigned int flags = flags_from_json(json_get(json_at(cells, i), "flags"));

		if (json_get(json_at(cells, i), "error") || flags_status(flags) == STATUS_INVALID ||
		    (flags & 1U << FLAG_STALLED))
			return false;
	}
	return !strcmp(json_get_string(sweep, "state"), "done");
}

static int run(struct invocation *invocation)
{
	/* The first interrupt cancels the sweep, and a second one ends this program. */
	const struct sigaction once = { .sa_handler = on_interrupt, .sa_flags = SA_RESETHAND };
	auto_json json_object *request = json_new_object(), *sweep = NULL;
	struct client *client = &invocation->client;
	struct error error;

	sigaction(SIGINT, &once, NULL);
	sigaction(SIGTERM, &once, NULL);
	if (build_request(invocation, request, &error) < 0 ||
	    client_call(client, "POST", "/api/v1/sweeps", request, &sweep, &error) < 0 ||
	    follow(client, &sweep, &error) < 0)
		return complain(&error);
	(invocation->json ? print_json : sweep_print)(sweep);
	return all_is_well(sweep) ? EXIT_SUCCESS : EXIT_FINDING;
}

const struct command sweep_command = {
	.name = "sweep",
	.summary = "Measure paths at every combination of the settings given",
	.options = options,
	.run = run,
};
