/* warmwire incidents. */
#include <math.h>
#include <stdio.h>

#include "cli/incident_text.h"
#include "cli/results.h"
#include "common/clock.h"
#include "watch/event.h"

#define DEFAULT_SINCE "24h"

static const struct option_spec options[] = {
	{ "since", "TIME", "a time or an age; without --until, by default " DEFAULT_SINCE,
	  ONE_VALUE },
	{ "until", "TIME", "likewise; by default now", ONE_VALUE },
	{ "open", NULL, "only those that have not ended", ONE_VALUE },
	{ "path", "NAME", "only those of this path", ONE_VALUE },
	{ "peer", "HOST", "only those of paths to this host", ONE_VALUE },
	{ "device", "DEVICE", "only those of this port, and of paths that send on it", ONE_VALUE },
	{ "kind", "KIND", "only those of this kind, such as loss", ONE_VALUE },
	{ "events", NULL, "also list restarts, reloads, pauses and sweeps", ONE_VALUE },
	{ "accept", "ID", "end this one, and take its level as usual from now on", ONE_VALUE },
	{ 0 },
};

static void add_row(struct table *table, const struct incident *incident, uint64_t now)
{
	bool open = incident_is_open(incident);

	table_cell(table, "%s", incident->id);
	table_cell(table, "%s", moment_text(incident->began, now).text);
	table_cell(table, "%s", span_text(incident->began, open ? now : incident->ended).text);
	table_cell(table, "%s",
		   open ? "OPEN" : or_empty(incident_outcome_names[incident->outcome]));
	table_cell(table, "%s", subject_title(&incident->subject).text);
	table_cell(table, "%s", incident_kind_text(incident));
	table_cell(table, "%s", blame_names[incident->blame]);
	table_cell(table, "%s", or_empty(incident->summary));
}

static void print_table(const incident_list *incidents)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct table table = { 0 };

	table_columns(&table, "ID", "BEGAN", ">FOR", "STATE", "WHERE", "KIND", "BLAME", "SUMMARY");
	list_for_each(incident, incidents)
		if (incident_is_open(incident))
			add_row(&table, incident, now);
	list_for_each(incident, incidents)
		if (!incident_is_open(incident))
			add_row(&table, incident, now);
	table_print(&table);
}

static void print_events(json_object *answer)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	auto_struct(event_page) page = { 0 };
	struct table table = { 0 };

	from_json(event_page, answer, &page);
	if (!page.events.count)
		return;
	putchar('\n');
	table_columns(&table, "BEGAN", ">FOR", "EVENT");
	list_for_each(event, &page.events) {
		table_cell(&table, "%s", moment_text(event->began, now).text);
		table_cell(&table, "%s%s",
			   span_text(event->began, event->ended ? event->ended : now).text,
			   event->ended ? "" : " so far");
		table_cell(&table, "%s", or_empty(event->summary));
	}
	table_print(&table);
}

static void print_beside(const beside_list *list)
{
	struct table table = { 0 };

	putchar('\n');
	if (!list->count) {
		print_line("Nothing else was seen to move.");
		return;
	}
	table_columns(&table, "MOVED BESIDE IT", "WHERE", "HOW");
	list_for_each(beside, list) {
		table_cell(&table, "%s", beside->what);
		if (beside->cpu >= 0)
			table_cell(&table, "CPU %d", beside->cpu);
		else
			table_cell(&table, "%s%s%s", beside->device,
				   *beside->device && beside->host ? " at " : "",
				   or_empty(beside->host));
		if (isnan(beside->rise))
			table_cell(&table, "from %s to %s",
				   beside->before ? beside->before : "none",
				   beside->after ? beside->after : "none");
		else
			table_cell(&table, "+%.*f", beside->rise > floor(beside->rise) ? 2 : 0,
				   beside->rise);
	}
	table_print(&table);
}

static void print_field(const char *name, const char *value)
{
	if (value && *value)
		print_line("%-10s %s", name, value);
}

static void print_incident(const struct incident *incident)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	bool open = incident_is_open(incident);

	print_line("%s: %s", subject_title(&incident->subject).text, or_empty(incident->summary));
	putchar('\n');
	print_field("Incident", incident->id);
	print_field("Kind", incident_kind_text(incident));
	print_field("State", open ? "open" : incident_outcome_names[incident->outcome]);
	print_field("Device", incident->subject.device);
	print_field("Blame", blame_names[incident->blame]);
	print_field("Began", moment_text(incident->began, now).text);
	print_field("Detected", moment_text(incident->detected, now).text);
	print_field(open ? "Last seen" : "Ended", moment_text(incident->last_seen, now).text);
	print_beside(&incident->beside);
}

/* Any daemon that has incidents can list them, so a refusal of that alone shows an older one. */
static int complain_of(struct client *client, const struct error *error)
{
	auto_json json_object *reply = NULL;
	struct error older;

	if (client->call.status != HTTP_NOT_FOUND ||
	    client_call(client, "GET", INCIDENTS_ROUTE "?open=yes", NULL, &reply, &older) == 0 ||
	    client->call.status != HTTP_NOT_FOUND)
		return complain(error);
	error_format(&older,
		     "the daemon at %.200s is too old to keep incidents: upgrade it, or try "
		     "'warmwire check'",
		     client->url);
	return complain(&older);
}

static int show_one(struct invocation *invocation, const char *id, bool accept)
{
	auto_json json_object *reply = NULL;
	auto_struct(incident) incident = { 0 };
	auto_text struct text route = { 0 };
	struct error error;

	text_add(&route, INCIDENTS_ROUTE "/");
	text_add_url_escaped(&route, id);
	text_add(&route, accept ? "/accept" : "");
	if (client_call(&invocation->client, accept ? "POST" : "GET", route.data, NULL, &reply,
			&error) < 0)
		return complain_of(&invocation->client, &error);
	from_json(incident, reply, &incident);
	if (invocation->json)
		print_json(reply);
	else if (accept)
		print_line("Incident %s has ended, and its level is now the usual one.", id);
	else
		print_incident(&incident);
	return !accept && incident_is_open(&incident) ? EXIT_FINDING : EXIT_SUCCESS;
}

static void add_parameter(struct text *route, const char *name, const char *value)
{
	if (!value)
		return;
	text_addf(route, "%c%s=", strchr(route->data, '?') ? '&' : '?', name);
	text_add_url_escaped(route, value);
}

static const char *since(const struct invocation *invocation)
{
	const char *given = invocation_option(invocation, "since");

	return given ? given : DEFAULT_SINCE;
}

/* Puts the list @key of all pages of @route into @answer, as it came. */
static int fetch_pages(struct client *client, struct text *route, const char *key,
		       json_object *answer, struct error *error)
{
	json_object *all = json_put(answer, key, json_new_array());
	auto_json json_object *page = NULL;

	while (*text_string(route) == '/') {
		int rc = client_call(client, "GET", route->data, NULL, &page, error);

		if (rc < 0)
			return rc;
		for (size_t i = 0; i < json_length(json_get(page, key)); i++)
			json_append(all, json_object_get(json_at(json_get(page, key), i)));
		json_copy(answer, page, "store_error");
		text_clear(route);
		text_add(route, json_get_string(page, "next"));
	}
	return 0;
}

static void begin_route(struct text *route, const char *base, const struct invocation *invocation)
{
	text_clear(route);
	text_add(route, base);
	if (invocation_option(invocation, "since") || !invocation_option(invocation, "until"))
		add_parameter(route, "since", since(invocation));
	add_parameter(route, "until", invocation_option(invocation, "until"));
}

static int fetch(struct invocation *invocation, json_object *answer, struct error *error)
{
	static const char *const filters[] = { "path", "peer", "device", "kind" };
	auto_text struct text route = { 0 };
	int rc;

	begin_route(&route, INCIDENTS_ROUTE, invocation);
	add_parameter(&route, "open", invocation_option(invocation, "open") ? "yes" : NULL);
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		add_parameter(&route, filters[i], invocation_option(invocation, filters[i]));
	rc = fetch_pages(&invocation->client, &route, "incidents", answer, error);
	if (rc < 0 || !invocation_option(invocation, "events"))
		return rc;
	begin_route(&route, EVENTS_ROUTE, invocation);
	return fetch_pages(&invocation->client, &route, "events", answer, error);
}

static int list(struct invocation *invocation)
{
	auto_json json_object *answer = json_new_object();
	auto_struct(incident_page) page = { 0 };
	struct error error;

	if (fetch(invocation, answer, &error) < 0)
		return complain_of(&invocation->client, &error);
	from_json(incident_page, answer, &page);
	if (invocation->json)
		print_json(answer);
	else if (page.incidents.count)
		print_table(&page.incidents);
	else if (invocation_option(invocation, "open"))
		print_line("No open incident was found.");
	else if (invocation_option(invocation, "until"))
		print_line("No incident was found in that time.");
	else
		print_line("No incident was found since %s.", since(invocation));
	if (!invocation->json)
		print_events(answer);
	if (page.store_error) {
		error_format(&error, "older incidents may be missing: %s", page.store_error);
		complain(&error);
	}
	list_for_each(incident, &page.incidents)
		if (incident_is_open(incident))
			return EXIT_FINDING;
	return EXIT_SUCCESS;
}

static int run(struct invocation *invocation)
{
	const char *accepted = invocation_option(invocation, "accept");
	const char *id = accepted ? accepted : invocation->operands[0];
	size_t given = invocation->operand_count;
	struct error error;

	for (const struct option_spec *spec = options; spec->name; spec++)
		given += invocation_option(invocation, spec->name) != NULL;
	if (!id)
		return list(invocation);
	if (given == 1 && *id)
		return show_one(invocation, id, accepted != NULL);
	error_format(&error, "give either the id of one incident, or options that choose several");
	return complain(&error);
}

const struct command incidents_command = {
	.name = "incidents",
	.operands = "[ID]",
	.summary =
		"List what is and was wrong, or show one incident; exit with 1 while one is open",
	.examples = "warmwire incidents --since 7d --path rail0\n"
		    "warmwire incidents \"$id\"\n"
		    "warmwire incidents --accept \"$id\"\n",
	.options = options,
	.run = run,
};
