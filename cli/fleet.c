/* warmwire fleet. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/incident_text.h"
#include "client/fleet.h"
#include "common/clock.h"
#include "report/table.h"

/* In a larger fleet only the hosts in trouble get a row. */
#define ALL_SHOWN_UP_TO 32

static const struct option_spec options[] = {
	{ "since", "TIME", "also the faults that have ended since this time or age", ONE_VALUE },
	{ "all", NULL, "list every host, however many are well", ONE_VALUE },
	{ 0 },
};

static void print_faults(const fault_list *faults, const char *since)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct table table = { 0 };

	if (!faults->count) {
		print_line("No fault was found%s%s.", since ? " since " : "", or_empty(since));
		return;
	}
	table_columns(&table, "FAULT", "STATE", "BEGAN", ">FOR", ">PATHS", "SUMMARY");
	list_for_each(fault, faults) {
		enum fault_kind kind = fault->place.kind;

		table_cell(&table, "%s", kind < FAULT_KINDS ? fault_kind_names[kind] : "other");
		table_cell(&table, "%s", fault->ended ? "ended" : "OPEN");
		table_cell(&table, "%s", moment_text(fault->began, now).text);
		table_cell(&table, "%s",
			   span_text(fault->began, fault->ended ? fault->ended : now).text);
		table_cell(&table, "%zu", fault->paths.count);
		table_cell(&table, "%s", or_empty(fault->summary));
	}
	table_print(&table);
}

static bool is_troubled(const struct fleet_host *host)
{
	return !host->up || host->reason || host->config_differs || host->open_incidents.value ||
	       host->reload_error || host->hosts_error || host->store_error;
}

static void add_note(struct text *notes, const char *lead, const char *note)
{
	if (note)
		text_addf(notes, "%s%s%s", notes->length ? "; " : "", lead, note);
}

static void add_host(struct table *table, const struct fleet_host *host)
{
	const char *reason = host->reason < HOST_REASONS ? host_reason_names[host->reason] : NULL;
	auto_text struct text notes = { 0 };

	add_note(&notes, "", host->error);
	add_note(&notes, "", host->config_differs ? "its config differs from most hosts'" : NULL);
	add_note(&notes, "its last reload was refused: ", host->reload_error);
	add_note(&notes, "", host->hosts_error);
	add_note(&notes, "past faults may be missing: ", host->store_error);
	table_cell(table, "%s", or_empty(host->host));
	table_cell(table, "%s", reason ? reason : (host->up ? "up" : "down"));
	table_cell(table, "%s", or_empty(host->version));
	table_cell(table, "%s", or_empty(host->config));
	table_count(table, host->open_incidents.known, host->open_incidents.value);
	table_cell(table, "%s", text_string(&notes));
}

static void print_hosts(const struct fleet_report *report, bool all)
{
	struct table table = { 0 };
	size_t up = 0, troubled = 0;

	table_columns(&table, "HOST", "STATE", "VERSION", "CONFIG", ">INCIDENTS", "NOTE");
	list_for_each(host, &report->hosts) {
		up += host->up;
		troubled += is_troubled(host);
		if (is_troubled(host))
			add_host(&table, host);
	}
	list_for_each(host, &report->hosts)
		if (all && !is_troubled(host))
			add_host(&table, host);
	putchar('\n');
	print_line("%zu of %zu hosts are up, as %s sees them.", up, report->hosts.count,
		   or_empty(report->self));
	table_print(&table);
	if (!all && troubled < report->hosts.count)
		print_line("%zu hosts are well, and have one config; --all lists them.",
			   report->hosts.count - troubled);
}

static int run(struct invocation *invocation)
{
	const char *since = invocation_option(invocation, "since");
	struct client *client = &invocation->client;
	auto_struct(fleet_report) report = { 0 };
	auto_json json_object *reply = NULL;
	struct error error;

	if (client_call_on(client, "GET", since ? FLEET_ROUTE "?since=" : FLEET_ROUTE,
			   or_empty(since), &reply, &error) < 0) {
		if (client->call.status == HTTP_NOT_FOUND)
			error_format(&error,
				     "the daemon at %.200s is too old to answer for the fleet: "
				     "upgrade it, or ask another with --url",
				     client->url);
		return complain(&error);
	}
	from_json(fleet_report, reply, &report);
	if (invocation->json) {
		print_json(reply);
	} else {
		print_faults(&report.faults, since);
		print_hosts(&report, report.hosts.count <= ALL_SHOWN_UP_TO ||
					     invocation_option(invocation, "all"));
	}
	list_for_each(fault, &report.faults)
		if (!fault->ended)
			return EXIT_FINDING;
	return EXIT_SUCCESS;
}

const struct command fleet_command = {
	.name = "fleet",
	.summary = "List every host, and the faults of the fabric; exit with 1 while one is open",
	.examples = "warmwire fleet\n"
		    "warmwire fleet --since 1h --url http://node7:9797\n",
	.options = options,
	.run = run,
};
