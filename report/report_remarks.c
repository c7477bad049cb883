/* What a report says under its table: each cause once, with the cells that it touched. */
#include "report/report.h"

/* Counts a cell in the group of that @kind, which begins as @remark if it is new. */
static void add(struct report *report, const struct identity *identity, const char *kind,
		struct remark_group remark)
{
	auto_text struct text key = { 0 };
	struct remark_group *group;

	if (!remark.text)
		return;
	text_addf(&key, "%s\n%s\n%s", remark.of_route ? route_name(identity).text : "",
		  remark.label, kind ? kind : remark.text);
	group = list_provide(&report->remarks, &report->remark_keys, key.data);
	if (!group->cells) {
		*group = remark;
		group->first = remark.skipped ? remark.first : report->rows.count;
		group->label = name_index_keep(&report->strings, remark.label);
		group->text = name_index_keep(&report->strings, remark.text);
	}
	group->differ |= strcmp(group->text, remark.text) != 0;
	group->cells++;
}

static void add_verdict(struct report *report, const struct cell *cell)
{
	enum verdict verdict = cell->outcome.verdict;
	struct remark_group remark = { .text = cell->outcome.comparison.summary };
	auto_text struct text label = { 0 }, kind = { 0 };

	if (outcome_unproven_finding(&cell->outcome)) {
		text_addf(&kind, "beyond %d", outcome_unproven_finding(&cell->outcome)->measure);
		remark.remedy = "The limit is not met; sweep again when the host is quiet.";
	} else if (outcome_is_unproven(&cell->outcome)) {
		text_addf(&kind, "without %d", outcome_limit(&cell->outcome, LIMIT_UNMEASURED)->id);
		remark.remedy = "Leave that limit out for these cells, or measure what it needs.";
	} else if (verdict == VERDICT_TOO_NOISY) {
		text_add(&kind, "noise");
	} else if (cell->reruns.count || verdict == VERDICT_REGRESSED ||
		   verdict == VERDICT_IMPROVED) {
		text_addf(&kind, "%s %s", cell->identity.key.path, cell->identity.key.name);
	} else if (outcome_limit(&cell->outcome, LIMIT_INAPPLICABLE)) {
		text_addf(&kind, "needless %d",
			  outcome_limit(&cell->outcome, LIMIT_INAPPLICABLE)->id);
	} else if (verdict != VERDICT_NOT_JUDGED || cell->flags || cell->error) {
		return;
	}
	text_addf(&label, "%s. ", verdict_names[verdict]);
	remark.label = label.data;
	add(report, &cell->identity, kind.data, remark);
}

/* All the notes of one cause make one remark, at the place of the first. */
static void add_cause(struct report *report, const struct cell *cell, const struct note *first)
{
	const struct cause_facts *cause = &cause_table[first->cause];
	auto_text struct text label = { 0 }, text = { 0 };

	list_for_each(note, &cell->notes) {
		if (note->cause != first->cause)
			continue;
		if (note < first)
			return;
		text_addf(&text, "%s%s", note > first ? " " : "", note->text);
	}
	text_addf(&label, "%s. ", cause_name(first->cause));
	add(report, &cell->identity, "",
	    (struct remark_group){ .label = label.data,
				   .text = text.data,
				   .remedy = cause->remedy,
				   .of_route = cause->of_route });
}

static struct remark_group of_route(const char *label, const char *text)
{
	return (struct remark_group){ .label = label, .text = text, .of_route = true };
}

void report_add_remarks(struct report *report, const struct cell *cell)
{
	add_verdict(report, cell);
	add(report, &cell->identity, NULL, of_route("a trial failed: ", cell->error));
	list_for_each(note, &cell->notes)
		if (note->cause != CAUSE_COUNT)
			add_cause(report, cell, note);
	list_for_each(note, &cell->notes)
		if (note->cause == CAUSE_COUNT && *note->text)
			add(report, &cell->identity, NULL, of_route("", note->text));
}

static void name_cell(const struct report *report, const struct cell_label *cell, struct text *name)
{
	text_add(name, cell->route);
	list_for_each(setting, &report->settings)
		if (setting->telling || setting->asked)
			label_add_term(cell, setting->name, name);
}

static void name_group(struct report *report, const struct remark_group *group,
		       const struct cell_label *first, struct text *name)
{
	size_t all = group->of_route
			     ? *list_provide(&report->route_cells, &report->routes, first->route)
			     : report->rows.count;

	if (group->cells == 1) {
		name_cell(report, first, name);
		return;
	}
	if (group->of_route && group->cells == all && !*group->label) {
		text_add(name, first->route);
		return;
	}
	/* Those that were skipped are not among them all. */
	if (group->skipped)
		text_addf(name, "%zu cells", group->cells);
	else
		text_addf(name, "%zu of %zu cells", group->cells, all);
	if (group->of_route)
		text_addf(name, " of %s", first->route);
	if (group->differ || group->cells != all) {
		text_add(name, ", such as ");
		name_cell(report, first, name);
	}
}

static void write_group(struct page *page, struct report *report, const struct remark_group *group)
{
	struct cell_label first =
		group->skipped
			? report_label(report,
				       &report->sweep->details.skipped.item[group->first].identity)
			: report->rows.item[group->first].label;
	auto_text struct text name = { 0 };

	name_group(report, group, &first, &name);
	page_item(page, "%s: %s%s%s%s", text_string(&name), group->label, group->text,
		  group->remedy ? " " : "", or_empty(group->remedy));
	if (group->skipped)
		free(first.settings.item);
}

static void write_cliff(struct page *page, const struct cliff *cliff)
{
	page_item(page, "%s%s%s: a cliff: throughput falls by %.0f%% from size %s to %s%s%s.",
		  or_empty(cliff->path), cliff->cell ? " " : "", or_empty(cliff->cell),
		  100 * cliff->drop_ratio, units_format(UNIT_BYTES, cliff->from_size).text,
		  units_format(UNIT_BYTES, cliff->to_size).text,
		  cliff->recovered_size ? ", and is back at " : "",
		  cliff->recovered_size ? units_format(UNIT_BYTES, cliff->recovered_size).text
					: "");
}

void report_remarks(struct page *page, struct report *report)
{
	const struct sweep_details *details = &report->sweep->details;
	const struct import_origin *import = report->sweep->heading.import;

	list_for_each(skipped, &details->skipped) {
		struct remark_group remark = of_route("skipped: ", skipped->reason);

		remark.skipped = true;
		remark.first = (size_t)(skipped - details->skipped.item);
		add(report, &skipped->identity, NULL, remark);
	}
	list_for_each(group, &report->remarks)
		write_group(page, report, group);
	list_for_each(cliff, &details->cliffs)
		write_cliff(page, cliff);
	for (size_t i = 0; import && i < import->notes.count; i++)
		page_item(page, "%s", import->notes.name[i]);
}
