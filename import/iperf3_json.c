/* iperf3 with --json or --json-stream. */
#include <math.h>

#include "import/reader.h"

#define DEFAULT_UDP_RATE (1024 * 1024)

static const char tool[] = IPERF3;

/* Older releases have it only in "start", and their cells of the default never had it. */
static uint64_t rate_of_stream(json_object *start, json_object *test)
{
	uint64_t rate = member_count(start, "target_bitrate");

	if (json_get(test, "target_bitrate"))
		return member_count(test, "target_bitrate");
	return rate == DEFAULT_UDP_RATE ? 0 : rate;
}

static void read_settings(struct row *row, json_object *start)
{
	json_object *test = json_get(start, "test_start");
	struct tool_options *options = &row->options;
	uint64_t streams = member_count(test, "num_streams");

	row->size = member_count(test, "blksize");
	row_set(row, TRAIT_BENCHMARK, tool);
	row_set(row, TRAIT_PROTOCOL, json_get_string(test, "protocol"));
	row_set(row, TRAIT_DIRECTION, member_count(test, "reverse") ? "reverse" : "");
	row_set_count(row, TRAIT_STREAMS, streams);
	row_set_count(row, TRAIT_RATE, rate_of_stream(start, test) * streams);
	option_set_count(options, OPTION_TOS, member_count(test, "tos"), 0);
	option_set_count(options, OPTION_MSS, member_count(start, "tcp_mss"), 0);
	option_set_count(options, OPTION_SOCKET_BUFFER, member_count(start, "sock_bufsize"), 0);
	option_set_count(options, OPTION_FQ_RATE,
			 member_count(test, "fqrate") ?: member_count(start, "fq_rate"), 0);
	option_set_flag(options, OPTION_OFFLOAD,
			member_count(test, "gso") || member_count(test, "gro"));
}

static void read_connections(struct iperf3_run *run, json_object *connected)
{
	for (size_t i = 0; i < json_length(connected); i++) {
		json_object *one = json_at(connected, i);

		iperf3_add_connection(
			run, json_get_string(one, "local_host"), member_count(one, "local_port"),
			json_get_string(one, "remote_host"), member_count(one, "remote_port"));
	}
}

static bool read_start(struct reader *reader, json_object *start, struct iperf3_run *run)
{
	const char *version = skip_phrase(json_get_string(start, "version"), "iperf");
	struct words system;

	if (!version)
		return false;
	reader_begin_run(reader, tool, NULL);
	*run = (struct iperf3_run){ .row = reader->run,
				    .server = json_get(start, "accepted_connection"),
				    .digest = member_count(json_get(start, "timestamp"),
							   "timesecs") };
	read_settings(&run->row, start);
	read_connections(run, json_get(start, "connected"));
	iperf3_set_cookie(run, json_get_string(start, "cookie"));
	words_split(&system, json_get_string(start, "system_info"));
	import_add_fact(reader->import, "libraries", tool, skip_blanks(version));
	import_add_fact(reader->import, NULL, "name", words_at(&system, 1));
	import_add_fact(reader->import, NULL, "kernel", words_at(&system, 2));
	return true;
}

/* Before 3.11, the reverse half of --bidir has the keys of the forward half once more. */
static struct span find_sum(struct span object, const char *key, bool second_half)
{
	auto_text struct text name = { 0 };
	struct span sum;

	if (!second_half)
		return span_member(object, key);
	text_addf(&name, "%s_bidir_reverse", key);
	sum = span_member(object, name.data);
	return span_is_empty(sum) ? span_second_member(object, key) : sum;
}

static double rate_of_intervals(struct span intervals, bool second_half)
{
	double bits = 0, seconds = 0;

	for (struct span interval; span_next(&intervals, &interval);) {
		auto_json json_object *sum = span_parse(find_sum(interval, "sum", second_half));

		if (!sum || json_get_bool(sum, "omitted"))
			continue;
		bits += 8 * json_get_double(sum, "bytes");
		seconds += json_get_double(sum, "seconds");
	}
	return seconds > 0 ? bits / seconds : NAN;
}

/*
 * Before 3.11, UDP has only the sender's sum, with the share of it that the receiver missed. A
 * receiver has its own count in its intervals.
 */
static void read_old_udp(struct iperf3_result *result, json_object *sum, double counted)
{
	if (counted == 0 || !(result->sent > 0)) {
		result->received = counted;
		result->sent = result->sent > 0 ? result->sent : NAN;
		return;
	}
	result->received = result->sent * (1 - result->loss);
	if (isnan(result->received))
		result->sent = NAN;
	if (isnan(counted) && json_get_double(sum, "jitter_ms") == 0 && result->loss == 0)
		result->note =
			"iperf3 before 3.11 prints no jitter and no loss, as here, also if no "
			"datagram arrived. The server's output tells.";
}

/* A server prints before it has its client's counts, and has 0 for them. */
static void read_half(struct reader *reader, const struct iperf3_run *run, struct span end,
		      struct span intervals, const char *direction, bool second_half)
{
	auto_json json_object *sum = span_parse(find_sum(end, "sum", second_half)),
			      *sent = span_parse(find_sum(end, "sum_sent", second_half)),
			      *received = span_parse(find_sum(end, "sum_received", second_half));
	struct iperf3_result result = { .direction = direction,
					.sent = json_get_double(sent ?: sum, "bits_per_second"),
					.received = json_get_double(received, "bits_per_second"),
					.loss = json_get_double(sum, "lost_percent") / 100 };
	bool receives = run->server == !strstr(direction, "reverse");

	if (run->server && !receives)
		result.received = NAN;
	else if (!received && sum)
		read_old_udp(&result, sum,
			     receives ? rate_of_intervals(intervals, second_half) : NAN);
	else if (!received)
		result.sent = NAN;
	if (!iperf3_import(run, &result, reader->import) && !*reader->complaint.message)
		error_format(&reader->complaint, "iperf3 gave no result; %s",
			     run->server && sum ? IPERF3_NO_UDP_RATE : IPERF3_CUT_OFF);
}

/* Whatever rewrites JSON keeps only one of a key that is there twice. */
static const char *lone_half(const struct iperf3_run *run, struct span end)
{
	auto_json json_object *sum =
		span_parse_member(end, "sum") ?: span_parse_member(end, "sum_sent");

	if (!json_get(sum, "sender") || *run->row.trait[TRAIT_DIRECTION] ||
	    run->connections != 2 * text_count(run->row.trait[TRAIT_STREAMS]) || !run->connections)
		return NULL;
	return json_get_bool(sum, "sender") == run->server ? "both-reverse" : "both-forward";
}

static void read_end(struct reader *reader, struct iperf3_run *run, struct span end,
		     struct span intervals)
{
	auto_json json_object *congestion = span_parse_member(end, "sender_tcp_congestion");
	const char *half = lone_half(run, end);

	option_observe(&run->row.options, OPTION_CONGESTION, json_scalar(congestion), "cubic");
	if (!span_is_empty(find_sum(end, "sum_received", true)) ||
	    !span_is_empty(find_sum(end, "sum", true))) {
		read_half(reader, run, end, intervals, "both-forward", false);
		read_half(reader, run, end, intervals, "both-reverse", true);
		return;
	}
	read_half(reader, run, end, intervals, half ?: run->row.trait[TRAIT_DIRECTION], false);
	if (half)
		error_format(&reader->complaint, "it has only one direction of iperf3 --bidir");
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
	struct iperf3_run *run = &reader->iperf3.streamed;
	const char *name = json_scalar(event);

	if (!event || !strcmp(name, "interval"))
		return event;
	data = span_parse_member(document, "data");
	if (!strcmp(name, "start") && read_start(reader, data, run)) {
		reader->awaits_end = true;
	} else if (!strcmp(name, "error") && json_object_is_type(data, json_type_string) &&
		   (reader->run.tool == tool || !reader->run.tool)) {
		read_error(reader, data);
	} else if (reader->run.tool == tool && reader->awaits_end && !strcmp(name, "end")) {
		read_end(reader, run, span_member(document, "data"), (struct span){ 0 });
		reader->awaits_end = false;
	}
	return true;
}

bool iperf3_read_document(struct reader *reader, struct span document)
{
	auto_json json_object *start = span_parse_member(document, "start"), *error = NULL;
	struct iperf3_run run;

	if (reader->iperf3.quoting && json_get(start, "accepted_connection"))
		return true;
	if (!read_start(reader, start, &run))
		return read_event(reader, document);
	error = span_parse_member(document, "error");
	if (error)
		read_error(reader, error);
	else
		read_end(reader, &run, span_member(document, "end"),
			 span_member(document, "intervals"));
	return true;
}
