/* warmwire regressions. */
#include "cli/command.h"
#include "cli/incident_text.h"
#include "common/clock.h"
#include "report/cell_text.h"
#include "results/regression.h"

struct regression_listing {
	LIST_OF(struct regressed_cell) regressions;
};

static SHAPE(regression_listing, FIELD_LIST(regression_listing, regressions, regressed_cell));

static void print_regressions(const struct regression_listing *listing)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct table table = { 0 };

	table_columns(&table, "PATH", "CELL", "SINCE", "NAME", "LAST SWEEP", "SUMMARY");
	list_for_each(cell, &listing->regressions) {
		const struct regression_report *report = &cell->report;

		table_cell(&table, "%s", route_name(&cell->identity).text);
		table_cell(&table, "%s", or_empty(cell->identity.key.name));
		table_cell(&table, "%s", moment_text(report->since, now).text);
		table_cell(&table, "%s", or_empty(report->name));
		table_cell(&table, "%s", or_empty(report->sweep));
		table_cell(&table, "%s", or_empty(report->outcome.comparison.summary));
	}
	table_print(&table);
}

static int run(struct invocation *invocation)
{
	auto_json json_object *reply = NULL;
	struct regression_listing listing;
	struct error error;
	int status;

	if (client_call(&invocation->client, "GET", REGRESSIONS_ROUTE, NULL, &reply, &error) < 0)
		return complain(&error);
	from_json(regression_listing, reply, &listing);
	status = listing.regressions.count ? EXIT_FINDING : EXIT_SUCCESS;
	if (invocation->json)
		print_json(reply);
	else if (listing.regressions.count)
		print_regressions(&listing);
	else
		print_line("No cell is regressed.");
	struct_free(regression_listing, &listing);
	return status;
}

const struct command regressions_command = {
	.name = "regressions",
	.summary = "List the cells that are regressed; exit with 1 if there is one",
	.examples = "warmwire regressions\n",
	.run = run,
};
