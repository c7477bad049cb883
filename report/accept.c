/* The report of "warmwire accept", which can go to a vendor as it is. */
#include "report/mesh.h"

/* Where no trial was run, that alone is said. */
static bool goes_without_saying(const struct mesh_result *result, const struct host_check *check)
{
	list_for_each(other, &result->checks)
		if (other != check && check_had_no_trial(other) && other->role == check->role &&
		    string_equal(other->path, check->path) &&
		    string_equal(other->variant, check->variant))
			return true;
	return false;
}

static void report_outcome(struct page *page, const struct mesh_result *result)
{
	auto_text struct text peers = { 0 };
	bool told = result->pairs.count; /* the summary has the first reason */

	if (page->markdown)
		page_heading(page, 1, "%s: %s", mesh_outcome_text(result->heading.outcome),
			     or_empty(result->heading.host));
	page_line(page, "%s", or_empty(result->summary));
	list_for_each(check, &result->checks) {
		if (check->outcome != result->heading.outcome || check->outcome == MESH_PASS ||
		    goes_without_saying(result, check))
			continue;
		if (!told)
			page_line(page, "%s", or_empty(check->summary));
		told = false;
	}
	for (size_t i = 1; i < result->hosts.count; i++)
		text_addf(&peers, "%s%s", i > 1 ? ", " : "", result->hosts.name[i]);
	page_line(page, "Begun at %.19sZ, against %s.", time_format(result->started).text,
		  text_string(&peers));
	report_mesh_identity(page, result);
}

/* A table without rows is left out, and so is its heading. */
static void add_section(struct page *page, const char *heading, struct table *table)
{
	if (table->count > table->columns)
		page_heading(page, 2, "%s", heading);
	page_table(page, table);
}

static void add_words(struct table *table, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_cell(table, "%s", or_empty(words[i]));
}

static void report_checks(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "PATH", "DEVICE", "CHECK", "DIRECTION", "OUTCOME", ">FIGURE",
		      ">LIMIT", "LIMIT FROM");
	list_for_each(check, &result->checks) {
		struct spelt rail = rail_title(check->path, check->variant);
		const char *words[] = { rail.text, check->device, check_title(check),
					check_direction(check), mesh_outcome_text(check->outcome) };

		add_words(&table, words, ARRAY_SIZE(words));
		if (check->check == CHECK_DELIVERY)
			table_cell(&table, "%u of %u peers", check->peers - check->peers_bad,
				   check->peers);
		else
			table_cell(&table, "%s", check_figure(check->check, check->value).text);
		table_cell(&table, "%s", check_figure(check->check, check->bound.limit).text);
		table_cell(&table, "%s", check_basis(check).text);
	}
	add_section(page, "Checks", &table);
}

static void report_others(struct page *page, const struct mesh_result *result)
{
	size_t count = result->absent.count + result->omitted.count + result->skipped.count +
		       result->unexplained.count + result->doubtful.count +
		       mesh_count_recovered(result);

	list_for_each(fault, &result->faults)
		count += !string_equal(fault->host, result->heading.host);
	if (count)
		page_heading(page, 2, "Other findings");
	report_mesh_findings(page, result);
}

static void report_measured_pairs(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "PATH", "FROM", "TO", ">THROUGHPUT", ">LOSS", ">RETRANSMITS",
		      ">ROUND TRIP", ">TRIALS", "STATUS");
	list_for_each(pair, &result->pairs) {
		const struct cell *cell = &pair->cell;
		struct spelt rail = pair_rail_title(pair);
		const char *words[] = { rail.text, pair->from, pair->to };
		bool reliable = mesh_is_reliable(cell->identity.key.transport);

		add_words(&table, words, ARRAY_SIZE(words));
		table_quantity(&table, pair->throughput_bps, "bit/s");
		table_percent(&table, reliable ? NAN : cell_statistics(cell, MEASURE_LOSS)->mean,
			      3);
		table_percent(&table, cell_statistics(cell, MEASURE_RETRANSMITS)->mean, 3);
		table_quantity(&table, cell_statistics(cell, MEASURE_RTT)->value, "s");
		table_count(&table, true, cell->trials.count);
		table_cell(&table, "%s", cell_status(cell).text);
	}
	add_section(page, "Pairs", &table);
}

static void add_port(struct table *table, const char *host, const struct port_facts *port)
{
	const char *words[] = { host,
				port->name.device,
				port->driver,
				port->firmware,
				port->pci,
				port->fec,
				pairs_get(&port->module, "vendor"),
				pairs_get(&port->module, "part"),
				pairs_get(&port->module, "serial") };

	add_words(table, words, ARRAY_SIZE(words));
	table_quantity(table, port->speed_bps ? (double)port->speed_bps : NAN, "bit/s");
	table_count(table, port->mtu, port->mtu);
}

static void report_ports(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "HOST", "DEVICE", "DRIVER", "FIRMWARE", "PCI", "FEC", "MODULE",
		      "PART", "SERIAL", ">SPEED", ">MTU");
	list_for_each(host, &result->facts)
		list_for_each(port, &host->ports)
			add_port(&table, host->peer, port);
	add_section(page, "Ports", &table);
}

static void report_counters(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "HOST", "PATH", "DEVICE", "COUNTER", ">ROSE BY");
	list_for_each(port, &result->ports) {
		list_for_each(counter, &port->counters) {
			const char *words[] = { port->host, port->path, port->device,
						counter->name };

			add_words(&table, words, ARRAY_SIZE(words));
			table_count(&table, true, counter->rise);
		}
	}
	add_section(page, "Counters that rose", &table);
}

static void report_hosts(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "HOST", "KERNEL", "CPU", "WARMWIRE");
	list_for_each(host, &result->facts) {
		const char *words[] = { host->peer, pairs_get(&host->facts, "kernel"),
					pairs_get(&host->facts, "cpu"),
					pairs_get(&host->libraries, "warmwire") };

		if (host->facts.count)
			add_words(&table, words, ARRAY_SIZE(words));
	}
	add_section(page, "Hosts", &table);
}

void report_accept(struct page *page, const struct mesh_result *result)
{
	report_outcome(page, result);
	report_checks(page, result);
	report_others(page, result);
	report_measured_pairs(page, result);
	report_ports(page, result);
	report_counters(page, result);
	report_hosts(page, result);
}
