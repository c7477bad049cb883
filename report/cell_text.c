#include "report/cell_text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "plan/request.h"

double cell_measure(json_object *cell, const char *measure, const char *statistic)
{
	return json_get_double(json_get(json_get(cell, "measures"), measure), statistic);
}

const char *cell_main_measure(json_object *cell)
{
	json_object *measures = json_get(cell, "measures");

	if (json_get(measures, "latency_seconds"))
		return "latency_seconds";
	return json_get(measures, "lossfree_bps") ? "lossfree_bps" : "throughput_bps";
}

bool sweep_is_of_other_tools(json_object *sweep)
{
	json_object *cells = json_get(sweep, "cells");

	for (size_t i = 0; i < json_length(cells); i++)
		if (!cell_is_imported(json_at(cells, i)))
			return false;
	return json_length(cells);
}

struct route_name route_name(const char *path, json_object *owner)
{
	const char *peer = json_get_string(owner, "peer");
	struct route_name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", path, *peer ? " to " : "", peer);
	return name;
}

struct spelt cell_setting(json_object *cell, const char *name)
{
	struct route_name route = cell_route(cell);
	const char *given = strcmp(name, "path") != 0
				    ? json_scalar(json_get(json_get(cell, "settings"), name))
				    : route.text;
	const struct setting *setting = setting_find(name);
	struct error ignored;
	struct spelt spelt;
	uint64_t value;

	if (!strcmp(name, "size") && !units_parse(UNIT_BYTES, given, &value, &ignored))
		text_copy(spelt.text, sizeof(spelt.text), units_format(UNIT_BYTES, value).text);
	else if (!strcmp(name, "in_place") && *given)
		text_copy(spelt.text, sizeof(spelt.text),
			  strcmp(given, "true") != 0 ? "no" : "yes");
	else if (setting && !setting_parse(setting, given, &value, &ignored))
		text_copy(spelt.text, sizeof(spelt.text), setting_format(setting, value).text);
	else
		text_copy(spelt.text, sizeof(spelt.text), given);
	return spelt;
}

json_object *sweep_telling_settings(json_object *sweep, bool asked)
{
	json_object *cells = json_get(sweep, "cells"), *telling = json_new_object();
	json_object *request = json_members(asked ? json_get(sweep, "request") : NULL);
	auto_json json_object *first = json_new_object(), *varying = json_new_object();

	for (size_t i = 0; i < json_length(cells); i++) {
		json_object *settings = json_get(json_at(cells, i), "settings");

		/* Of a path's settings, one that is absent is one that does not apply. */
		json_for_each(cell_is_imported(json_at(cells, i)) ? first : NULL, known, its)
			if (its && !json_get(settings, known))
				json_put_bool(varying, known, true);
		json_for_each(settings, name, value) {
			if (i && !json_get(first, name) && cell_is_imported(json_at(cells, i)))
				json_put_bool(varying, name, true);
			if (!json_get(first, name))
				json_put(first, name, json_object_get(value));
			else if (!json_object_equal(json_get(first, name), value))
				json_put_bool(varying, name, true);
		}
	}
	json_for_each(first, key, any)
		if (any && (!strcmp(key, "size") || !strcmp(key, "benchmark") ||
			    json_get(varying, key) || request_member(request, key)))
			json_put_bool(telling, key, true);
	return telling;
}

void cell_name_settings(json_object *cell, json_object *settings, struct text *name)
{
	json_for_each(settings, key, shown) {
		struct spelt value = cell_setting(cell, key);

		if (shown && *value.text)
			text_addf(name, "%s%s=%s", name->length ? " " : "", key, value.text);
	}
}

static const char *symbol_of(const char *measure)
{
	if (!fnmatch("*_bps", measure, 0))
		return "bit/s";
	return fnmatch("*_seconds", measure, 0) != 0 ? "" : "s";
}

/* The deviation is given in the mean's unit, and to its last digit. */
struct spelt cell_mean(json_object *cell, const char *measure)
{
	double mean = cell_measure(cell, measure, "mean"),
	       deviation = cell_measure(cell, measure, "std");
	struct quantity whole = units_approximate(mean, symbol_of(measure));
	const char *point = strchr(whole.text, '.');
	struct spelt spelt = { "" };
	char *unit;
	double shown = strtod(whole.text, &unit);

	if (isnan(mean))
		return spelt;
	if (!fnmatch("*_ratio", measure, 0) && isnan(deviation))
		snprintf(spelt.text, sizeof(spelt.text), "%.3g%%", 100 * mean);
	else if (!fnmatch("*_ratio", measure, 0))
		snprintf(spelt.text, sizeof(spelt.text), "%.3g ± %.2g%%", 100 * mean,
			 100 * deviation);
	else if (isnan(deviation) || mean <= 0)
		text_copy(spelt.text, sizeof(spelt.text), whole.text);
	else
		snprintf(spelt.text, sizeof(spelt.text), "%.*s ± %.*f%s", (int)(unit - whole.text),
			 whole.text, point ? (int)(unit - point - 1) : 0, deviation * shown / mean,
			 unit);
	return spelt;
}

void join_strings(json_object *array, const char *separator, struct text *text)
{
	for (size_t i = 0; i < json_length(array); i++)
		text_addf(text, "%s%s", i ? separator : "", json_scalar(json_at(array, i)));
}

void table_setting_columns(struct table *table, json_object *settings)
{
	json_for_each(settings, name, shown) {
		auto_text struct text heading = { 0 };

		text_addf(&heading, ">%s", name);
		for (char *letter = heading.data; *letter; letter++)
			*letter = (char)toupper((uint8_t)*letter);
		if (shown)
			table_column(table, heading.data);
	}
}

void table_settings(struct table *table, json_object *cell, json_object *settings)
{
	json_for_each(settings, name, shown)
		if (shown)
			table_cell(table, "%s", cell_setting(cell, name).text);
}

void table_status(struct table *table, json_object *cell)
{
	auto_text struct text flags = { 0 };

	join_strings(json_get(cell, "flags"), ", ", &flags);
	table_cell(table, "%s%s%s", json_get_string(cell, "status"), flags.length ? ": " : "",
		   text_string(&flags));
}

/* Loss is mostly compared with none, so its change as a ratio would say nothing. */
static void table_regression(struct table *table, json_object *cell, const struct measure *measure)
{
	json_object *finding = old_outcome_finding(cell, measure);
	double change = json_get_double(finding, "change_ratio");

	if (json_get_bool(finding, "under_minimum"))
		table_cell(table, "regressed (under min_throughput)");
	else if (measure == &measure_table[MEASURE_LOSS])
		table_cell(table, "regressed to %.3g%% (%s)",
			   100 * json_get_double(finding, "value"), measure->word);
	else if (isnan(change))
		table_cell(table, "regressed (%s)", measure->word);
	else
		table_cell(table, "regressed %+.1f%% (%s)", 100 * change, measure->word);
}

void table_verdict(struct table *table, json_object *cell)
{
	json_object *findings = json_get(json_get(cell, "comparison"), "measures");
	double change =
		json_get_double(json_get(findings, cell_main_measure(cell)), "change_ratio");

	if (old_outcome_regressed_measure(cell))
		table_regression(table, cell, old_outcome_regressed_measure(cell));
	else if (old_outcome_is_unproven(cell))
		table_cell(table, "not_judged (under min_throughput)");
	else if (isnan(change))
		table_cell(table, "%s", json_get_string(cell, "verdict"));
	else
		table_cell(table, "%s %+.1f%%", json_get_string(cell, "verdict"), 100 * change);
}

void sweep_count_verdicts(json_object *sweep, struct text *text)
{
	json_for_each(json_get(sweep, "verdicts"), verdict, count)
		text_addf(text, "%s%s %s", text->length ? ", " : "", json_scalar(count), verdict);
}
