#include "report/csv.h"

#include "import/row.h"

/* The columns of a release keep their places. Later settings and measures end the row. */
#define INNER_SETTINGS 19
#define INNER_TRAITS (TRAIT_NODES + 1)

/* The one list of columns writes either their names or their values. */
struct line {
	struct text *text;
	bool heading, begun;
};

/* A spreadsheet runs what begins like a formula, unless an apostrophe comes first. */
static void add_string(struct text *text, const char *string)
{
	char first = string[strspn(string, " ")];
	bool quoted = strpbrk(string, ",;\"\r\n\t");

	text_add(text, quoted ? "\"" : "");
	text_add(text, first && strchr("=+-@\t\r\n", first) ? "'" : "");
	for (; *string; string++) {
		text_add(text, *string == '"' ? "\"" : "");
		text_add_bytes(text, string, 1);
	}
	text_add(text, quoted ? "\"" : "");
}

static void put_text(struct line *line, const char *name, const char *value)
{
	text_add(line->text, line->begun ? "," : "");
	add_string(line->text, line->heading ? name : or_empty(value));
	line->begun = true;
}

/* A minus sign is no formula here. */
static void put_digits(struct line *line, const char *name, const char *digits)
{
	put_text(line, name, "");
	text_add(line->text, line->heading ? "" : digits);
}

static void put_number(struct line *line, const char *name, double value)
{
	auto_json json_object *number = json_new_double(value);

	put_digits(line, name, json_scalar(number));
}

static void put_setting(struct line *line, const struct cell *cell, const char *name)
{
	list_for_each(setting, &cell->identity.settings) {
		if (!strcmp(setting->name, name)) {
			(setting->is_word ? put_text : put_digits)(line, name, setting->value);
			return;
		}
	}
	put_text(line, name, "");
}

static void put_settings(struct line *line, const struct cell *cell, bool inner)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if ((i < INNER_SETTINGS) == inner)
			put_setting(line, cell, setting_table[i].name);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if ((trait < INNER_TRAITS) == inner && !setting_find(trait_name(trait)))
			put_setting(line, cell, trait_name(trait));
}

static void put_measures(struct line *line, const struct cell *cell, bool inner)
{
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if ((id <= LAST_INNER_CSV_MEASURE) == inner)
			put_number(line, measure_names[id], cell_statistics(cell, id)->value);
}

static void put_identity(struct line *line, const struct sweep *sweep, const struct cell *cell)
{
	put_text(line, "sweep", sweep->heading.id);
	put_text(line, "name", sweep->heading.name);
	put_text(line, "started", time_format(sweep->heading.started).text);
	put_text(line, "host", cell->host ? cell->host : host_facts_name(&sweep->details.host));
	put_text(line, "path", cell->identity.key.path);
	put_text(line, "peer", cell->identity.peer);
	put_text(line, "transport", cell->identity.key.transport);
	put_text(line, "cell", cell->identity.key.name);
}

static void put_verdict(struct line *line, const struct cell *cell)
{
	const struct measure *leading = cell_leading_measure(cell);
	const struct measure_finding *finding = outcome_finding(&cell->outcome, leading);
	bool timed = measure_id(leading) == MEASURE_LATENCY;
	auto_text struct text flags = { 0 };

	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (cell->flags & 1U << flag)
			text_addf(&flags, "%s%s", flags.length ? " " : "", flag_table[flag].name);
	put_text(line, "status", status_names[cell->status]);
	put_text(line, "flags", flags.data);
	put_text(line, "wire", wire_names[cell->wire]);
	put_text(line, "limited_by", bottleneck_names[cell->limited_by]);
	put_text(line, "verdict", verdict_names[cell->outcome.verdict]);
	put_number(line, "baseline_bps", timed ? NAN : finding->baseline);
	put_number(line, "baseline_seconds", timed ? finding->baseline : NAN);
	put_number(line, "change_ratio", finding->change_ratio);
	put_number(line, "threshold_ratio", finding->threshold_ratio);
}

static void put_spread(struct line *line, const struct cell *cell)
{
	const struct cell_measure *throughput = cell_statistics(cell, MEASURE_THROUGHPUT);
	uint64_t trials = cell_statistics(cell, measure_id(cell_leading_measure(cell)))->n;

	put_number(line, "throughput_mean_bps", throughput->mean);
	put_number(line, "throughput_std_bps", throughput->std);
	put_number(line, "throughput_min_bps", throughput->min);
	put_number(line, "throughput_max_bps", throughput->max);
	put_number(line, "trials", trials ? (double)trials : NAN);
}

static void put_words(struct line *line, const struct sweep *sweep, const struct cell *cell)
{
	auto_text struct text labels = { 0 }, notes = { 0 };

	list_for_each(label, &sweep->heading.labels)
		text_addf(&labels, "%s%s=%s", labels.length ? ", " : "", label->name, label->value);
	list_for_each(note, &cell->notes)
		text_addf(&notes, "%s%s", notes.length ? " " : "", note->text);
	put_text(line, "labels", labels.data);
	put_text(line, "notes", notes.data);
	put_text(line, "error", cell->error);
}

/* The measure that regressed need not be the leading one, which the other columns are about. */
static void put_regression(struct line *line, const struct outcome *outcome)
{
	const struct measure *measure = outcome_regressed_measure(outcome);
	const struct measure_finding *finding = measure ? outcome_finding(outcome, measure) : NULL;

	put_text(line, "regressed_measure", measure ? measure->name : "");
	put_number(line, "regressed_value", finding ? finding->value : NAN);
	put_number(line, "regressed_limit", finding ? finding->limit : NAN);
}

static void write_line(struct line line, const struct sweep *sweep, const struct cell *cell)
{
	put_identity(&line, sweep, cell);
	put_settings(&line, cell, true);
	put_verdict(&line, cell);
	put_measures(&line, cell, true);
	put_spread(&line, cell);
	put_words(&line, sweep, cell);
	put_regression(&line, &cell->outcome);
	put_measures(&line, cell, false);
	put_settings(&line, cell, false);
	put_setting(&line, cell, "direction");
	text_add(line.text, "\r\n");
}

void csv_heading(struct text *text)
{
	write_line((struct line){ text, true, false }, &(struct sweep){ 0 }, &(struct cell){ 0 });
}

void csv_row(struct text *text, const struct sweep *sweep, const struct cell *cell)
{
	write_line((struct line){ text, false, false }, sweep, cell);
}
