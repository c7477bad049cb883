/* warmwire list, cancel and baseline: the sweeps that a daemon has. */
#include "cli/results.h"
#include "report/mesh.h"

/* An answer has one of the two lists. */
struct sweep_listing {
	struct sweep_headings sweeps, baselines;
	char *next, *store_error;
};

static SHAPE(sweep_listing, FIELD_LIST(sweep_listing, sweeps, sweep_heading),
	     FIELD_LIST(sweep_listing, baselines, sweep_heading), FIELD(sweep_listing, next),
	     FIELD(sweep_listing, store_error));

static void print_headings(const struct sweep_headings *headings, bool more)
{
	struct table table = { 0 };

	table_columns(&table, "ID", "NAME", "CREATED (UTC)", "STATE", ">TRIALS", "PINNED",
		      "VERDICTS");
	list_for_each(sweep, headings) {
		table_cell(&table, "%s", or_empty(sweep->id));
		table_cell(&table, "%s", or_empty(sweep->name));
		table_time(&table, sweep->created);
		table_cell(&table, "%s", sweep_state_name(sweep->state));
		table_cell(&table, "%ju/%ju", (uintmax_t)sweep->progress.done,
			   (uintmax_t)sweep->progress.total);
		table_cell(&table, "%s", sweep->pinned ? "yes" : "");
		table_cell(&table, "%s",
			   sweep->mesh ? mesh_heading_text(sweep->mesh).text
				       : verdict_counts(sweep).text);
	}
	table_print(&table);
	if (more && headings->count)
		print_line("There are more before %s.",
			   or_empty(headings->item[headings->count - 1].id));
}

static const struct option_spec list_options[] = {
	{ "limit", "N", "how many; by default 50", ONE_VALUE },
	{ "before", "ID", "only those older than this one", ONE_VALUE },
	{ "name", "NAME", "only those of this name", ONE_VALUE },
	{ 0 },
};

/* @kind is the route's last word. */
static int list(struct invocation *invocation, const char *kind)
{
	auto_json json_object *page = NULL;
	auto_text struct text route = { 0 };
	struct sweep_listing listing;
	struct error error;
	int status;

	text_addf(&route, "/api/v1/%s", kind);
	for (const struct option_spec *spec = list_options; spec->name; spec++) {
		if (!invocation_option(invocation, spec->name))
			continue;
		text_addf(&route, "%c%s=", strchr(route.data, '?') ? '&' : '?', spec->name);
		text_add_url_escaped(&route, invocation_option(invocation, spec->name));
	}
	if (client_call(&invocation->client, "GET", route.data, NULL, &page, &error) < 0)
		return complain(&error);
	from_json(sweep_listing, page, &listing);
	if (invocation->json)
		print_json(page);
	else
		print_headings(listing.sweeps.count ? &listing.sweeps : &listing.baselines,
			       listing.next);
	print_warning(listing.store_error);
	status = listing.store_error ? EXIT_FINDING : EXIT_SUCCESS;
	struct_free(sweep_listing, &listing);
	return status;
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
	auto_json json_object *received = NULL;
	struct page page = { 0 };
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0)
		return complain(&error);
	for (size_t i = 0; i < invocation->operand_count; i++) {
		auto_struct(sweep) sweep = { 0 };

		if (client_call_on(&invocation->client, "DELETE", "/api/v1/sweeps/",
				   invocation->operands[i], &received, &error) < 0)
			return complain(&error);
		from_json(sweep, received, &sweep);
		if (invocation->json)
			print_json(received);
		else
			report_state(&page, &sweep);
		page_print(&page);
	}
	return EXIT_SUCCESS;
}

const struct command cancel_command = {
	.name = "cancel",
	.operands = "ID...",
	.summary = "Cancel sweeps; their finished trials are kept",
	.examples = "warmwire cancel \"$id\"\n",
	.run = run_cancel,
};

/* Of an exported file only the id counts: the daemon pins what it has itself. */
static int change_pin(struct invocation *invocation, const char *word, bool pin,
		      struct error *error)
{
	auto_struct(sweep) exported = { 0 };
	auto_struct(sweep_heading) heading = { 0 };
	auto_json json_object *received = NULL;

	if (!names_an_id(word)) {
		if (load_sweep(&invocation->client, word, &exported, error) < 0)
			return -EINVAL;
		word = or_empty(exported.heading.id);
	}
	if (client_call_on(&invocation->client, pin ? "PUT" : "DELETE", "/api/v1/baselines/", word,
			   &received, error) < 0)
		return -EINVAL;
	from_json(sweep_heading, received, &heading);
	if (invocation->json)
		print_json(received);
	else
		print_line("Sweep %s is %spinned.", or_empty(heading.id), pin ? "" : "not ");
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
	.run = run_baseline,
};
