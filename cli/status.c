/* warmwire status. */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/incident_text.h"
#include "cli/port_table.h"
#include "common/clock.h"
#include "report/table.h"

#define CLEAR_SCREEN "\033[H\033[2J"

/* Of the incidents that have ended. A slow store must not keep the rest from being shown. */
#define LATELY_ROUTE INCIDENTS_ROUTE "?open=no&since=1h"
#define LATELY_TIMEOUT (3 * SECOND)
#define LATELY_SHOWN 3

static void print_incident(const char *lead, const struct incident *incident)
{
	auto_text struct text what = { 0 };

	incident_describe(incident, clock_read(CLOCK_REALTIME), &what);
	print_line("%s %s: %s", lead, subject_title(&incident->subject).text, what.data);
}

static void print_open(const incident_list *incidents)
{
	list_for_each(incident, incidents)
		print_incident("OPEN", incident);
	if (incidents->count)
		putchar('\n');
}

static int compare_ends(const void *a, const void *b)
{
	uint64_t first = ((const struct incident *)a)->ended;
	uint64_t second = ((const struct incident *)b)->ended;

	return (first < second) - (first > second);
}

static void print_ended(struct client *client)
{
	auto_json json_object *reply = NULL;
	auto_struct(incident_page) page = { 0 };
	const incident_list *ended = &page.incidents;
	struct error error;

	client->timeout = LATELY_TIMEOUT;
	if (client_call(client, "GET", LATELY_ROUTE, NULL, &reply, &error) < 0)
		print_line("The incidents that have ended are unknown: %s", error.message);
	client->timeout = 0;
	from_json(incident_page, reply, &page);
	if (!ended->count)
		return;
	qsort(ended->item, ended->count, sizeof(*ended->item), compare_ends);
	putchar('\n');
	print_line("%s%zu %s ended in the last hour; see 'warmwire incidents'.",
		   page.next ? "Over " : "", ended->count,
		   ended->count == 1 ? "incident" : "incidents");
	for (size_t i = 0; i < MIN(ended->count, LATELY_SHOWN); i++)
		print_incident("ENDED", &ended->item[i]);
}

static void add_cpus(struct table *table, const struct cpulist *cpus)
{
	auto_text struct text list = { 0 };

	for (unsigned int i = 0; i < cpus->count; i++)
		text_addf(&list, "%s%d", i ? "," : "", cpus->cpu[i]);
	table_cell(table, "%s", text_string(&list));
}

static void add_path(struct table *table, const struct path_status *path, bool watched)
{
	table_cell(table, "%s", path_title(path).text);
	table_cell(table, "%s", or_empty(path->transport));
	table_cell(table, "%s", path->degraded ? "degraded" : or_empty(path->state));
	table_cell(table, "%s", wire_names[path->wire]);
	table_quantity(table, path->throughput_bps, "bit/s");
	table_percent(table, watched ? path->minute_loss_ratio : path->loss_ratio, 2);
	table_quantity(table, path->rtt_mean_seconds, "s");
	add_cpus(table, &path->tx.cpus);
	add_cpus(table, &path->rx.cpus);
	table_cell(table, "%ju", (uintmax_t)path->restarts);
}

static void print_flows(const struct path_status *path)
{
	auto_text struct text kinds = { 0 };
	uint64_t all = 0;

	for (enum flow_health health = 0; health < FLOW_HEALTHS; health++) {
		all += path->flows[health];
		if (health != FLOW_GOOD && path->flows[health])
			text_addf(&kinds, "%s%ju %s", kinds.length ? ", " : "",
				  (uintmax_t)path->flows[health], flow_health_names[health]);
	}
	print_line("%s: trouble on %ju of %ju flows (%s); see 'warmwire fleet'",
		   path_title(path).text, (uintmax_t)(all - path->flows[FLOW_GOOD]), (uintmax_t)all,
		   text_string(&kinds));
}

static void print_paths(const struct daemon_status *status, bool watched)
{
	struct table table = { 0 };

	table_columns(&table, "PATH", "TRANSPORT", "STATE", "WIRE", ">THROUGHPUT",
		      watched ? ">LOSS (1 MIN)" : ">LOSS", ">RTT", "TX CPUS", "RX CPUS",
		      ">RESTARTS");
	list_for_each(path, &status->paths)
		add_path(&table, path, watched);
	table_print(&table);
	list_for_each(path, &status->paths)
		if (path->error)
			print_line("%s: %s", path_title(path).text, path->error);
		else if (path->degraded)
			print_flows(path);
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

static void print_status(struct client *client, json_object *reply)
{
	auto_struct(daemon_status) status = { 0 };
	bool watched = json_get(reply, "incidents"); /* not by a daemon of the first release */

	from_json(daemon_status, reply, &status);
	print_open(&status.incidents);
	print_paths(&status, watched);
	print_pauses(&status.pauses);
	if (watched)
		print_ended(client);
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
	print_problem("Warning", status.fleet.hosts_error);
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
	if (invocation->json)
		print_json(reply);
	else
		print_status(&invocation->client, reply);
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
	.summary = "Show what is wrong, and the paths with their cores and ports",
	.examples = "warmwire status --watch\n"
		    "warmwire status --json --url http://node7:9797\n",
	.options = options,
	.run = run,
};
