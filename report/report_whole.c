/* The report that goes into a pull request or a wiki as it is. */
#include "report/report.h"

static void add_facts(struct table *table, const char *prefix, const struct pairs *facts)
{
	list_for_each(fact, facts) {
		if (!*fact->value)
			continue;
		table_cell(table, "%s%s", prefix, fact->name);
		table_cell(table, "%s", fact->value);
	}
}

static void report_ports(struct page *page, const struct host_facts *host)
{
	struct table table = { 0 };

	table_columns(&table, "PORT", "NAMESPACE", "DRIVER", "FIRMWARE", "PCI", "FEC", ">MTU",
		      ">SPEED");
	list_for_each(port, &host->ports) {
		const char *words[] = { port->name.device, port->name.netns, port->driver,
					port->firmware,    port->pci,        port->fec };

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			table_cell(&table, "%s", or_empty(words[i]));
		table_count(&table, port->mtu, port->mtu);
		table_quantity(&table, port->speed_bps ? (double)port->speed_bps : NAN, "bit/s");
	}
	page_table(page, &table);
}

static void add_shard_hosts(struct table *table, const struct merge *merge)
{
	list_for_each(shard, &merge->shards) {
		if (!*host_facts_name(&shard->host))
			continue;
		table_cell(table, "host of shard %ju", (uintmax_t)shard->index);
		table_cell(table, "%s", host_facts_name(&shard->host));
	}
}

static void report_system(struct page *page, const struct sweep *sweep)
{
	const struct host_facts *host = &sweep->details.host;
	struct table table = { 0 };

	page_heading(page, 2, "System under test");
	table_columns(&table, "WHAT", "IS");
	add_facts(&table, "", &host->facts);
	add_facts(&table, "version of ", &host->libraries);
	list_for_each(gpu, &host->gpus) {
		auto_text struct text prefix = { 0 };

		text_addf(&prefix, "GPU %s ", or_empty(gpu->pci));
		add_facts(&table, prefix.data, &gpu->facts);
	}
	list_for_each(path, &host->paths) {
		auto_text struct text prefix = { 0 };

		text_addf(&prefix, "path %s: ", or_empty(path->path));
		add_facts(&table, prefix.data, &path->facts);
	}
	add_facts(&table, "label ", &sweep->heading.labels);
	if (sweep->merge)
		add_shard_hosts(&table, sweep->merge);
	page_table(page, &table);
	report_ports(page, host);
}

static void report_best(struct page *page, const struct report *report)
{
	struct table table = { 0 };

	page_heading(page, 2, "Best cell of each path");
	table_columns(&table, "PATH", "TRANSPORT", "CELL", ">THROUGHPUT", ">LOSS", "WIRE",
		      "LIMITED BY", "VERDICT", "STATUS");
	list_for_each(best, &report->best) {
		const struct report_row *row = &report->rows.item[best->row];

		table_cell(&table, "%s", row->label.route);
		table_cell(&table, "%s", best->transport);
		table_cell(&table, "%s", best->name);
		table_cell(&table, "%s", row->mean);
		table_percent(&table, row->loss, 2);
		table_cell(&table, "%s", wire_names[row->wire]);
		table_cell(&table, "%s", bottleneck_names[row->limited_by]);
		table_cell(&table, "%s", row->verdict);
		table_cell(&table, "%s", row->status_text);
	}
	page_table(page, &table);
}

static void report_cores(struct page *page, const struct report *report)
{
	struct table table = { 0 };

	page_heading(page, 2, "Cores in the best cells");
	table_columns(&table, "PATH", "END", ">CPU", "POLL", ">BUSY", ">USEFUL");
	list_for_each(best, &report->best) {
		list_for_each(thread, &best->setup.cpus) {
			table_cell(&table, "%s", report->rows.item[best->row].label.route);
			table_cell(&table, "%s", role_name(thread->role));
			table_count(&table, thread->cpu.known, thread->cpu.value);
			table_cell(&table, "%s", polling_names[thread->poll]);
			table_percent(&table, thread->busy_ratio, 0);
			table_percent(&table, thread->useful_ratio, 0);
		}
	}
	page_table(page, &table);
}

static void report_method(struct page *page, const struct sweep *sweep)
{
	struct time_text started = time_format(sweep->heading.started);
	const struct sweep_details *details = &sweep->details;

	if (sweep->heading.import)
		page_line(page,
			  "Imported at %s. Results are mean ± standard deviation, of up to %ju "
			  "repeats.",
			  started.text, (uintmax_t)details->repeats);
	else if (sweep->heading.started)
		page_line(page,
			  "Begun at %s. Throughput is the payload received, as mean ± standard "
			  "deviation. Trials of each cell: %ju, of %g s after a warm-up of %g s.",
			  started.text, (uintmax_t)details->repeats, details->duration_seconds,
			  details->warmup_seconds);
}

void report_whole(struct page *page, struct report *report)
{
	const struct sweep *sweep = report->sweep;
	struct page remarks = { .markdown = page->markdown };

	page_heading(page, 1, "Warmwire sweep %s",
		     sweep->heading.name ? sweep->heading.name : or_empty(sweep->heading.id));
	report_state(page, sweep);
	report_method(page, sweep);
	report_system(page, sweep);
	if (report->best.count && !report_is_of_other_tools(report)) {
		report_best(page, report);
		page_heading(page, 2, "Throughput by size");
		report_grid(page, report, (struct grid){ .rows = "size" });
		report_cores(page, report);
	}
	page_heading(page, 2, "All cells");
	report_cells(page, report);
	report_remarks(&remarks, report);
	if (remarks.text.length)
		page_heading(page, 2, "Notes");
	text_add(&page->text, text_string(&remarks.text));
	text_free(&remarks.text);
}
