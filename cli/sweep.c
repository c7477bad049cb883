/* warmwire sweep. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/results.h"
#include "cli/standalone.h"
#include "plan/request.h"
#include "results/baseline.h"

#define MAX_OPTIONS 64
#define BAR_WIDTH 30
#define ERASE_LINE "\r\033[K"

static const struct option_spec own_options[] = {
	{ "standalone", NULL, "use a private daemon, which keeps nothing", ONE_VALUE },
	{ "config", "FILE", "that daemon's paths", ONE_VALUE },
	{ "require-verdict", NULL, "exit with 1 unless every cell is ok or improved", ONE_VALUE },
	{ "detailed-exit", NULL, "exit with 3 if nothing is bad, but a cell could not be judged",
	  ONE_VALUE },
	{ FORMAT_OPTION },
};

static struct option_spec option_for(const struct request_field *field)
{
	if (!strcmp(field->name, "labels"))
		return (struct option_spec){ "label", "NAME=VALUE", field->help, ONE_VALUE };
	if (!strcmp(field->name, "baseline"))
		return (struct option_spec){ field->name, "SWEEP...", field->help, MANY_VALUES };
	return (struct option_spec){ field->name, "VALUE", field->help,
				     field->types & TAKES_BOOLEAN ? VALUE_OR_YES : ONE_VALUE };
}

static const char *values_of(const struct setting *setting)
{
	static char joined[SETTING_COUNT][48];
	char *own = joined[setting - setting_table];
	auto_text struct text choices = { 0 };

	if (setting->type != SETTING_CHOICE)
		return "LIST";
	for (const char *const *choice = setting->choices; *choice; choice++)
		text_addf(&choices, "%s%s", choices.length ? "|" : "", *choice);
	text_copy(own, sizeof(*joined), text_string(&choices));
	return own;
}

static const struct option_spec *options(void)
{
	static struct option_spec specs[MAX_OPTIONS];
	struct option_spec *spec = mempcpy(specs, own_options, sizeof(own_options));

	for (const struct request_field *field = request_fields; field->name; field++)
		if (strcmp(field->name, "job") != 0)
			*spec++ = option_for(field);
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++)
		*spec++ = (struct option_spec){ setting->name, values_of(setting), setting->help,
						setting->type == SETTING_SWITCH ? VALUE_OR_YES
										: ONE_VALUE };
	return specs;
}

/* A private daemon knows no id, so it is given what the usual one has under it. */
static int add_baselines(struct invocation *invocation, json_object *request, json_object *given,
			 struct error *error)
{
	json_object *baselines = json_put(request, "baseline", json_new_array());

	for (size_t i = 0; i < json_length(given); i++) {
		const char *word = json_scalar(json_at(given, i));
		auto_struct(sweep) sweep = { 0 };
		auto_struct(digest) digest = { 0 };

		if (names_an_id(word) && !invocation_option(invocation, "standalone")) {
			json_append(baselines, json_object_new_string(word));
			continue;
		}
		if (load_sweep(&invocation->client, word, &sweep, error) < 0)
			return -EINVAL;
		digest = digest_of(&sweep);
		json_append(baselines, to_json(digest, &digest));
	}
	return 0;
}

/* The daemon reads the values. An option that is given twice makes a list. */
static int build_request(struct invocation *invocation, json_object *request, struct error *error)
{
	int rc = 0;

	for (const struct option_spec *spec = options() + ARRAY_SIZE(own_options);
	     spec->name && !rc; spec++) {
		json_object *values = json_get(invocation->options, spec->name);

		if (values && !strcmp(spec->name, "label"))
			rc = request_add_labels(request, values, error);
		else if (values && !strcmp(spec->name, "baseline"))
			rc = add_baselines(invocation, request, values, error);
		else if (values)
			json_put(request, spec->name,
				 json_object_get(json_length(values) > 1 ? values
									 : json_at(values, 0)));
	}
	job_tag_request(request);
	return rc;
}

static void draw_progress(const struct sweep_heading *sweep)
{
	uint64_t done = sweep->progress.done, total = MAX(sweep->progress.total, 1);
	double left = sweep->estimated_seconds * (1 - (double)done / (double)total);

	fputs(ERASE_LINE "[", stderr);
	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		fputc(i < BAR_WIDTH * done / total ? '#' : '.', stderr);
	if (sweep->waiting_for)
		fprintf(stderr, "] waiting for a sweep that has %s", sweep->waiting_for);
	else if (sweep->state == SWEEP_QUEUED)
		fputs("] waiting for another sweep", stderr);
	else if (done >= total)
		fprintf(stderr, "] rerunning what looks worse: %ju trials so far",
			(uintmax_t)sweep->progress.reruns);
	else
		fprintf(stderr, "] %ju of %ju trials, about %.0f s left", (uintmax_t)done,
			(uintmax_t)total, left);
}

/* Asking takes CPU time that the trials may need, so it is done rarely, and for little. */
static int follow(struct client *client, struct sweep *sweep, json_object **received,
		  struct error *error)
{
	auto_text struct text route = { 0 }, progress = { 0 };
	const struct sweep_heading *heading = &sweep->heading;
	bool watched = isatty(STDERR_FILENO);
	int rc = 0;

	text_addf(&route, "/api/v1/sweeps/%s", or_empty(heading->id));
	text_addf(&progress, "%s?cells=no&wait=%s", route.data, watched ? "1s" : "60s");
	client->interrupted = interrupted;
	while (!rc && !sweep_state_is_final(heading->state) && !interrupted()) {
		if (watched)
			draw_progress(heading);
		rc = call_for_sweep(client, "GET", progress.data, NULL, sweep, received, error);
	}
	client->interrupted = NULL;
	if (watched)
		fputs(ERASE_LINE, stderr);
	if (rc < 0 && !interrupted())
		return rc;
	if (heading->state == SWEEP_INTERRUPTED)
		return error_set(error, EINTR, "%s, which interrupted the sweep",
				 or_empty(heading->error));
	if (call_for_sweep(client, interrupted() ? "DELETE" : "GET", route.data, NULL, sweep,
			   received, error) < 0)
		return -EIO;
	return sweep_check_whole(sweep, error);
}

static size_t count_without_verdict(const struct sweep *sweep)
{
	size_t count = 0;

	list_for_each(cell, &sweep->cells)
		count += cell->outcome.verdict != VERDICT_OK &&
			 cell->outcome.verdict != VERDICT_IMPROVED &&
			 cell->outcome.verdict != VERDICT_REGRESSED;
	return count;
}

/* A busy host or a peer that took no part says nothing of the link, and a second sweep may pass. */
static bool is_at_fault(const struct cell *cell)
{
	list_for_each(trial, &cell->trials)
		if (trial->error && !trial->declined)
			return true;
	return flags_status(cell->flags) == STATUS_INVALID || cell->flags & 1U << FLAG_STALLED ||
	       cell->outcome.verdict == VERDICT_REGRESSED ||
	       outcome_limit(&cell->outcome, LIMIT_MISSED);
}

static int detailed_status(const struct sweep *sweep)
{
	list_for_each(cell, &sweep->cells)
		if (is_at_fault(cell))
			return EXIT_FINDING;
	return count_without_verdict(sweep) || has_bad_result(sweep) ||
			       sweep->heading.state != SWEEP_DONE
		       ? EXIT_UNJUDGED
		       : EXIT_SUCCESS;
}

static int exit_status(const struct invocation *invocation, const struct sweep *sweep)
{
	uint64_t no_baseline = sweep->heading.verdicts[VERDICT_NO_BASELINE];
	bool detailed = invocation_option(invocation, "detailed-exit");
	size_t lacking = detailed || invocation_option(invocation, "require-verdict")
				 ? count_without_verdict(sweep)
				 : 0;

	if (invocation_option(invocation, "baseline") && no_baseline)
		fprintf(stderr, "warmwire: cells of which --baseline has no usable result: %ju\n",
			(uintmax_t)no_baseline);
	if (lacking)
		fprintf(stderr, "warmwire: cells without a verdict: %zu\n", lacking);
	if (detailed)
		return detailed_status(sweep);
	return lacking || has_bad_result(sweep) || sweep->heading.state != SWEEP_DONE
		       ? EXIT_FINDING
		       : EXIT_SUCCESS;
}

static int measure(struct invocation *invocation, json_object *request, struct sweep *sweep,
		   json_object **received, struct error *error)
{
	const char *config = invocation_option(invocation, "config");
	struct standalone standalone = { 0 };
	struct client client = { .url = invocation->client.url,
				 .token_file = invocation->client.token_file,
				 .ca_file = invocation->client.ca_file };
	int rc;

	if (invocation_option(invocation, "standalone")) {
		if (standalone_start(&standalone, config, error) < 0)
			return -ECHILD;
		client = (struct client){ .url = standalone.url };
	} else if (config) {
		return error_set(error, EINVAL,
				 "--config is for --standalone; a daemon that runs has its own");
	}
	interrupt_catch();
	rc = call_for_sweep(&client, "POST", "/api/v1/sweeps", request, sweep, received, error);
	if (!rc)
		rc = follow(&client, sweep, received, error);
	client_close(&client);
	standalone_stop(&standalone, error);
	return rc;
}

static int run(struct invocation *invocation)
{
	auto_json json_object *request = json_new_object(), *received = NULL;
	auto_struct(sweep) sweep = { 0 };
	enum format format;
	struct error error;

	if (choose_format(invocation, &format, &error) < 0 ||
	    build_request(invocation, request, &error) < 0 ||
	    measure(invocation, request, &sweep, &received, &error) < 0)
		return complain(&error);
	print_sweep(&sweep, received, format);
	print_warning(sweep.heading.store_error);
	return exit_status(invocation, &sweep);
}

const struct command sweep_command = {
	.name = "sweep",
	.summary = "Measure paths at every combination of the settings given",
	.examples = "warmwire sweep --path 'cable-*' --size 64:8K --streams 1,2\n"
		    "warmwire sweep --preset quick --format markdown\n"
		    "warmwire sweep --standalone --config ci.conf --baseline good.json\n",
	.make_options = options,
	.run = run,
};
