/* iperf3 with --json or --json-stream. The result is what the receiver counted. */
#include <math.h>

#include "daemon/imports/reader.h"

static const char tool[] = "iperf3";

static bool read_start(struct reader *reader, json_object *start)
{
	const char *version = skip_phrase(json_get_string(start, "version"), "iperf");
	json_object *test = json_get(start, "test_start");
	struct row *run = &reader->run;
	struct words system;

	if (!version)
		return false;
	reader_begin_run(reader, tool, NULL);
	run->size = json_get_u64(test, "blksize");
	row_set(run, TRAIT_BENCHMARK, tool);
	row_set(run, TRAIT_PROTOCOL, json_get_string(test, "protocol"));
	row_set(run, TRAIT_DIRECTION, json_get_u64(test, "reverse") ? "reverse" : "");
	row_set_count(run, TRAIT_STREAMS, json_get_u64(test, "num_streams"));
	row_set_count(run, TRAIT_RATE,
		      json_get_u64(test, "target_bitrate") * json_get_u64(test, "num_streams"));
	words_split(&system, json_get_string(start, "system_info"));
	import_add_fact(reader->import, "libraries", tool, skip_blanks(version));
	import_add_fact(reader->import, NULL, "name", words_at(&system, 1));
	import_add_fact(reader->import, NULL, "kernel", words_at(&system, 2));
	return true;
}

/* Before 3.11, UDP has only the sender's sum, with the share of it that the receiver missed. */
static bool read_sum(struct reader *reader, struct span end, bool reverse, const char *direction)
{
	auto_json json_object *sum = span_parse_member(end, reverse ? "sum_bidir_reverse" : "sum");
	auto_json json_object *received =
		span_parse_member(end, reverse ? "sum_received_bidir_reverse" : "sum_received");
	double loss = json_get_double(sum, "lost_percent") / 100;
	double rate = received ? json_get_double(received, "bits_per_second")
			       : json_get_double(sum, "bits_per_second") * (1 - loss);
	struct row row = reader->run;

	if (isnan(rate))
		return false;
	if (direction)
		row_set(&row, TRAIT_DIRECTION, direction);
	row_measure(&row, FIGURE_THROUGHPUT, rate);
	row_measure(&row, FIGURE_LOSS, loss);
	row_import(&row, reader->import);
	return true;
}

static void read_end(struct reader *reader, struct span end)
{
	bool both = !span_is_empty(span_member(end, "sum_received_bidir_reverse")) ||
		    !span_is_empty(span_member(end, "sum_bidir_reverse"));

	if (!read_sum(reader, end, false, both ? "both-forward" : NULL) &&
	    !*reader->complaint.message)
		error_format(&reader->complaint, "iperf3 gave no result; its output is cut off");
	if (both)
		read_sum(reader, end, true, "both-reverse");
}

/* An interrupted run still prints sums, in which the receiver has 0. */
static void read_error(struct reader *reader, json_object *error)
{
	error_format(&reader->complaint, "iperf3 failed: %.200s", json_scalar(error));
	reader->run.tool = NULL;
}

static bool read_event(struct reader *reader, struct span document)
{
	auto_json json_object *event = span_parse_member(document, "event"), *data = NULL;
	const char *name = json_scalar(event);

	if (!event || !strcmp(name, "interval"))
		return event;
	data = span_parse_member(document, "data");
	if (!strcmp(name, "start") && read_start(reader, data)) {
		reader->awaits_end = true;
	} else if (reader->run.tool == tool && !strcmp(name, "error")) {
		read_error(reader, data);
	} else if (reader->run.tool == tool && !strcmp(name, "end")) {
		read_end(reader, span_member(document, "data"));
		reader->awaits_end = false;
	}
	return true;
}

bool iperf3_read_document(struct reader *reader, struct span document)
{
	auto_json json_object *start = span_parse_member(document, "start"), *error = NULL;

	if (!read_start(reader, start))
		return read_event(reader, document);
	error = span_parse_member(document, "error");
	if (error)
		read_error(reader, error);
	else
		read_end(reader, span_member(document, "end"));
	return true;
}
