#include "exporters/csv.h"

#include <string.h>

#include "common/settings.h"
#include "exporters/cell_text.h"

/* clang-format off */
static const char *const measures[] = {
	"throughput_bps", "offered_bps", "wire_bps", "messages_per_second", "loss_ratio",
	"lossfree_bps", "throughput_p1_bps", "throughput_p10_bps", "throughput_p50_bps",
	"throughput_p90_bps", "throughput_p99_bps", "rtt_p50_seconds", "rtt_p90_seconds",
	"rtt_p99_seconds", "rtt_p999_seconds", "rtt_max_seconds", "tx_busy_ratio", "rx_busy_ratio",
	"tx_useful_ratio", "rx_useful_ratio", "gpu_calls_per_second", "gpu_flops", "gpu_busy_ratio",
	"gpu_stall_ratio", "gpu_clock_hertz",
};
/* clang-format on */

/* The one list of columns writes either their names or their values. */
struct row {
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

static void put_text(struct row *row, const char *name, const char *value)
{
	text_add(row->text, row->begun ? "," : "");
	add_string(row->text, row->heading ? name : value);
	row->begun = true;
}

static void put(struct row *row, const char *name, json_object *value)
{
	bool number = json_object_is_type(value, json_type_int) ||
		      json_object_is_type(value, json_type_double);
	auto_text struct text joined = { 0 };

	if (json_object_is_type(value, json_type_array))
		join_strings(value, " ", &joined);
	else if (!number)
		text_add(&joined, json_scalar(value));
	put_text(row, name, text_string(&joined));
	text_add(row->text, number ? json_scalar(value) : "");
}

static void put_member(struct row *row, json_object *object, const char *name)
{
	put(row, name, json_get(object, name));
}

static void put_measures(struct row *row, json_object *cell)
{
	json_object *all = json_get(cell, "measures"),
		    *throughput = json_get(all, "throughput_bps");

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		put(row, measures[i], json_get(json_get(all, measures[i]), "value"));
	put(row, "throughput_mean_bps", json_get(throughput, "mean"));
	put(row, "throughput_std_bps", json_get(throughput, "std"));
	put(row, "throughput_min_bps", json_get(throughput, "min"));
	put(row, "throughput_max_bps", json_get(throughput, "max"));
	put(row, "trials", json_get(throughput, "n"));
}

static void write_row(struct row row, json_object *sweep, json_object *cell)
{
	static const char *const judgement[] = { "status", "flags", "wire", "limited_by",
						 "verdict" };
	json_object *finding = json_get(json_get(json_get(cell, "comparison"), "measures"),
					cell_main_measure(cell));
	auto_text struct text labels = { 0 };

	put(&row, "sweep", json_get(sweep, "id"));
	put_member(&row, sweep, "name");
	put_member(&row, sweep, "started");
	put(&row, "host",
	    json_get(cell, "host") ? json_get(cell, "host")
				   : json_get(json_get(sweep, "host"), "name"));
	put_member(&row, cell, "path");
	put_member(&row, cell, "peer");
	put_member(&row, cell, "transport");
	put_member(&row, cell, "cell");
	for (size_t i = 0; i < SETTING_COUNT; i++)
		put_member(&row, json_get(cell, "settings"), setting_table[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(judgement); i++)
		put_member(&row, cell, judgement[i]);
	put(&row, "baseline_bps", json_get(finding, "baseline"));
	put_member(&row, finding, "change_ratio");
	put_member(&row, finding, "threshold_ratio");
	put_measures(&row, cell);
	json_for_each(json_get(sweep, "labels"), name, value)
		text_addf(&labels, "%s%s=%s", labels.length ? ", " : "", name, json_scalar(value));
	put_text(&row, "labels", text_string(&labels));
	put_member(&row, cell, "notes");
	put_member(&row, cell, "error");
	text_add(row.text, "\r\n");
}

void csv_heading(struct text *text)
{
	write_row((struct row){ text, true, false }, NULL, NULL);
}

void csv_row(struct text *text, json_object *sweep, json_object *cell)
{
	write_row((struct row){ text, false, false }, sweep, cell);
}
