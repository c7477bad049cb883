/* The report of "warmwire pairs". */
#include "report/mesh.h"

#define WIDEST_MATRIX 32

/* One rail's pairs, by sender and receiver. */
struct matrix {
	const struct mesh_pair *pair[WIDEST_MATRIX][WIDEST_MATRIX];
	double highest;
};

static bool share_a_rail(const struct mesh_pair *a, const struct mesh_pair *b)
{
	return string_equal(a->cell.identity.key.path, b->cell.identity.key.path) &&
	       string_equal(a->variant, b->variant);
}

/* With the pairs on the rail of @first. */
static bool fill_matrix(struct matrix *matrix, const struct mesh_result *result,
			const struct mesh_pair *first)
{
	bool any = false;

	list_for_each(pair, &result->pairs) {
		size_t from = names_find(&result->hosts, or_empty(pair->from)),
		       to = names_find(&result->hosts, or_empty(pair->to));

		if (!share_a_rail(pair, first) || MAX(from, to) == result->hosts.count)
			continue;
		matrix->pair[from][to] = pair;
		matrix->highest = fmax(matrix->highest, pair->throughput_bps);
		any = true;
	}
	return any;
}

static void add_entry(struct table *table, const struct mesh_pair *pair, double unit)
{
	bool marked =
		pair && pair->verdict && (pair->verdict->slow || pair->verdict->findings.count);

	if (!pair || isnan(pair->throughput_bps))
		table_cell(table, "%s", pair ? status_names[pair->cell.status] : "");
	else
		table_cell(table, "%s%s%.1f", marked ? "*" : "",
			   pair->cell.status == STATUS_VALID ? "" : "?",
			   pair->throughput_bps / unit);
}

static void report_matrix(struct page *page, const struct mesh_result *result,
			  const struct mesh_pair *first)
{
	const struct names *hosts = &result->hosts;
	struct matrix matrix = { 0 };
	struct table table = { 0 };
	bool giga;

	if (!fill_matrix(&matrix, result, first))
		return;
	giga = matrix.highest >= 10e9;
	page_line(page,
		  "%s, in %s, from each row's host to each column's:", pair_rail_title(first).text,
		  giga ? "Gbit/s" : "Mbit/s");
	table_columns(&table, "FROM");
	for (size_t to = 0; to < hosts->count; to++)
		table_right_column(&table, hosts->name[to]);
	for (size_t from = 0; from < hosts->count; from++) {
		table_cell(&table, "%s", hosts->name[from]);
		for (size_t to = 0; to < hosts->count; to++)
			add_entry(&table, matrix.pair[from][to], giga ? 1e9 : 1e6);
	}
	page_table(page, &table);
}

/* An older result lists its rails only in its pairs. */
static void report_matrices(struct page *page, const struct mesh_result *result)
{
	if (result->hosts.count > WIDEST_MATRIX) {
		page_line(page, "The matrix is too wide to print; --json lists every pair.");
		return;
	}
	list_for_each(pair, &result->pairs) {
		const struct mesh_pair *first = result->pairs.item;

		while (!share_a_rail(first, pair))
			first++;
		if (first == pair)
			report_matrix(page, result, first);
	}
	page_line(page, "%s? marks a result with flags, which --json lists.",
		  result->rates.count ? "" : "* marks a pair that is beyond a limit, and ");
}

static void report_rates(struct page *page, const struct mesh_result *result)
{
	struct table table = { 0 };

	table_columns(&table, "HOST", "PATH", ">SENDS", ">RECEIVES", "PAIRS");
	list_for_each(rates, &result->rates) {
		table_cell(&table, "%s", or_empty(rates->host));
		table_cell(&table, "%s", or_empty(rates->path));
		table_quantity(&table, rates->sends_bps, "bit/s");
		table_quantity(&table, rates->receives_bps, "bit/s");
		table_cell(&table, rates->incomplete ? "some failed" : "all");
	}
	page_table(page, &table);
}

void report_pairs(struct page *page, const struct mesh_result *result)
{
	bool sums = result->rates.count, recovered = mesh_count_recovered(result);

	if (page->markdown && result->summary)
		page_heading(page, 1, "%s", result->summary);
	report_matrices(page, result);
	if (sums)
		report_rates(page, result);
	else
		page_line(page, "Hosts: %zu. Rounds: %ju, and %ju of retests.",
			  result->hosts.count - MIN(result->absent.count, result->hosts.count),
			  (uintmax_t)result->rounds, (uintmax_t)result->retest_rounds);
	report_mesh_identity(page, result);
	report_mesh_findings(page, result);
	list_for_each(check, &result->checks)
		page_line(page, "Could not judge %s. %s", or_empty(check->host),
			  or_empty(check->summary));
	if (sums && result->unexplained.count)
		page_line(
			page,
			"One pair that fails ends the trial of its sender. Without --all-at-once, "
			"pairs names the host at fault.");
	else if (!sums && result->pairs.count && !result->faults.count &&
		 !result->unexplained.count && !result->doubtful.count)
		page_line(page, "No pair is slow%s.%s", recovered ? " now" : "",
			  result->summary && !recovered
				  ? " None was found to have too much loss or delay."
				  : "");
}
