/* warmwire check. cli/health.c decides. */
#include "cli/command.h"
#include "cli/health.h"
#include "common/clock.h"
#include "report/table.h"

#define TIMEOUT (5 * SECOND)

static const char *const level_names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

static SHAPE(health_finding, FIELD_ENUM(health_finding, level, level_names, AS("status")),
	     FIELD(health_finding, message));
static SHAPE(health, FIELD_ENUM(health, level, level_names, AS("status")),
	     FIELD_LIST(health, findings, health_finding));

static SHAPE(regression_summary, FIELD(regression_summary, summary));
static SHAPE(open_regression, FIELD(open_regression, path), FIELD(open_regression, peer),
	     FIELD(open_regression, cell), FIELD(open_regression, sweep),
	     FIELD(open_regression, first_sweep), FIELD(open_regression, imported),
	     FIELD_STRUCT(open_regression, comparison, regression_summary));
static SHAPE(open_regressions,
	     FIELD_LIST(open_regressions, all, open_regression, AS("regressions")));

static void examine(struct health *health, struct client *client)
{
	auto_json json_object *reply = NULL;
	auto_struct(daemon_status) status = { 0 };
	struct open_regressions regressions = { 0 };
	struct error error;

	client->timeout = TIMEOUT;
	if (status_fetch(client, &status, &error) < 0) {
		health_add(health, HEALTH_UNKNOWN, NULL, error.message);
		return;
	}
	health->now = clock_read(CLOCK_REALTIME);
	if (client_call(client, "GET", REGRESSIONS_ROUTE, NULL, &reply, &error) < 0)
		regressions.error = error.message;
	else
		from_json(open_regressions, reply, &regressions);
	health_judge(health, &status, &regressions);
	struct_free(open_regressions, &regressions);
}

static int run(struct invocation *invocation)
{
	auto_json json_object *result = NULL;
	struct health health = { 0 };

	examine(&health, &invocation->client);
	result = to_json(health, &health);
	if (invocation->json)
		print_json(result);
	else
		list_for_each(finding, &health.findings)
			print_line("WARMWIRE %s: %s", level_names[finding->level],
				   finding->message);
	struct_free(health, &health);
	return (int)health.level;
}

const struct command check_command = {
	.name = "check",
	.summary = "Exit with 0, 1, 2 or 3: well, a warning, this host at fault, or unknown",
	.examples = "warmwire check\n",
	.misuse = HEALTH_UNKNOWN,
	.run = run,
};
