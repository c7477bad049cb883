#include "report/mesh_comparison_report.h"

#include "report/mesh.h"

#define MOST_LISTED 20
#define MOST_IN_A_SENTENCE 12

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* What comes before item @i of @count. Returns false once there is no room, and says so. */
static bool add_separator(struct text *text, size_t i, size_t count, const char *conjunction)
{
	if (i == MOST_IN_A_SENTENCE)
		text_addf(text, " %s %zu more", conjunction, count - i);
	else if (i && i + 1 == count)
		text_addf(text, " %s ", conjunction);
	else if (i)
		text_add(text, ", ");
	return i < MOST_IN_A_SENTENCE;
}

static void add_names(struct text *text, const struct names *names)
{
	for (size_t i = 0; i < names->count && add_separator(text, i, names->count, "and"); i++)
		text_add(text, names->name[i]);
}

static void add_changes(struct text *text, const struct fleet_changes *changes,
			const char *conjunction)
{
	for (size_t i = 0;
	     i < changes->count && add_separator(text, i, changes->count, conjunction); i++)
		text_addf(text, "%s %s", or_empty(changes->item[i].change.what),
			  changes->item[i].change.after ?: "none");
}

/* "throughput out from 940 Mbit/s to 500 Mbit/s (14 pairs)" */
static void add_worsenings(struct text *text, const struct worsenings *worse)
{
	list_for_each(each, worse) {
		const struct measure *measure = aspect_measure(each->aspect);

		text_addf(text, "%s%s", each > worse->item ? "; " : "",
			  measure ? measure->word : "failed or invalid trials");
		if (each->role != ROLE_COUNT)
			text_add(text, each->role == ROLE_TX ? " as sender" : " as receiver");
		if (measure)
			text_addf(text, " from %s to %s", measure_text(measure, each->before).text,
				  measure_text(measure, each->after).text);
		if (each->pairs > 1)
			text_addf(text, " in %ju pairs", (uintmax_t)each->pairs);
	}
}

static void add_cause(struct text *text, const struct worse_group *group,
		      const struct compared_rail *rail)
{
	if (group->cause == GROUP_NOT_RECORDED)
		text_add(text, " One of the results does not record what may have changed.");
	if (group->cause == GROUP_UNCHANGED)
		text_add(text, " Nothing that is recorded has changed there.");
	if (group->cause == GROUP_SHARED)
		text_add(text, " No change is blamed, since unharmed hosts share each: ");
	if (group->cause == GROUP_UNDECIDED)
		text_add(text, " The evidence cannot tell these changes apart: ");
	if (group->cause == GROUP_SHARED || group->cause == GROUP_UNDECIDED) {
		add_changes(text, &group->changes, "and");
		text_add(text, ".");
	}
	if (!rail->hosts_unharmed)
		text_add(text, " No host is known to be unharmed, so the fabric may be the cause.");
}

static void describe_group(struct text *text, const struct worse_group *group,
			   const struct compared_rail *rail)
{
	size_t count = group->hosts.count;

	if (group->cause == GROUP_BLAMED) {
		text_addf(text, count == 1 ? "The host with " : "The %zu hosts with ", count);
		add_changes(text, &group->changes, "or");
		text_add(text, " (");
	}
	add_names(text, &group->hosts);
	text_addf(text, "%s %s worse: ", group->cause == GROUP_BLAMED ? ")" : "",
		  count == 1 ? "is" : "are");
	add_worsenings(text, &group->worse);
	text_add(text, ".");
	add_cause(text, group, rail);
}

static void describe_pair(struct text *text, const struct worse_pair *pair)
{
	text_addf(text, "From %s to %s, and no host explains it: ", pair->from, pair->to);
	add_worsenings(text, &pair->worse);
	text_add(text, pair->confirmed ? "." : ". That is one trial, so it is only noted.");
}

static void write_rest(struct page *page, size_t count, const char *things)
{
	if (count > MOST_LISTED)
		page_item(page, "--json lists %zu more %s.", count - MOST_LISTED, things);
}

static void write_findings(struct page *page, const struct compared_rail *rail)
{
	list_for_each(group, &rail->groups) {
		auto_text struct text line = { 0 };

		describe_group(&line, group, rail);
		page_item(page, "%s", line.data);
	}
	for (size_t i = 0; i < MIN(rail->pairs.count, MOST_LISTED); i++) {
		auto_text struct text line = { 0 };

		describe_pair(&line, &rail->pairs.item[i]);
		page_item(page, "%s", line.data);
	}
	write_rest(page, rail->pairs.count, "pairs");
}

static void write_gaps(struct page *page, const struct compared_rail *rail)
{
	auto_names struct names unclear = { 0 };
	auto_text struct text names = { 0 };

	list_for_each(host, &rail->hosts) {
		if (host->outcome == HOST_MISSING)
			page_item(page, "%s was not measured again: %s", host->host,
				  or_empty(host->error));
		if (host->outcome == HOST_NOT_COMPARED)
			names_add(&unclear, host->host);
	}
	add_names(&names, &unclear);
	if (unclear.count)
		page_item(page, "Too few pairs, or too noisy ones, to tell of %s.", names.data);
	if (rail->pairs_not_compared)
		page_item(page,
			  "%ju pair%s left out, for want of valid trials with the same settings in "
			  "both results.",
			  (uintmax_t)rail->pairs_not_compared,
			  rail->pairs_not_compared == 1 ? " is" : "s are");
}

static void write_changes(struct page *page, const struct fleet_changes *changes)
{
	struct table table = { 0 };

	table_columns(&table, "CHANGED", "FROM", "TO", ">HOSTS", ">WORSE", ">UNHARMED");
	for (size_t i = 0; i < MIN(changes->count, MOST_LISTED); i++) {
		const struct fleet_change *each = &changes->item[i];

		table_cell(&table, "%s", or_empty(each->change.what));
		table_cell(&table, "%s", each->had_several ? "several" : each->change.before ?: "none");
		table_cell(&table, "%s", each->change.after ?: "none");
		table_count(&table, true, each->hosts);
		table_count(&table, true, each->worse);
		table_count(&table, true, each->unharmed);
	}
	text_add(&page->text, changes->count ? "\n" : "");
	page_table(page, &table);
	write_rest(page, changes->count, "changes");
}

static const char *outcome_of(const struct mesh_comparison *comparison)
{
	if (!comparison->judged)
		return "Could not judge";
	return comparison->worse ? "Worse" : "No worse";
}

void report_mesh_comparison(struct page *page, const struct mesh_comparison *comparison)
{
	auto_text struct text labels = { 0 };

	page_heading(page, 1, "%s: %s against %s", outcome_of(comparison),
		     or_empty(comparison->after), or_empty(comparison->before));
	host_changes_describe(&comparison->labels, &labels);
	if (labels.length)
		page_line(page, "Labels: %s.", labels.data);
	list_for_each(rail, &comparison->rails) {
		page_heading(page, 2, "%s: %ju of %zu hosts unharmed, by %ju pair%s",
			     rail_title(rail->path, rail->variant).text,
			     (uintmax_t)rail->hosts_unharmed, rail->hosts.count,
			     (uintmax_t)rail->pairs_compared, plural(rail->pairs_compared));
		write_findings(page, rail);
		write_gaps(page, rail);
		write_changes(page, &rail->changes);
	}
}

static const struct worse_group *group_with(const struct compared_rail *rail, const char *host)
{
	list_for_each(group, &rail->groups)
		for (size_t i = 0; i < group->hosts.count; i++)
			if (!strcmp(group->hosts.name[i], host))
				return group;
	return NULL;
}

static void add_host_case(struct junit_suite *suite, const struct compared_rail *rail,
			  const struct compared_host *host)
{
	static const enum junit_result results[HOST_OUTCOMES] = {
		[HOST_NOT_COMPARED] = JUNIT_SKIPPED,
		[HOST_UNHARMED] = JUNIT_PASSED,
		[HOST_WORSE] = JUNIT_FAILURE,
		[HOST_MISSING] = JUNIT_ERROR,
	};
	const struct worse_group *group = group_with(rail, host->host);
	auto_text struct text message = { 0 }, output = { 0 };

	if (group)
		describe_group(&message, group, rail);
	else
		text_add(&message, host->error ?: "Too few pairs, or too noisy ones, to tell.");
	add_worsenings(&output, &host->worse);
	text_add(&output, host->worse.count ? "\n" : "");
	host_changes_describe(&host->changes, &output);
	junit_case(suite, &(struct junit_case){ .group = rail_title(rail->path, rail->variant).text,
						.name = host->host,
						.result = results[host->outcome],
						.type = host_outcome_names[host->outcome],
						.message = message.data,
						.output = output.data });
}

static void add_pair_case(struct junit_suite *suite, const struct compared_rail *rail,
			  const struct worse_pair *pair)
{
	auto_text struct text name = { 0 }, message = { 0 };

	text_addf(&name, "%s to %s", pair->from, pair->to);
	describe_pair(&message, pair);
	junit_case(suite,
		   &(struct junit_case){ .group = rail_title(rail->path, rail->variant).text,
					 .name = name.data,
					 .result = pair->confirmed ? JUNIT_FAILURE : JUNIT_SKIPPED,
					 .type = "worse",
					 .message = message.data });
}

void report_mesh_comparison_as_junit(struct text *document,
				     const struct mesh_comparison *comparison)
{
	struct junit_suite suite = { .name = "warmwire compare" };

	junit_property(&suite, "before", comparison->before);
	junit_property(&suite, "after", comparison->after);
	list_for_each(rail, &comparison->rails) {
		list_for_each(host, &rail->hosts)
			add_host_case(&suite, rail, host);
		list_for_each(pair, &rail->pairs)
			add_pair_case(&suite, rail, pair);
	}
	if (!comparison->judged)
		junit_case(&suite, &(struct junit_case){ .group = "comparison",
							 .name = "judged",
							 .message = "No host could be judged." });
	junit_begin(document);
	junit_add_suite(document, &suite);
	junit_end(document);
}
