/* warmwire status. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/port_table.h"
#include "common/text.h"
#include "report/cell_text.h"
#include "report/table.h"

#define CLEAR_SCREEN "\033[H\033[2J"

static void add_cpus(struct table *table, json_object *end)
{
	json_object *cpus = json_get(end, "cpus");
	auto_text struct text list = { 0 };

	for (size_t i = 0; i < json_length(cpus); i++)
		text_addf(&list, "%s%d", i ? "," : "", json_object_get_int(json_at(cpus, i)));
	table_cell(table, "%s", text_string(&list));
}

static void add_path(struct table *table, json_object *path)
{
	table_cell(table, "%s", route_name(json_get_string(path, "name"), path).text);
	table_cell(table, "%s", json_get_string(path, "transport"));
	table_cell(table, "%s", json_get_string(path, "state"));
	table_cell(table, "%s", json_get_string(path, "wire"));
	table_quantity(table, json_get_double(path, "throughput_bps"), "bit/s");
	table_percent(table, json_get_double(path, "loss_ratio"), 2);
	table_quantity(table, json_get_double(path, "rtt_mean_seconds"), "s");
	add_cpus(table, json_get(path, "tx"));
	add_cpus(table, json_get(path, "rx"));
	table_cell(table, "%ju", (uintmax_t)json_get_u64(path, "restarts"));
}

static void print_paths(json_object *paths)
{
	static const char *const headings[] = { "PATH",        "TRANSPORT", "STATE", "WIRE",
						">THROUGHPUT", ">LOSS",     ">RTT",  "TX CPUS",
						"RX CPUS",     ">RESTARTS", NULL };
	struct table table = { 0 };

	table_columns(&table, headings);
	for (size_t i = 0; i < json_length(paths); i++)
		add_path(&table, json_at(paths, i));
	table_print(&table);
	for (size_t i = 0; i < json_length(paths); i++)
		if (*json_get_string(json_at(paths, i), "error"))
			print_line("%s: %s",
				   route_name(json_get_string(json_at(paths, i), "name"),
					      json_at(paths, i))
					   .text,
				   json_get_string(json_at(paths, i), "error"));
}

static void print_lent(json_object *lent)
{
	struct table table = { 0 };

	if (!json_length(lent))
		return;
	putchar('\n');
	table_columns(&table,
		      (const char *const[]){ "RECEIVING", "FROM", "USE", "DEVICE", "CPUS", NULL });
	for (size_t i = 0; i < json_length(lent); i++) {
		json_object *end = json_at(lent, i);

		table_cell(&table, "%s", json_get_string(end, "path"));
		table_cell(&table, "%s", json_get_string(end, "from"));
		table_cell(&table, "%s", json_get_string(end, "use"));
		table_cell(&table, "%s", json_get_string(json_get(end, "rx"), "device"));
		add_cpus(&table, json_get(end, "rx"));
	}
	table_print(&table);
}

static void print_cpus(json_object *cpus)
{
	static const char *const headings[] = { ">CPU",  "ISOLATED", ">THREADS",
						">BUSY", ">USEFUL",  NULL };
	struct table table = { 0 };

	table_columns(&table, headings);
	for (size_t i = 0; i < json_length(cpus); i++) {
		json_object *cpu = json_at(cpus, i);

		table_cell(&table, "%ju", (uintmax_t)json_get_u64(cpu, "cpu"));
		table_cell(&table, "%s", json_get_bool(cpu, "isolated") ? "yes" : "no");
		table_cell(&table, "%ju", (uintmax_t)json_get_u64(cpu, "threads"));
		table_percent(&table, json_get_double(cpu, "busy_ratio"), 0);
		table_percent(&table, json_get_double(cpu, "useful_ratio"), 1);
	}
	putchar('\n');
	table_print(&table);
}

static void print_ports(json_object *status)
{
	json_object *failures = json_get(status, "sample_errors");

	if (json_length(json_get(status, "ports"))) {
		putchar('\n');
		ports_print_overview(status);
	}
	json_for_each(failures, source, cause)
		print_line("%s: %s", source, json_object_get_string(cause));
}

static void print_schedules(json_object *schedules)
{
	struct table table = { 0 };

	if (!json_length(schedules))
		return;
	putchar('\n');
	table_columns(&table, (const char *const[]){ "SWEEP", "LAST (UTC)", "NEXT (UTC)",
						     ">SKIPPED", NULL });
	for (size_t i = 0; i < json_length(schedules); i++) {
		json_object *schedule = json_at(schedules, i);

		table_cell(&table, "%s", json_get_string(schedule, "name"));
		table_time(&table, json_get_string(schedule, "last"));
		table_time(&table, json_get_string(schedule, "next"));
		table_cell(&table, "%ju", (uintmax_t)json_get_u64(schedule, "skipped"));
	}
	table_print(&table);
}

static void print_warning(const char *warning)
{
	if (!*warning)
		return;
	putchar('\n');
	print_line("Warning: %s", warning);
}

static void print_status(json_object *status)
{
	json_object *sweeps = json_get(status, "sweeps");

	print_paths(json_get(status, "paths"));
	print_pauses(json_get(status, "pauses"));
	print_lent(json_get(status, "lent"));
	if (json_length(json_get(status, "cpus")))
		print_cpus(json_get(status, "cpus"));
	print_ports(status);
	print_schedules(json_get(status, "schedules"));
	if (json_get(sweeps, "running")) {
		putchar('\n');
		print_line("Sweep %s is running, and %ju more are queued.",
			   json_get_string(sweeps, "running"),
			   (uintmax_t)json_get_u64(sweeps, "queued"));
	} else if (json_get(json_get(status, "fleet"), "locked_by")) {
		putchar('\n');
		print_line("A sweep from %s has the host.",
			   json_get_string(json_get(status, "fleet"), "locked_by"));
	}
	if (json_get(json_get(status, "store"), "error")) {
		putchar('\n');
		print_line("No sweep is saved: %s",
			   json_get_string(json_get(status, "store"), "error"));
	}
	print_warning(json_get_string(json_get(status, "store"), "damage"));
	print_warning(json_get_string(json_get(status, "fleet"), "certificate_error"));
	print_warning(json_get_string(json_get(status, "fleet"), "name_conflict"));
	if (json_get(status, "reload_error")) {
		putchar('\n');
		print_line("The last reload was refused: %s",
			   json_get_string(status, "reload_error"));
	}
}

static int show_once(struct invocation *invocation)
{
	auto_json json_object *status = NULL;
	struct error error;
	int rc = client_call(&invocation->client, "GET", "/api/v1/status", NULL, &status, &error);

	if (invocation_option(invocation, "watch") && !invocation->json)
		fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	if (rc < 0)
		return complain(&error);
	(invocation->json ? print_json : print_status)(status);
	return EXIT_SUCCESS;
}

/* Once it has seen the daemon, a watch sits out its restarts. */
static int run(struct invocation *invocation)
{
	int status = show_once(invocation);

	while (!status && invocation_option(invocation, "watch") && !fflush(stdout)) {
		sleep(1);
		show_once(invocation);
	}
	return status;
}

static const struct option_spec *options(void)
{
	static const struct option_spec specs[] = {
		{ "watch", NULL, "show it again every second", ONE_VALUE },
		{ 0 },
	};

	return specs;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show the paths, their cores and their ports",
	.examples = "warmwire status --watch\n"
		    "warmwire status --json --url http://node7:9797\n",
	.options = options,
	.run = run,
};
