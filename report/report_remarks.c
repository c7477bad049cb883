/* What a report says under its table: each cause once, with the cells that it touched. */
#include <string.h>

#include "report/report.h"
#include "results/causes.h"
#include "results/old/verdict.h"

/* What one cell has to say. */
struct remark {
	const char *kind;   /* what makes it the same as another cell's; NULL for its text */
	const char *label;  /* before the text */
	const char *remedy; /* after it; may be NULL */
	const char *text;
	bool of_route;
};

/* The cells that say the same. The first speaks for them. */
struct group {
	json_object *first;
	struct text label, text;
	const char *remedy;
	bool of_route, differ;
	size_t cells;
};

struct remarks {
	json_object *settings;
	json_object *index;  /* of each group, by its kind and route */
	json_object *routes; /* how many cells each has */
	size_t cells, count;
	struct group *groups;
};

static void add(struct remarks *remarks, json_object *cell, struct remark remark)
{
	auto_text struct text key = { 0 };
	struct group *group;

	text_addf(&key, "%s\n%s\n%s", remark.of_route ? cell_route(cell).text : "", remark.label,
		  remark.kind ? remark.kind : remark.text);
	if (!json_get(remarks->index, key.data)) {
		json_put_u64(remarks->index, key.data, remarks->count);
		remarks->groups = array_grow(remarks->groups, remarks->count, sizeof(*group));
		group = &remarks->groups[remarks->count++];
		*group = (struct group){ cell, .remedy = remark.remedy,
					 .of_route = remark.of_route };
		text_add(&group->label, remark.label);
		text_add(&group->text, remark.text);
	}
	group = &remarks->groups[json_get_u64(remarks->index, key.data)];
	group->differ |= strcmp(text_string(&group->text), remark.text) != 0;
	group->cells++;
}

static void name_cell(const struct remarks *remarks, json_object *cell, struct text *name)
{
	text_add(name, cell_route(cell).text);
	cell_name_settings(cell, remarks->settings, name);
}

static void add_verdict(struct remarks *remarks, json_object *cell)
{
	enum verdict verdict = verdict_of(cell);
	auto_text struct text label = { 0 }, name = { 0 };
	struct remark remark = { .text = json_get_string(json_get(cell, "comparison"), "summary") };

	text_addf(&label, "%s. ", verdict_names[verdict]);
	text_addf(&name, "%s %s", json_get_string(cell, "path"), json_get_string(cell, "cell"));
	remark.label = label.data;
	if (old_outcome_is_unproven(cell)) {
		remark.kind = "under min_throughput";
		remark.remedy = "The limit is not met; sweep again when the host is quiet.";
	} else if (verdict == VERDICT_TOO_NOISY) {
		remark.kind = "noise";
	} else if (json_get(cell, "reruns") || verdict == VERDICT_REGRESSED ||
		   verdict == VERDICT_IMPROVED) {
		remark.kind = name.data;
	} else if (verdict != VERDICT_NOT_JUDGED || json_length(json_get(cell, "flags")) ||
		   json_get(cell, "error")) {
		return;
	}
	if (*remark.text)
		add(remarks, cell, remark);
}

static void add_cause(struct remarks *remarks, json_object *cell, const char *name,
		      json_object *notes)
{
	const struct cause_facts *cause = cause_find(name);
	auto_text struct text label = { 0 }, text = { 0 };

	text_addf(&label, "%s. ", name);
	join_strings(notes, " ", &text);
	add(remarks, cell,
	    (struct remark){ name, label.data, cause ? cause->remedy : NULL, text_string(&text),
			     !cause || cause->of_route });
}

static void add_text(struct remarks *remarks, json_object *cell, const char *label,
		     const char *text)
{
	if (*text)
		add(remarks, cell,
		    (struct remark){ .label = label, .text = text, .of_route = true });
}

static void add_cell(struct remarks *remarks, json_object *cell)
{
	json_object *notes = json_get(cell, "notes");
	struct route_name route = cell_route(cell);

	remarks->cells++;
	json_put_u64(remarks->routes, route.text, json_get_u64(remarks->routes, route.text) + 1);
	add_verdict(remarks, cell);
	add_text(remarks, cell, "a trial failed: ", json_get_string(cell, "error"));
	json_for_each(json_get(cell, "causes"), cause, its_notes)
		add_cause(remarks, cell, cause, its_notes);
	for (size_t i = 0; i < json_length(notes); i++)
		if (!*note_cause(cell, json_scalar(json_at(notes, i))))
			add_text(remarks, cell, "", json_scalar(json_at(notes, i)));
}

static void name_group(const struct remarks *remarks, const struct group *group, struct text *name)
{
	struct route_name route = cell_route(group->first);
	size_t all = group->of_route ? json_get_u64(remarks->routes, route.text) : remarks->cells;

	if (group->cells == 1) {
		name_cell(remarks, group->first, name);
		return;
	}
	if (group->of_route && group->cells == all && !group->label.length) {
		text_add(name, route.text);
		return;
	}
	/* Those that were skipped are not among them all. */
	if (json_get(group->first, "reason"))
		text_addf(name, "%zu cells", group->cells);
	else
		text_addf(name, "%zu of %zu cells", group->cells, all);
	if (group->of_route)
		text_addf(name, " of %s", route.text);
	if (group->differ || group->cells != all) {
		text_add(name, ", such as ");
		name_cell(remarks, group->first, name);
	}
}

static void print_and_free(struct page *page, struct remarks *remarks)
{
	for (size_t i = 0; i < remarks->count; i++) {
		struct group *group = &remarks->groups[i];
		auto_text struct text name = { 0 };

		name_group(remarks, group, &name);
		page_item(page, "%s: %s%s%s%s", text_string(&name), text_string(&group->label),
			  text_string(&group->text), group->remedy ? " " : "",
			  group->remedy ? group->remedy : "");
		text_free(&group->label);
		text_free(&group->text);
	}
	free(remarks->groups);
}

static struct quantity size_in(json_object *cliff, const char *key)
{
	return units_format(UNIT_BYTES, json_get_u64(cliff, key));
}

static void remark_on_cliff(struct page *page, json_object *cliff)
{
	const char *others = json_get_string(cliff, "cell");
	bool recovers = json_get(cliff, "recovered_size");

	page_item(page, "%s%s%s: a cliff: throughput falls by %.0f%% from size %s to %s%s%s.",
		  json_get_string(cliff, "path"), *others ? " " : "", others,
		  100 * json_get_double(cliff, "drop_ratio"), size_in(cliff, "from_size").text,
		  size_in(cliff, "to_size").text, recovers ? ", and is back at " : "",
		  recovers ? size_in(cliff, "recovered_size").text : "");
}

void report_remarks(struct page *page, json_object *sweep)
{
	json_object *cells = json_get(sweep, "cells"), *skipped = json_get(sweep, "skipped"),
		    *notes = json_get(json_get(sweep, "import"), "notes");
	auto_json json_object *settings = sweep_telling_settings(sweep, true),
			      *index = json_new_object(), *routes = json_new_object();
	struct remarks remarks = { .settings = settings, .index = index, .routes = routes };

	for (size_t i = 0; i < json_length(cells); i++)
		add_cell(&remarks, json_at(cells, i));
	for (size_t i = 0; i < json_length(skipped); i++)
		add_text(&remarks, json_at(skipped, i),
			 "skipped: ", json_get_string(json_at(skipped, i), "reason"));
	print_and_free(page, &remarks);
	for (size_t i = 0; i < json_length(json_get(sweep, "cliffs")); i++)
		remark_on_cliff(page, json_at(json_get(sweep, "cliffs"), i));
	for (size_t i = 0; i < json_length(notes); i++)
		page_item(page, "%s", json_scalar(json_at(notes, i)));
}
