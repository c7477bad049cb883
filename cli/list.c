/* warmwire list, cancel and baseline: the sweeps that a daemon has. */
#include <string.h>

#include "cli/results.h"

static void print_headings(json_object *headings)
{
	static const char *const columns[] = { "ID",      "NAME",   "CREATED (UTC)", "STATE",
					       ">TRIALS", "PINNED", "VERDICTS",      NULL };
	struct table table = { 0 };

	table_columns(&table, columns);
	for (size_t i = 0; i < json_length(headings); i++) {
		json_object *sweep = json_at(headings, i), *progress = json_get(sweep, "progress");
		auto_text struct text verdicts = { 0 };

		sweep_count_verdicts(sweep, &verdicts);
		table_cell(&table, "%s", json_get_string(sweep, "id"));
		table_cell(&table, "%s", json_get_string(sweep, "name"));
		table_time(&table, json_get_string(sweep, "created"));
		table_cell(&table, "%s", json_get_string(sweep, "state"));
		table_cell(&table, "%ju/%ju", (uintmax_t)json_get_u64(progress, "done"),
			   (uintmax_t)json_get_u64(progress, "total"));
		table_cell(&table, "%s", json_get_bool(sweep, "pinned") ? "yes" : "");
		table_cell(&table, "%s", text_string(&verdicts));
	}
	table_print(&table);
}

static const struct option_spec *list_options(void)
{
	static const struct option_spec specs[] = {
		{ "limit", "N", "how many; by default 50", ONE_VALUE },
		{ "before", "ID", "only those older than this one", ONE_VALUE },
		{ "name", "NAME", "only those of this name", ONE_VALUE },
		{ 0 },
	};

	return specs;
}

/* @kind is both the route's last word and the list's name in the answer. */
static int list(struct invocation *invocation, const char *kind)
{
	auto_json json_object *page = NULL;
	auto_text struct text route = { 0 };
	json_object *headings;
	struct error error;

	text_addf(&route, "/api/v1/%s", kind);
	for (const struct option_spec *spec = list_options(); spec->name; spec++) {
		if (!invocation_option(invocation, spec->name))
			continue;
		text_addf(&route, "%c%s=", strchr(route.data, '?') ? '&' : '?', spec->name);
		text_add_url_escaped(&route, invocation_option(invocation, spec->name));
	}
	if (client_call(&invocation->client, "GET", route.data, NULL, &page, &error) < 0)
		return complain(&error);
	headings = json_get(page, kind);
	if (invocation->json)
		print_json(page);
	else
		print_headings(headings);
	if (!invocation->json && json_get(page, "next"))
		print_line("There are more before %s.",
			   json_get_string(json_at(headings, json_length(headings) - 1), "id"));
	warn_of_store(page);
	return json_get(page, "store_error") ? EXIT_FINDING : EXIT_SUCCESS;
}

static int run_list(struct invocation *invocation)
{
	return list(invocation, "sweeps");
}

const struct command list_command = {
	.name = "list",
	.summary = "List sweeps, newest first",
	.examples = "warmwire list --name capacity --limit 7\n",
	.options = list_options,
	.run = run_list,
};

static int run_cancel(struct invocation *invocation)
{
	auto_json json_object *sweep = NULL;
	struct page page = { 0 };
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0)
		return complain(&error);
	for (size_t i = 0; i < invocation->operand_count; i++) {
		if (client_call_on(&invocation->client, "DELETE", "/api/v1/sweeps/",
				   invocation->operands[i], &sweep, &error) < 0)
			return complain(&error);
		if (invocation->json)
			print_json(sweep);
		else
			report_state(&page, sweep);
		page_print(&page);
	}
	return EXIT_SUCCESS;
}

const struct command cancel_command = {
	.name = "cancel",
	.operands = "ID...",
	.summary = "Cancel sweeps; their finished trials are kept",
	.examples = "warmwire cancel \"$id\"\n",
	.options = no_options,
	.run = run_cancel,
};

/* Of an exported file only the id counts: the daemon pins what it has itself. */
static int change_pin(struct invocation *invocation, const char *word, bool pin,
		      struct error *error)
{
	auto_json json_object *exported = NULL, *sweep = NULL;

	if (!names_an_id(word) && load_sweep(&invocation->client, word, &exported, error) < 0)
		return -EINVAL;
	if (client_call_on(&invocation->client, pin ? "PUT" : "DELETE", "/api/v1/baselines/",
			   exported ? json_get_string(exported, "id") : word, &sweep, error) < 0)
		return -EINVAL;
	if (invocation->json)
		print_json(sweep);
	else
		print_line("Sweep %s is %spinned.", json_get_string(sweep, "id"),
			   pin ? "" : "not ");
	return 0;
}

static int run_baseline(struct invocation *invocation)
{
	const char *action = invocation->operand_count ? invocation->operands[0] : "";
	bool pin = !strcmp(action, "pin"), changes = pin || !strcmp(action, "unpin");
	struct error error;

	if (!strcmp(action, "list") && invocation->operand_count == 1)
		return list(invocation, "baselines");
	if (invocation_count_operands(invocation, 2, changes ? SIZE_MAX : 0, &error) < 0)
		return complain(&error);
	for (size_t i = 1; i < invocation->operand_count; i++)
		if (change_pin(invocation, invocation->operands[i], pin, &error) < 0)
			return complain(&error);
	return EXIT_SUCCESS;
}

const struct command baseline_command = {
	.name = "baseline",
	.operands = "pin ID... | unpin ID... | list",
	.summary = "Choose the sweeps that later ones are judged by",
	.examples = "warmwire baseline pin \"$id\"\n"
		    "warmwire baseline list\n",
	.options = no_options,
	.run = run_baseline,
};
