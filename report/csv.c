#include "report/csv.h"

#include <string.h>

#include "common/settings.h"
#include "import/row.h"
#include "report/cell_text.h"
#include "results/old/verdict.h"

/* clang-format off */
static const char *const measures[] = {
	"throughput_bps", "offered_bps", "wire_bps", "messages_per_second", "loss_ratio",
	"lossfree_bps", "throughput_p1_bps", "throughput_p10_bps", "throughput_p50_bps",
	"throughput_p90_bps", "throughput_p99_bps", "rtt_p50_seconds", "rtt_p90_seconds",
	"rtt_p99_seconds", "rtt_p999_seconds", "rtt_max_seconds", "tx_busy_ratio", "rx_busy_ratio",
	"tx_useful_ratio", "rx_useful_ratio", "gpu_calls_per_second", "gpu_flops", "gpu_busy_ratio",
	"gpu_stall_ratio", "gpu_clock_hertz", "latency_seconds", "latency_min_seconds",
	"latency_max_seconds", "latency_p50_seconds", "latency_p90_seconds", "latency_p99_seconds",
	"algbw_bps", "busbw_bps",
};
/* clang-format on */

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
	add_string(line->text, line->heading ? name : value);
	line->begun = true;
}

static void put(struct line *line, const char *name, json_object *value)
{
	bool number = json_object_is_type(value, json_type_int) ||
		      json_object_is_type(value, json_type_double);
	auto_text struct text joined = { 0 };

	if (json_object_is_type(value, json_type_array))
		join_strings(value, " ", &joined);
	else if (!number)
		text_add(&joined, json_scalar(value));
	put_text(line, name, text_string(&joined));
	text_add(line->text, number ? json_scalar(value) : "");
}

static void put_member(struct line *line, json_object *object, const char *name)
{
	put(line, name, json_get(object, name));
}

static void put_measures(struct line *line, json_object *cell)
{
	json_object *all = json_get(cell, "measures"),
		    *throughput = json_get(all, "throughput_bps");

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		put(line, measures[i], json_get(json_get(all, measures[i]), "value"));
	put(line, "throughput_mean_bps", json_get(throughput, "mean"));
	put(line, "throughput_std_bps", json_get(throughput, "std"));
	put(line, "throughput_min_bps", json_get(throughput, "min"));
	put(line, "throughput_max_bps", json_get(throughput, "max"));
	put(line, "trials", json_get(json_get(all, cell_main_measure(cell)), "n"));
}

/* The columns of the change are about the main measure, which need not be the one that regressed.
 */
static void put_regression(struct line *line, json_object *cell)
{
	const struct measure *measure = old_outcome_regressed_measure(cell);
	json_object *finding = measure ? old_outcome_finding(cell, measure) : NULL;

	put_text(line, "regressed_measure", measure ? measure->name : "");
	put(line, "regressed_value", json_get(finding, "value"));
	put(line, "regressed_limit", json_get(finding, "limit"));
}

static void write_line(struct line line, json_object *sweep, json_object *cell)
{
	static const char *const judgement[] = { "status", "flags", "wire", "limited_by",
						 "verdict" };
	json_object *finding = json_get(json_get(json_get(cell, "comparison"), "measures"),
					cell_main_measure(cell));
	bool timed = !strcmp(cell_main_measure(cell), "latency_seconds");
	auto_text struct text labels = { 0 };

	put(&line, "sweep", json_get(sweep, "id"));
	put_member(&line, sweep, "name");
	put_member(&line, sweep, "started");
	put(&line, "host",
	    json_get(cell, "host") ? json_get(cell, "host")
				   : json_get(json_get(sweep, "host"), "name"));
	put_member(&line, cell, "path");
	put_member(&line, cell, "peer");
	put_member(&line, cell, "transport");
	put_member(&line, cell, "cell");
	for (size_t i = 0; i < SETTING_COUNT; i++)
		put_member(&line, json_get(cell, "settings"), setting_table[i].name);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (!setting_find(trait_name(trait)))
			put_member(&line, json_get(cell, "settings"), trait_name(trait));
	for (size_t i = 0; i < ARRAY_SIZE(judgement); i++)
		put_member(&line, cell, judgement[i]);
	put(&line, "baseline_bps", timed ? NULL : json_get(finding, "baseline"));
	put(&line, "baseline_seconds", timed ? json_get(finding, "baseline") : NULL);
	put_member(&line, finding, "change_ratio");
	put_member(&line, finding, "threshold_ratio");
	put_measures(&line, cell);
	json_for_each(json_get(sweep, "labels"), name, value)
		text_addf(&labels, "%s%s=%s", labels.length ? ", " : "", name, json_scalar(value));
	put_text(&line, "labels", text_string(&labels));
	put_member(&line, cell, "notes");
	put_member(&line, cell, "error");
	put_regression(&line, cell);
	text_add(line.text, "\r\n");
}

void csv_heading(struct text *text)
{
	write_line((struct line){ text, true, false }, NULL, NULL);
}

void csv_row(struct text *text, json_object *sweep, json_object *cell)
{
	write_line((struct line){ text, false, false }, sweep, cell);
}
