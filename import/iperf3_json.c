/* iperf3 with --json or --json-stream. */
#include <math.h>

#include "import/reader.h"

#define DEFAULT_UDP_RATE (1024 * 1024)

static const char tool[] = IPERF3;

struct test {
	char protocol[TRAIT_SIZE];
	uint64_t blksize, num_streams, reverse, target_bitrate, tos, fqrate, gso, gro;
	bool has_bitrate;
};

struct timestamp {
	uint64_t timesecs;
};

struct start {
	char version[100], system_info[512], cookie[100];
	uint64_t target_bitrate, tcp_mss, sock_bufsize, fq_rate;
	bool server;
	struct timestamp timestamp;
	struct test test_start;
};

struct connection {
	char local_host[100], remote_host[100];
	uint64_t local_port, remote_port;
};

struct sum {
	double bytes, seconds, bits_per_second, lost_percent, jitter_ms;
	bool omitted, sender, has_sender;
};

static SHAPE(test, FIELD(test, protocol), WHOLE(test, blksize), WHOLE(test, num_streams),
	     WHOLE(test, reverse), WHOLE(test, target_bitrate), WHOLE(test, tos),
	     WHOLE(test, fqrate), WHOLE(test, gso), WHOLE(test, gro),
	     PRESENT(test, has_bitrate, "target_bitrate"));
static SHAPE(timestamp, WHOLE(timestamp, timesecs));
static SHAPE(start, FIELD(start, version), FIELD(start, system_info), FIELD(start, cookie),
	     WHOLE(start, target_bitrate), WHOLE(start, tcp_mss), WHOLE(start, sock_bufsize),
	     WHOLE(start, fq_rate), PRESENT(start, server, "accepted_connection"),
	     FIELD_STRUCT(start, timestamp, timestamp), FIELD_STRUCT(start, test_start, test));
static SHAPE(connection, FIELD(connection, local_host), FIELD(connection, remote_host),
	     WHOLE(connection, local_port), WHOLE(connection, remote_port));
static SHAPE(sum, FIELD(sum, bytes), FIELD(sum, seconds), FIELD(sum, bits_per_second),
	     FIELD(sum, lost_percent), FIELD(sum, jitter_ms), FIELD(sum, omitted),
	     FIELD(sum, sender), PRESENT(sum, has_sender, "sender"));

static void read_settings(struct row *row, const struct start *start)
{
	const struct test *test = &start->test_start;
	/* Older releases have it only in "start", and their cells of the default never had it. */
	uint64_t old_rate = start->target_bitrate == DEFAULT_UDP_RATE ? 0 : start->target_bitrate;

	row->size = test->blksize;
	row_set(row, TRAIT_BENCHMARK, tool);
	row_set(row, TRAIT_PROTOCOL, test->protocol);
	row_set(row, TRAIT_DIRECTION, test->reverse ? "reverse" : "");
	row_set_count(row, TRAIT_STREAMS, test->num_streams);
	row_set_count(row, TRAIT_RATE,
		      (test->has_bitrate ? test->target_bitrate : old_rate) * test->num_streams);
	option_set_count(&row->options, OPTION_TOS, test->tos, 0);
	option_set_count(&row->options, OPTION_MSS, start->tcp_mss, 0);
	option_set_count(&row->options, OPTION_SOCKET_BUFFER, start->sock_bufsize, 0);
	option_set_count(&row->options, OPTION_FQ_RATE, test->fqrate ?: start->fq_rate, 0);
	option_set_flag(&row->options, OPTION_OFFLOAD, test->gso || test->gro);
}

static bool read_start(struct reader *reader, struct span object, struct iperf3_run *run)
{
	struct span connected = span_member(object, "connected"), element;
	struct connection one;
	struct words system;
	struct start start;
	const char *version;

	span_read(start, object, &start);
	version = skip_phrase(start.version, "iperf");
	if (!version)
		return false;
	reader_begin_run(reader, tool, NULL);
	*run = (struct iperf3_run){ .row = reader->run,
				    .server = start.server,
				    .digest = start.timestamp.timesecs };
	read_settings(&run->row, &start);
	while (span_next(&connected, &element) && span_read(connection, element, &one))
		iperf3_add_connection(run, one.local_host, one.local_port, one.remote_host,
				      one.remote_port);
	iperf3_set_cookie(run, start.cookie);
	words_split(&system, start.system_info);
	import_add_library(reader->import, tool, skip_blanks(version));
	import_add_fact(reader->import, "name", words_at(&system, 1));
	import_add_fact(reader->import, "kernel", words_at(&system, 2));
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
	struct sum sum;

	for (struct span interval; span_next(&intervals, &interval);) {
		if (!span_read(sum, find_sum(interval, "sum", second_half), &sum) || sum.omitted)
			continue;
		bits += 8 * sum.bytes;
		seconds += sum.seconds;
	}
	return seconds > 0 ? bits / seconds : NAN;
}

/*
 * Before 3.11, UDP has only the sender's sum, with the share of it that the receiver missed. A
 * receiver has its own count in its intervals.
 */
static void read_old_udp(struct iperf3_result *result, double jitter, double counted)
{
	if (counted == 0 || !(result->sent > 0)) {
		result->received = counted;
		result->sent = result->sent > 0 ? result->sent : NAN;
		return;
	}
	result->received = result->sent * (1 - result->loss);
	if (isnan(result->received))
		result->sent = NAN;
	if (isnan(counted) && jitter == 0 && result->loss == 0)
		result->note =
			"iperf3 before 3.11 prints no jitter and no loss, as here, also if no "
			"datagram arrived. The server's output tells.";
}

/* A server prints before it has its client's counts, and has 0 for them. */
static void read_half(struct reader *reader, const struct iperf3_run *run, struct span end,
		      struct span intervals, const char *direction, bool second_half)
{
	struct sum sum, sent, received;
	bool has_sum = span_read(sum, find_sum(end, "sum", second_half), &sum);
	bool has_sent = span_read(sum, find_sum(end, "sum_sent", second_half), &sent);
	bool has_received = span_read(sum, find_sum(end, "sum_received", second_half), &received);
	struct iperf3_result result = { .direction = direction,
					.sent = (has_sent ? sent : sum).bits_per_second,
					.received = received.bits_per_second,
					.loss = sum.lost_percent / 100 };
	bool reverse = !strcmp(direction, "reverse") || !strcmp(direction, "both-reverse");
	bool receives = run->server != reverse;

	if (run->server && !receives)
		result.received = NAN;
	else if (!has_received && has_sum)
		read_old_udp(&result, sum.jitter_ms,
			     receives ? rate_of_intervals(intervals, second_half) : NAN);
	else if (!has_received)
		result.sent = NAN;
	if (!iperf3_import(run, &result, reader->import) && !*reader->complaint.message)
		error_format(&reader->complaint, "iperf3 gave no result; %s",
			     run->server && has_sum ? IPERF3_NO_UDP_RATE : IPERF3_CUT_OFF);
}

/* Whatever rewrites JSON keeps only one of a key that is there twice. */
static const char *lone_half(const struct iperf3_run *run, struct span end)
{
	struct sum sum;

	if (!span_read(sum, span_member(end, "sum"), &sum))
		span_read(sum, span_member(end, "sum_sent"), &sum);
	if (!sum.has_sender || *run->row.trait[TRAIT_DIRECTION] ||
	    run->connections != 2 * text_count(run->row.trait[TRAIT_STREAMS]) || !run->connections)
		return NULL;
	return sum.sender == run->server ? "both-reverse" : "both-forward";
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
	if (!strcmp(name, "start") && read_start(reader, span_member(document, "data"), run)) {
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
	struct span start = span_member(document, "start");
	auto_json json_object *error = NULL;
	struct iperf3_run run;

	if (reader->iperf3.quoting && !span_is_empty(span_member(start, "accepted_connection")))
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
