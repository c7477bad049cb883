/* A mesh's checks, faults and outcome in words. */
#include <stdio.h>

#include "report/csv.h"
#include "report/mesh.h"
#include "results/mesh_grade.h"

#define MOST_LISTED 20

static const char *const titles[CHECK_COUNT] = {
	[CHECK_DELIVERY] = "delivery",
	[CHECK_RATE] = "throughput",
	[CHECK_LOSS] = "loss",
	[CHECK_RTT] = "round trip",
	[CHECK_FULL_FRAMES] = "full-size frames",
	[CHECK_LINK_ERRORS] = "link errors",
	[CHECK_MTU] = "MTU",
	[CHECK_SPEED] = "link speed",
};

static const char *const doubts[DOUBT_COUNT] = {
	[DOUBT_NONE] = "",
	[DOUBT_NO_FIGURE] = "No trial gave a figure.",
	[DOUBT_NO_LIMIT] = "There is nothing to hold it against: give a limit, or more peers.",
	[DOUBT_FEW_PACKETS] = "Too few packets were sent to tell: raise --duration or --rate.",
	[DOUBT_DISTURBED] =
		"The hosts were busy, which may explain it: try again when they are idle.",
	[DOUBT_FEW_PEERS] = "It takes two peers that are sound to tell the host from them and from "
			    "the fabric.",
	[DOUBT_SOME_FLOWS] = "Not all flows are hurt alike, so the fabric may be at fault: raise "
			     "--duration, or name a --peer on the same switch.",
	[DOUBT_UNCONFIRMED] = "Retests did not settle it: raise --duration.",
	[DOUBT_INTERMITTENT] = "A fault came and went, which no peer explains: look at the cable "
			       "and its ports, and try again with a longer --duration.",
	[DOUBT_OTHER_SETTINGS] = "Give the hosts one config file, or give the settings as options.",
	[DOUBT_WRONG_BYTES] = "Messages had wrong bytes, which no peer explains: try again with a "
			      "longer --duration, and with other peers.",
};

/* The daemons' own words may name processes or users. */
#define DECLINED                                                                                   \
	"It may lack the device, its config file the path, or the others' may lack it in hosts "   \
	"and guests. Standard error has any refusal."

const char *mesh_outcome_text(enum mesh_outcome outcome)
{
	static const char *const texts[MESH_OUTCOMES] = { [MESH_NOT_JUDGED] = "COULD NOT JUDGE",
							  [MESH_FAIL] = "FAIL",
							  [MESH_PASS] = "PASS",
							  [MESH_NOT_COUNTED] = "not measured" };

	return texts[outcome];
}

struct spelt mesh_heading_text(const struct mesh_heading *heading)
{
	struct spelt spelt;

	snprintf(spelt.text, sizeof(spelt.text), "%s%s%.128s: %s", mesh_kind_names[heading->kind],
		 heading->host ? " " : "", or_empty(heading->host),
		 mesh_outcome_text(heading->outcome));
	return spelt;
}

struct spelt rail_title(const char *path, const char *variant)
{
	struct spelt title;

	snprintf(title.text, sizeof(title.text), "%.64s%s%.180s%s", or_empty(path),
		 variant ? " (" : "", or_empty(variant), variant ? ")" : "");
	return title;
}

const char *check_title(const struct host_check *check)
{
	return check->measure == MEASURE_RETRANSMITS ? "retransmits" : titles[check->check];
}

const char *check_direction(const struct host_check *check)
{
	if (check->role == ROLE_COUNT)
		return "";
	return check->role == ROLE_TX ? "outbound" : "inbound";
}

bool check_had_no_trial(const struct host_check *check)
{
	return check->check == CHECK_DELIVERY && !check->peers;
}

struct quantity check_figure(enum check_id id, double value)
{
	struct quantity figure = { "" };

	if (isnan(value))
		return figure;
	if (id == CHECK_RATE || id == CHECK_SPEED)
		return measure_text(&measure_table[MEASURE_THROUGHPUT], value);
	if (id == CHECK_LOSS || id == CHECK_RTT)
		return measure_text(&measure_table[id == CHECK_LOSS ? MEASURE_LOSS : MEASURE_RTT],
				    value);
	snprintf(figure.text, sizeof(figure.text), "%.15g%s", value,
		 id == CHECK_LINK_ERRORS ? "" : " B");
	return figure;
}

struct spelt check_basis(const struct host_check *check)
{
	static const char *const words[BOUND_BASES + 1] = { [BOUND_GIVEN] = "given",
							    [BOUND_PEERS] = "",
							    [BOUND_ASKED] = "the rate asked for",
							    [BOUND_LINE_RATE] = "the line rate",
							    [BOUND_DEFAULT] = "default",
							    [BOUND_BASES] = "" };
	const char *word = words[check->bound.basis];
	struct spelt basis;

	if (isnan(check->bound.reference))
		snprintf(basis.text, sizeof(basis.text), "%s", word);
	else
		snprintf(basis.text, sizeof(basis.text), "%s%speers have %s", word,
			 *word ? "; " : "",
			 check_figure(check->check, check->bound.reference).text);
	return basis;
}

/* "1.02% (153 of 15000 packets); the limit is 0.1%" */
static void add_figure(struct text *text, enum check_id id, double value, double limit,
		       struct losses losses)
{
	text_add(text, check_figure(id, value).text);
	if (losses.packets > 0)
		text_addf(text, " (%.0f of %.0f packets)", losses.lost, losses.packets);
	if (!isnan(limit))
		text_addf(text, "; the limit is %s", check_figure(id, limit).text);
}

static void add_delivery(struct text *text, enum check_id id, bool bad, double limit)
{
	if (id == CHECK_DELIVERY)
		text_add(text,
			 bad ? "traffic does not get through intact" : "traffic gets through");
	else
		text_addf(text, "frames of %s, the peers' MTU, %s", check_figure(id, limit).text,
			  bad ? "do not get through" : "get through");
}

static void describe_check(struct host_check *check)
{
	bool figureless = check->check == CHECK_DELIVERY || check->check == CHECK_FULL_FRAMES;
	auto_text struct text text = { 0 };

	text_addf(&text, "On %s%s%s%s%s: ", rail_title(check->path, check->variant).text,
		  check->device ? ", device " : "", or_empty(check->device),
		  check->role == ROLE_COUNT ? "" : ", ", check_direction(check));
	if (check_had_no_trial(check)) {
		text_add(&text, "no trial was run");
	} else if (check->doubt == DOUBT_INTERMITTENT && figureless) {
		text_add(&text, "in some trials traffic did not get through");
	} else if (figureless && check->peers) {
		add_delivery(&text, check->check, check->outcome != MESH_PASS && check->peers_bad,
			     check->bound.limit);
	} else if (isnan(check->value)) {
		text_addf(&text, "%s not measured", check_title(check));
	} else {
		text_addf(&text, "%s ", check_title(check));
		add_figure(&text, check->check, check->value, check->bound.limit, check->losses);
	}
	text_add(&text, ".");
	if (check->peers_bad)
		text_addf(&text, " It is bad with %u of %u %s.", check->peers_bad, check->peers,
			  check->peers > 1 ? "peers" : "peer");
	if (check->peers_recovered)
		text_addf(&text, " With %u of %u it was bad in some trials, and sound in others.",
			  check->peers_recovered, check->peers);
	if (check->settings)
		text_addf(&text, " It was measured with '%s', and its limit is of hosts with '%s'.",
			  check->settings, check->usual_settings);
	if (check->doubt)
		text_addf(&text, " %s",
			  check_had_no_trial(check) ? DECLINED : doubts[check->doubt]);
	if (check->doubt == DOUBT_FEW_PACKETS &&
	    check->losses.packets < packets_to_show(check->bound.limit))
		text_addf(&text, " That limit takes at least %.0f.",
			  packets_to_show(check->bound.limit));
	string_set(&check->summary, text.data);
}

static const struct host_check *first_with(const struct host_checks *checks,
					   enum mesh_outcome outcome)
{
	list_for_each(check, checks)
		if (check->outcome == outcome)
			return check;
	return NULL;
}

/* "both ways on 2 rails" */
static void add_scope(const struct mesh_result *result, struct text *text)
{
	bool has[ROLE_COUNT + 1] = { 0 };
	size_t paths = 0;

	list_for_each(check, &result->checks)
		has[check->role] = true;
	list_for_each(rail, &result->rails)
		paths += rail->leads;
	if (has[ROLE_TX] && has[ROLE_RX])
		text_add(text, result->duplex ? "both ways at once" : "both ways");
	else
		text_addf(text, "%s, the only way measured,",
			  has[ROLE_TX] ? "outbound" : "inbound");
	text_addf(text, " on %zu %s", paths, paths > 1 ? "rails" : "rail");
	if (paths < result->rails.count)
		text_addf(text, ", in %zu combinations of rail and settings", result->rails.count);
}

static void summarise_accept(const struct mesh_result *result, struct text *text)
{
	const struct host_check *reason = first_with(&result->checks, result->heading.outcome);
	const struct absent_host *absent = result->absent.item;

	text_addf(text, "%s. ", result->heading.host);
	if (result->heading.outcome == MESH_PASS) {
		text_add(text, "It is within its limits ");
		add_scope(result, text);
		text_add(text, ".");
	} else if (reason && result->pairs.count) {
		text_add(text, reason->summary);
	} else if (result->absent.count) {
		text_addf(text, "%s takes no part: %s.", absent->host, or_empty(absent->error));
	} else {
		text_add(text, "Its daemon or its peers' declined to measure it.");
	}
}

static void add_count(struct text *text, const char *what, size_t count)
{
	if (count)
		text_addf(text, " %s: %zu.", what, count);
}

static void summarise_pairs(const struct mesh_result *result, struct text *text)
{
	text_addf(text, "%zu pairs were measured.", result->pairs.count);
	add_count(text, "Faults of hosts", result->faults.count);
	add_count(text, "Bad pairs that no host explains", result->unexplained.count);
	add_count(text, "Not judged", result->doubtful.count + result->checks.count);
	add_count(text, "Hosts that took no part", result->absent.count);
	add_count(text, "Pairs that were declined", result->omitted.count);
}

size_t mesh_count_recovered(const struct mesh_result *result)
{
	size_t count = 0;

	list_for_each(pair, &result->pairs)
		count += pair_has_recovered(pair);
	return count;
}

void mesh_describe(struct mesh_result *result)
{
	auto_text struct text summary = { 0 };

	list_for_each(check, &result->checks)
		describe_check(check);
	list_for_each(fault, &result->faults)
		list_for_each(check, &fault->checks)
			describe_check(check);
	text_addf(&summary, "%s: ", mesh_outcome_text(result->heading.outcome));
	if (result->heading.kind == MESH_ACCEPT)
		summarise_accept(result, &summary);
	else
		summarise_pairs(result, &summary);
	add_count(&summary, "Pairs that were bad, and recovered", mesh_count_recovered(result));
	string_set(&result->summary, summary.data);
}

static void add_rates(const struct faulty_host *fault, struct text *text)
{
	bool sends = !isnan(fault->sends_bps), receives = !isnan(fault->receives_bps);

	if (!sends && !receives)
		return;
	text_addf(text, " On %s it", rail_title(fault->path, fault->variant).text);
	if (sends)
		text_addf(text, " sends %s%s", check_figure(CHECK_RATE, fault->sends_bps).text,
			  receives ? " and" : "");
	if (receives)
		text_addf(text, " receives %s", check_figure(CHECK_RATE, fault->receives_bps).text);
	if (!isnan(fault->reference_bps))
		text_addf(text, ", where others reach %s",
			  check_figure(CHECK_RATE, fault->reference_bps).text);
	text_add(text, ".");
}

void fault_describe(const struct faulty_host *fault, struct text *text)
{
	text_addf(text, "At fault: %s%s%s.", or_empty(fault->host),
		  fault->device ? ", device " : "", or_empty(fault->device));
	add_rates(fault, text);
	list_for_each(check, &fault->checks)
		if (check->check != CHECK_RATE)
			text_addf(text, " %s", or_empty(check->summary));
	for (size_t i = 0; i < fault->flags.count; i++)
		text_addf(text, "%s%s%s", i ? ", " : " Flags: ", fault->flags.name[i],
			  i + 1 < fault->flags.count ? "" : ".");
	if (fault->error)
		text_addf(text, " A trial failed: %s", fault->error);
}

static void add_finding(struct text *text, const struct mesh_pair *pair,
			const struct pair_grade *finding)
{
	bool resent =
		finding->check == CHECK_LOSS && mesh_is_reliable(pair->cell.identity.key.transport);

	if (finding->check == CHECK_DELIVERY && finding->grade == GRADE_DOUBTFUL) {
		text_add(text, "its trial is invalid");
	} else if (finding->check == CHECK_DELIVERY || finding->check == CHECK_FULL_FRAMES) {
		add_delivery(text, finding->check, true, finding->limit);
	} else {
		text_addf(text, "%s ", resent ? "retransmits" : titles[finding->check]);
		add_figure(text, finding->check, finding->value, finding->limit, finding->losses);
	}
	if (finding->flows)
		text_addf(text, ", and %u of %u flows are hurt", finding->flows_hurt,
			  finding->flows);
	else if (finding->extent == EXTENT_SOME)
		text_add(text, ", on some flows");
	if (finding->other_settings)
		text_add(text, ", but it was measured with other settings than most");
}

static const char *blame_words(const struct mesh_pair *pair)
{
	bool fabric = false, bad = !pair->verdict, explained = pair->verdict;

	for (size_t i = 0; pair->verdict && i < pair->verdict->findings.count; i++) {
		const struct pair_grade *finding = &pair->verdict->findings.item[i];

		explained &= finding->blame == PAIR_BLAME_HOST;
		fabric |= finding->blame == PAIR_BLAME_FABRIC && finding_stands(finding);
		bad |= finding->blame != PAIR_BLAME_HOST && finding_stands(finding);
	}
	if (explained && pair->verdict->findings.count)
		return "A host's fault explains";
	if (fabric)
		return "The fabric, and no host, explains";
	return bad || explained ? "No one host explains" : "Could not judge";
}

void pair_describe(const struct mesh_pair *pair, struct text *text)
{
	const struct cell *cell = &pair->cell;
	size_t count = pair->verdict ? pair->verdict->findings.count : 0;

	text_addf(text, "%s %s from %s to %s: ", blame_words(pair), pair_rail_title(pair).text,
		  or_empty(pair->from), or_empty(pair->to));
	for (size_t i = 0; i < count; i++) {
		text_add(text, i ? "; " : "");
		add_finding(text, pair, &pair->verdict->findings.item[i]);
	}
	if (!count)
		text_add(text, isnan(pair->throughput_bps)
				       ? status_names[cell->status]
				       : check_figure(CHECK_RATE, pair->throughput_bps).text);
	text_add(text, cell->flags ? ". Flags: " : "");
	flags_describe(cell->flags, text);
	text_addf(text, ".%s%s", cell->error ? " A trial failed: " : "", or_empty(cell->error));
}

void pair_describe_recovery(const struct mesh_pair *pair, struct text *text)
{
	text_addf(text, "Recovered: %s from %s to %s. In one trial: ", pair_rail_title(pair).text,
		  or_empty(pair->from), or_empty(pair->to));
	list_for_each(finding, &pair->verdict->recovered) {
		text_add(text, finding > pair->verdict->recovered.item ? "; " : "");
		add_finding(text, pair, finding);
	}
	text_add(text, ".");
}

static void report_rest(struct page *page, size_t count)
{
	if (count > MOST_LISTED)
		page_line(page, "--json lists %zu more.", count - MOST_LISTED);
}

/* Each cause is told once for all the pairs. A plain report has the flags' names and no more. */
static void report_bad_pairs(struct page *page, const struct mesh_pairs *pairs, bool with_notes)
{
	uint64_t told = 0;

	for (size_t i = 0; i < MIN(pairs->count, MOST_LISTED); i++) {
		auto_text struct text line = { 0 };

		pair_describe(&pairs->item[i], &line);
		page_line(page, "%s", line.data);
		list_for_each(note, &pairs->item[i].cell.notes) {
			if (with_notes && !(told >> note->cause & 1))
				page_item(page, "%s", note->text);
			told |= UINT64_C(1) << note->cause;
		}
	}
	report_rest(page, pairs->count);
}

static void report_recovered(struct page *page, const struct mesh_pairs *pairs)
{
	size_t count = 0;

	list_for_each(pair, pairs) {
		auto_text struct text line = { 0 };

		if (!pair_has_recovered(pair) || count++ >= MOST_LISTED)
			continue;
		pair_describe_recovery(pair, &line);
		page_line(page, "%s", line.data);
	}
	report_rest(page, count);
}

void report_mesh_findings(struct page *page, const struct mesh_result *result)
{
	bool with_notes = result->heading.kind == MESH_PAIRS;

	list_for_each(absent, &result->absent)
		page_line(page, "Not measured: %s: %s", or_empty(absent->host),
			  or_empty(absent->error));
	for (size_t i = 0; i < MIN(result->omitted.count, MOST_LISTED); i++) {
		const struct omitted_pair *pair = &result->omitted.item[i];

		page_line(page, "Not measured: from %s%s%s: %s", or_empty(pair->from),
			  pair->to ? " to " : "", or_empty(pair->to), or_empty(pair->error));
	}
	report_rest(page, result->omitted.count);
	list_for_each(skipped, &result->skipped)
		page_line(page, "Skipped: %s: %s", rail_title(skipped->path, skipped->variant).text,
			  or_empty(skipped->reason));
	list_for_each(fault, &result->faults) {
		auto_text struct text line = { 0 };

		if (string_equal(fault->host, result->heading.host))
			continue;
		fault_describe(fault, &line);
		page_line(page, "%s", line.data);
		for (size_t i = 0; with_notes && i < fault->notes.count; i++)
			page_item(page, "%s", fault->notes.name[i]);
	}
	report_bad_pairs(page, &result->unexplained, with_notes);
	report_bad_pairs(page, &result->doubtful, with_notes);
	report_recovered(page, &result->pairs);
}

void report_mesh_identity(struct page *page, const struct mesh_result *result)
{
	if (result->name)
		page_line(page, "Name: %s", result->name);
	list_for_each(label, &result->labels)
		page_line(page, "Label %s: %s", label->name, label->value);
	if (result->id)
		page_line(page, "It is kept as %s%s%s.", result->id, result->kept_at ? " at " : "",
			  or_empty(result->kept_at));
}

void report_mesh(struct page *page, const struct mesh_result *result)
{
	if (result->heading.kind == MESH_ACCEPT)
		report_accept(page, result);
	else
		report_pairs(page, result);
}

/* In CSV a pair is a cell, of its sender's host. */
static void write_pairs(struct text *text, const struct mesh_result *result)
{
	const struct sweep whole = { .heading = { .id = result->id,
						  .name = result->name,
						  .labels = result->labels,
						  .started = result->started } };

	list_for_each(pair, &result->pairs) {
		struct cell cell = pair->cell;

		cell.host = pair->from;
		cell.outcome.verdict = VERDICT_NOT_JUDGED;
		csv_row(text, &whole, &cell);
	}
}

void report_mesh_as(struct page *page, const struct mesh_result *result, enum format format,
		    bool first, bool last)
{
	page->markdown = format == FORMAT_MARKDOWN;
	if (format == FORMAT_CSV) {
		if (first)
			csv_heading(&page->text);
		write_pairs(&page->text, result);
	} else if (format == FORMAT_JUNIT) {
		if (first)
			junit_begin(&page->text);
		report_mesh_junit(&page->text, result);
		if (last)
			junit_end(&page->text);
	} else {
		text_add(&page->text, first ? "" : "\n");
		report_mesh(page, result);
	}
}
