#include "report/cell_text.h"

#include <stdarg.h>
#include <stdio.h>

static printf_like(1, 2) struct spelt spell(const char *format, ...)
{
	struct spelt spelt;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(spelt.text, sizeof(spelt.text), format, arguments);
	va_end(arguments);
	return spelt;
}

struct spelt route_name(const struct identity *identity)
{
	const char *path = or_empty(identity->key.path),
		   *direction = identity_setting(identity, "direction");
	bool inbound = string_equal(direction, "in") || string_equal(direction, "both-in");

	if (!*or_empty(identity->peer))
		return spell("%s", path);
	return spell("%s %s %s", path, inbound ? "from" : "to", identity->peer);
}

struct spelt setting_text(const struct cell_setting *setting)
{
	const struct setting *known = setting_find(setting->name);
	const char *given = setting->value;
	struct error ignored;
	uint64_t value;

	if (!strcmp(setting->name, "size") && !units_parse(UNIT_BYTES, given, &value, &ignored))
		return spell("%s", units_format(UNIT_BYTES, value).text);
	if (!strcmp(setting->name, "in_place") && *given)
		return spell("%s", strcmp(given, "true") != 0 ? "no" : "yes");
	if (known && !setting_parse(known, given, &value, &ignored))
		return spell("%s", setting_format(known, value).text);
	return spell("%.95s", given);
}

/* The deviation is given in the mean's unit, and to its last digit. */
struct spelt cell_mean(const struct cell *cell, const struct measure *measure)
{
	const struct cell_measure *its = cell_statistics(cell, measure_id(measure));
	struct quantity whole = units_approximate(its->mean, measure->symbol);
	const char *point = strchr(whole.text, '.');
	char *unit;
	double shown = strtod(whole.text, &unit);

	if (isnan(its->mean))
		return (struct spelt){ "" };
	if (*measure->symbol == '%')
		return isnan(its->std) ? spell("%.3g%%", 100 * its->mean)
				       : spell("%.3g ± %.2g%%", 100 * its->mean, 100 * its->std);
	if (isnan(its->std) || its->mean <= 0)
		return spell("%s", whole.text);
	return spell("%.*s ± %.*f%s", (int)(unit - whole.text), whole.text,
		     point ? (int)(unit - point - 1) : 0, its->std * shown / its->mean, unit);
}

struct spelt cell_status(const struct cell *cell)
{
	auto_text struct text flags = { 0 };

	flags_describe(cell->flags, &flags);
	return spell("%s%s%s", status_names[cell->status], cell->flags ? ": " : "",
		     text_string(&flags));
}

/* "under min_throughput", "loss 1.09%, over max_loss" */
static struct spelt limit_text(const struct outcome *outcome, const struct measure_finding *finding)
{
	enum limit_id id = outcome_limit_passed(outcome, finding);
	const struct measure *measure;

	if (id == LIMIT_COUNT || finding->measure == MEASURE_NONE)
		return spell("beyond a limit");
	measure = &measure_table[finding->measure];
	if (measure->leads)
		return spell("%s %s", limit_side(id), limit_names[id]);
	return spell("%s %s, %s %s", or_empty(measure->word),
		     measure_text(measure, finding->value).text, limit_side(id), limit_names[id]);
}

static struct spelt unproven_text(const struct outcome *outcome)
{
	const struct measure_finding *finding = outcome_unproven_finding(outcome);

	if (finding)
		return spell("not_judged (%s)", limit_text(outcome, finding).text);
	return spell("not_judged (no figure for %s)",
		     limit_names[outcome_limit(outcome, LIMIT_UNMEASURED)->id]);
}

/* Loss is mostly compared with none, so its change as a ratio would say nothing. */
static struct spelt regression_text(const struct outcome *outcome, const struct measure *measure)
{
	const struct measure_finding *finding = outcome_finding(outcome, measure);

	if (finding_is_beyond_limit(finding))
		return spell("regressed (%s)", limit_text(outcome, finding).text);
	if (finding->measure == MEASURE_LOSS)
		return spell("regressed to %.3g%% (%s)", 100 * finding->value, measure->word);
	if (isnan(finding->change_ratio))
		return spell("regressed (%s)", measure->word);
	return spell("regressed %+.1f%% (%s)", 100 * finding->change_ratio, measure->word);
}

struct spelt cell_verdict(const struct cell *cell)
{
	const struct outcome *outcome = &cell->outcome;
	const struct measure *regressed = outcome_regressed_measure(outcome);
	double change = outcome_finding(outcome, cell_leading_measure(cell))->change_ratio;

	if (regressed)
		return regression_text(outcome, regressed);
	if (outcome_is_unproven(outcome))
		return unproven_text(outcome);
	if (isnan(change))
		return spell("%s", verdict_names[outcome->verdict]);
	return spell("%s %+.1f%%", verdict_names[outcome->verdict], 100 * change);
}

struct spelt verdict_counts(const struct sweep_heading *heading)
{
	auto_text struct text text = { 0 };

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (heading->verdicts[verdict])
			text_addf(&text, "%s%ju %s", text.length ? ", " : "",
				  (uintmax_t)heading->verdicts[verdict], verdict_names[verdict]);
	return spell("%s", text_string(&text));
}
