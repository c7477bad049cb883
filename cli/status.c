/* warmwire status. */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/port_table.h"
#include "report/table.h"

#define CLEAR_SCREEN "\033[H\033[2J"

static void add_cpus(struct table *table, const struct cpulist *cpus)
{
	auto_text struct text list = { 0 };

	for (unsigned int i = 0; i < cpus->count; i++)
		text_addf(&list, "%s%d", i ? "," : "", cpus->cpu[i]);
	table_cell(table, "%s", text_string(&list));
}

static void add_path(struct table *table, const struct path_status *path)
{
	table_cell(table, "%s", path_title(path).text);
	table_cell(table, "%s", or_empty(path->transport));
	table_cell(table, "%s", or_empty(path->state));
	table_cell(table, "%s", wire_names[path->wire]);
	table_quantity(table, path->throughput_bps, "bit/s");
	table_percent(table, path->loss_ratio, 2);
	table_quantity(table, path->rtt_mean_seconds, "s");
	add_cpus(table, &path->tx.cpus);
	add_cpus(table, &path->rx.cpus);
	table_cell(table, "%ju", (uintmax_t)path->restarts);
}

static void print_paths(const struct daemon_status *status)
{
	struct table table = { 0 };

	table_columns(&table, "PATH", "TRANSPORT", "STATE", "WIRE", ">THROUGHPUT", ">LOSS", ">RTT",
		      "TX CPUS", "RX CPUS", ">RESTARTS");
	list_for_each(path, &status->paths)
		add_path(&table, path);
	table_print(&table);
	list_for_each(path, &status->paths)
		if (path->error)
			print_line("%s: %s", path_title(path).text, path->error);
}

static void print_served(const struct daemon_status *status)
{
	struct table table = { 0 };

	if (!status->served.count)
		return;
	putchar('\n');
	table_columns(&table, "RECEIVING", "FROM", "USE", "DEVICE", "CPUS");
	list_for_each(end, &status->served) {
		table_cell(&table, "%s", or_empty(end->path));
		table_cell(&table, "%s", or_empty(end->from));
		table_cell(&table, "%s", served_use_names[end->use]);
		table_cell(&table, "%s", or_empty(end->rx.device));
		add_cpus(&table, &end->rx.cpus);
	}
	table_print(&table);
}

static void print_cpus(const struct daemon_status *status)
{
	struct table table = { 0 };

	if (!status->cpus.count)
		return;
	putchar('\n');
	table_columns(&table, ">CPU", "ISOLATED", ">THREADS", ">BUSY", ">USEFUL");
	list_for_each(cpu, &status->cpus) {
		table_cell(&table, "%u", cpu->cpu);
		table_cell(&table, "%s", cpu->isolated ? "yes" : "no");
		table_cell(&table, "%u", cpu->threads);
		table_percent(&table, cpu->busy_ratio, 0);
		table_percent(&table, cpu->useful_ratio, 1);
	}
	table_print(&table);
}

static void print_ports(const struct daemon_status *status)
{
	if (status->ports.count) {
		putchar('\n');
		ports_print_overview(status->ports.item, status->ports.count);
	}
	list_for_each(failure, &status->sample_errors)
		print_line("%s: %s", failure->name, failure->value);
}

static void print_schedules(const struct daemon_status *status)
{
	struct table table = { 0 };

	if (!status->schedules.count)
		return;
	putchar('\n');
	table_columns(&table, "SWEEP", "LAST (UTC)", "NEXT (UTC)", ">SKIPPED");
	list_for_each(schedule, &status->schedules) {
		table_cell(&table, "%s", or_empty(schedule->name));
		table_time(&table, schedule->last);
		table_time(&table, schedule->next);
		table_cell(&table, "%ju", (uintmax_t)schedule->skipped);
	}
	table_print(&table);
}

static void print_problem(const char *lead, const char *problem)
{
	if (!problem)
		return;
	putchar('\n');
	print_line("%s: %s", lead, problem);
}

static void print_status(json_object *reply)
{
	auto_struct(daemon_status) status = { 0 };

	from_json(daemon_status, reply, &status);
	print_paths(&status);
	print_pauses(&status.pauses);
	print_served(&status);
	print_cpus(&status);
	print_ports(&status);
	print_schedules(&status);
	if (status.sweeps.running || status.fleet.locked_by)
		putchar('\n');
	if (status.sweeps.running)
		print_line("Sweep %s is running, and %ju more are queued.", status.sweeps.running,
			   (uintmax_t)status.sweeps.queued);
	else if (status.fleet.locked_by)
		print_line("A sweep from %s has the host.", status.fleet.locked_by);
	print_problem("No sweep is saved", status.store.error);
	print_problem("Warning", status.store.damage);
	print_problem("Warning", status.fleet.certificate_error);
	print_problem("Warning", status.fleet.name_conflict);
	print_problem("The last reload was refused", status.reload_error);
}

/* --json prints the reply itself, since a newer daemon may send more than struct daemon_status
 * holds. */
static int show_once(struct invocation *invocation)
{
	auto_json json_object *reply = NULL;
	struct error error;
	int rc = client_call(&invocation->client, "GET", STATUS_ROUTE, NULL, &reply, &error);

	if (invocation_option(invocation, "watch") && !invocation->json)
		fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	if (rc < 0)
		return complain(&error);
	(invocation->json ? print_json : print_status)(reply);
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

static const struct option_spec options[] = {
	{ "watch", NULL, "show it again every second", ONE_VALUE },
	{ 0 },
};

const struct command status_command = {
	.name = "status",
	.summary = "Show the paths, their cores and their ports",
	.examples = "warmwire status --watch\n"
		    "warmwire status --json --url http://node7:9797\n",
	.options = options,
	.run = run,
};
