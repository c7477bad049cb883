#include "cli/mesh_result.h"

#include <stdio.h>

#include "common/units.h"
#include "report/table.h"

#define WIDEST_MATRIX 32
#define MOST_LISTED 20

/* clang-format off */
static SHAPE(absent_host, FIELD(absent_host, host), FIELD(absent_host, error));

static SHAPE(omitted_pair,
	FIELD(omitted_pair, from), FIELD(omitted_pair, to), FIELD(omitted_pair, error));

static SHAPE(faulty_host,
	FIELD(faulty_host, host), FIELD(faulty_host, device), FIELD(faulty_host, path),
	FIELD(faulty_host, sends_bps), FIELD(faulty_host, receives_bps),
	FIELD(faulty_host, reference_bps), FIELD(faulty_host, flags, ALWAYS),
	FIELD(faulty_host, error));

static SHAPE(pair_verdict, FIELD(pair_verdict, slow, ALWAYS));

static SHAPE(measured_pair,
	FIELD(measured_pair, path), FIELD(measured_pair, from), FIELD(measured_pair, to),
	FIELD(measured_pair, throughput_bps),
	FIELD_STRUCT(measured_pair, evidence, pair_evidence, MERGED),
	FIELD_POINTER(measured_pair, verdict, pair_verdict, MERGED));

static SHAPE(host_rates,
	FIELD(host_rates, host), FIELD(host_rates, path), FIELD(host_rates, sends_bps),
	FIELD(host_rates, receives_bps), FIELD(host_rates, incomplete));

SHAPE(pairs_result,
	FIELD(pairs_result, rounds, ALWAYS), FIELD(pairs_result, retest_rounds, ALWAYS),
	FIELD(pairs_result, hosts, ALWAYS), FIELD_LIST(pairs_result, absent, absent_host, ALWAYS),
	FIELD_LIST(pairs_result, omitted, omitted_pair, ALWAYS),
	FIELD_LIST(pairs_result, faults, faulty_host, ALWAYS),
	FIELD_LIST(pairs_result, unexplained, measured_pair, ALWAYS),
	FIELD_LIST(pairs_result, pairs, measured_pair, ALWAYS),
	FIELD_LIST(pairs_result, rates, host_rates));
/* clang-format on */

static void add_pair(struct pairs_result *result, const struct mesh *mesh, char *path,
		     const struct pair_result *pair)
{
	bool counts = !pair->evidence.error && pair->evidence.status != STATUS_INVALID;
	struct pair_verdict verdict = { pair->slow };
	struct measured_pair shown = { path,
				       result->hosts.name[pair->from],
				       result->hosts.name[pair->to],
				       counts ? pair->rate : NAN,
				       pair->evidence,
				       mesh->all_at_once ? NULL : &verdict };

	struct_copy(measured_pair, list_append(&result->pairs), &shown);
	if (mesh->all_at_once ? pair->rate == 0 : pair->slow && !pair->explained)
		struct_copy(measured_pair, list_append(&result->unexplained), &shown);
}

/* With the flags and errors of its slow pairs: the cause may be in the host, and not the link. */
static struct faulty_host describe_fault(const struct mesh *mesh, const struct rail *rail,
					 const char *path, const struct host_fault *fault)
{
	const struct remote_host *host = &mesh->group.hosts[fault->host];
	const char *tx = pairs_get(&host->devices[ROLE_TX], path),
		   *rx = pairs_get(&host->devices[ROLE_RX], path);
	struct faulty_host shown = {
		.host = string_copy(host->name),
		.device = string_copy((isnan(fault->sends) && rx) || !tx ? rx : tx),
		.path = string_copy(path),
		.sends_bps = fault->sends,
		.receives_bps = fault->receives,
		.reference_bps = rail->reference,
	};

	list_for_each(pair, &rail->pairs) {
		const struct names *flags = &pair->evidence.flags;

		if (!pair->slow || (pair->from != fault->host && pair->to != fault->host))
			continue;
		if (pair->evidence.error)
			string_set(&shown.error, pair->evidence.error);
		for (size_t i = 0; i < flags->count; i++)
			if (names_find(&shown.flags, flags->name[i]) == shown.flags.count)
				names_addf(&shown.flags, "%s", flags->name[i]);
	}
	return shown;
}

/* A sum that lacks a part would pass for a slow host, so it is marked. */
static struct host_rates sum_rates(const struct mesh *mesh, const struct rail *rail,
				   const char *path, size_t host)
{
	struct host_rates rates = { string_copy(mesh->group.hosts[host].name), string_copy(path),
				    NAN, NAN, mesh->refused.count };

	list_for_each(pair, &rail->pairs) {
		double *sum = pair->from == host ? &rates.sends_bps : &rates.receives_bps;

		if (pair->from != host && pair->to != host)
			continue;
		if (pair->evidence.error)
			rates.incomplete = true;
		else
			*sum = fmax(*sum, 0) + pair->rate;
	}
	return rates;
}

static void add_rail(struct pairs_result *result, const struct mesh *mesh, const struct rail *rail,
		     char *path)
{
	list_for_each(pair, &rail->pairs)
		add_pair(result, mesh, path, pair);
	for (size_t i = 0; i < rail->faults.count && !mesh->all_at_once; i++)
		*list_append(&result->faults) =
			describe_fault(mesh, rail, path, &rail->faults.item[i]);
	for (size_t i = 0; i < mesh->group.count && mesh->all_at_once; i++)
		if (host_takes_part(&mesh->group.hosts[i]))
			*list_append(&result->rates) = sum_rates(mesh, rail, path, i);
}

struct pairs_result mesh_result_of(const struct mesh *mesh)
{
	struct pairs_result result = { .rounds = mesh->rounds,
				       .retest_rounds = mesh->retest_rounds };

	for_each_host(host, &mesh->group) {
		names_addf(&result.hosts, "%s", host->name);
		if (!host_takes_part(host))
			*list_append(&result.absent) =
				(struct absent_host){ string_copy(host->name),
						      string_copy(host->excluded.message) };
	}
	list_for_each(pair, &mesh->refused) {
		const struct remote_host *from = &mesh->group.hosts[pair->from],
					 *to = pair->to == SIZE_MAX ? NULL
								    : &mesh->group.hosts[pair->to];

		/* Of a host that is absent, that alone is said. */
		if (host_takes_part(from) && (!to || host_takes_part(to)))
			*list_append(&result.omitted) =
				(struct omitted_pair){ string_copy(from->name),
						       string_copy(to ? to->name : NULL),
						       string_copy(pair->reason.message) };
	}
	for (size_t i = 0; i < mesh->paths.count; i++)
		add_rail(&result, mesh, &mesh->rails.item[i], mesh->paths.name[i]);
	return result;
}

static void add_entry(struct table *table, const struct pair_result *pair, double unit,
		      bool all_at_once)
{
	if (!pair || pair->evidence.status > STATUS_SUSPECT)
		table_cell(table, "%s", pair ? status_names[pair->evidence.status] : "");
	else
		table_cell(table, "%s%s%.1f", pair->slow && !all_at_once ? "*" : "",
			   pair->evidence.status == STATUS_VALID ? "" : "?", pair->rate / unit);
}

static void print_matrix(const struct mesh *mesh, size_t index)
{
	const struct rail *rail = &mesh->rails.item[index];
	const struct host_group *group = &mesh->group;
	bool giga = rail->reference >= 10e9;
	struct table table = { 0 };

	print_line("%s, in %s, from each row's host to each column's:", mesh->paths.name[index],
		   giga ? "Gbit/s" : "Mbit/s");
	table_columns(&table, "FROM");
	for_each_host(host, group)
		table_right_column(&table, host->name);
	for (size_t from = 0; from < group->count; from++) {
		table_cell(&table, "%s", group->hosts[from].name);
		for (size_t to = 0; to < group->count; to++)
			add_entry(&table, rail_find(rail, from, to), giga ? 1e9 : 1e6,
				  mesh->all_at_once);
	}
	table_print(&table);
	putchar('\n');
}

static void print_rates(const struct pairs_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "HOST", "PATH", ">SENDS", ">RECEIVES", "PAIRS");
	list_for_each(rates, &result->rates) {
		table_cell(&table, "%s", rates->host);
		table_cell(&table, "%s", or_empty(rates->path));
		table_quantity(&table, rates->sends_bps, "bit/s");
		table_quantity(&table, rates->receives_bps, "bit/s");
		table_cell(&table, rates->incomplete ? "some failed" : "all");
	}
	table_print(&table);
}

static struct quantity rate_text(double rate)
{
	return units_approximate(rate, "bit/s");
}

static void print_with_evidence(struct text *line, const struct names *flags, const char *error)
{
	for (size_t i = 0; i < flags->count; i++)
		text_addf(line, "%s%s", i ? ", " : " Flags: ", flags->name[i]);
	print_line("%s%s%s%s", line->data, flags->count ? "." : "",
		   error ? " A trial failed: " : "", or_empty(error));
}

static void print_fault(const struct faulty_host *fault)
{
	auto_text struct text line = { 0 };

	text_addf(&line, "At fault: %s%s%s. On %s it", fault->host,
		  fault->device ? ", device " : "", or_empty(fault->device), or_empty(fault->path));
	if (!isnan(fault->sends_bps))
		text_addf(&line, " sends %s%s", rate_text(fault->sends_bps).text,
			  isnan(fault->receives_bps) ? "" : " and");
	if (!isnan(fault->receives_bps))
		text_addf(&line, " receives %s", rate_text(fault->receives_bps).text);
	text_addf(&line, ", where others reach %s.", rate_text(fault->reference_bps).text);
	print_with_evidence(&line, &fault->flags, fault->error);
}

static void print_unexplained(const struct measured_pair *pair)
{
	auto_text struct text line = { 0 };

	text_addf(&line, "No one host explains %s from %s to %s: %s.", or_empty(pair->path),
		  pair->from, pair->to,
		  isnan(pair->throughput_bps) ? status_names[pair->evidence.status]
					      : rate_text(pair->throughput_bps).text);
	print_with_evidence(&line, &pair->evidence.flags, pair->evidence.error);
}

static void print_rest(size_t count)
{
	if (count > MOST_LISTED)
		print_line("--json lists %zu more.", count - MOST_LISTED);
}

static void print_findings(const struct pairs_result *result)
{
	list_for_each(absent, &result->absent)
		print_line("Not measured: %s: %s", absent->host, absent->error);
	list_for_each(pair, &result->omitted)
		if (pair < result->omitted.item + MIN(result->omitted.count, MOST_LISTED))
			print_line("Not measured: from %s%s%s: %s", pair->from,
				   pair->to ? " to " : "", or_empty(pair->to),
				   or_empty(pair->error));
	print_rest(result->omitted.count);
	list_for_each(fault, &result->faults)
		print_fault(fault);
	for (size_t i = 0; i < MIN(result->unexplained.count, MOST_LISTED); i++)
		print_unexplained(&result->unexplained.item[i]);
	print_rest(result->unexplained.count);
}

void mesh_result_print(const struct pairs_result *result, const struct mesh *mesh)
{
	bool sums = result->rates.count;

	for (size_t i = 0; i < mesh->paths.count && mesh->group.count <= WIDEST_MATRIX; i++)
		print_matrix(mesh, i);
	if (mesh->group.count > WIDEST_MATRIX)
		print_line("The matrix is too wide to print; --json lists every pair.");
	else
		print_line("%s? marks a result with flags, which --json lists.",
			   sums ? "" : "* marks a slow pair, and ");
	if (sums)
		print_rates(result);
	else
		print_line("Hosts: %zu. Rounds: %zu, and %zu of retests.", mesh_count_hosts(mesh),
			   mesh->rounds, mesh->retest_rounds);
	print_findings(result);
	if (sums && result->unexplained.count)
		print_line(
			"One pair that fails ends the trial of its sender. Without --all-at-once, "
			"pairs names the host at fault.");
	else if (!sums && mesh->paths.count && !result->faults.count && !result->unexplained.count)
		print_line("No pair is slow.");
}
