/*
 * iperf3's text. --timestamps and --title put anything before a line, so each is known by what it
 * holds. Whether a run was whole shows only after its summary, so it is imported when it has ended.
 */
#include <math.h>

#include "import/iperf3_report.h"
#include "import/reader.h"

#define MOST_OPEN_RUNS 256

static const char tool[] = IPERF3, cut_off[] = IPERF3_CUT_OFF;

/* The summary of one end in one direction. */
struct total {
	size_t streams;
	long first_stream;
	bool summed;
	double rate, loss;
};

struct iperf3_text {
	uint64_t title; /* a hash. Clients that run at once are told apart by --title. */
	struct iperf3_run run;
	uint64_t stream_rate;
	struct total totals[2][END_COUNT]; /* forward, and the reverse half of --bidir */
	struct report interval;            /* the latest */
	bool announced;                    /* its first line is there, and with that its role */
	bool bidirectional, sends_udp, after_rule, in_summary, done;
	struct error failure;
};

/* The word "TITLE:" before @text, if that is no time. */
static uint64_t title_before(const char *line, const char *text)
{
	const char *word;
	size_t length;

	while (text > line && is_blank(text[-1]))
		text--;
	if (text == line || *--text != ':')
		return 0;
	for (word = text; word > line && !is_blank(word[-1]); word--)
		;
	length = (size_t)(text - word);
	if (length > strlen("65535") && strspn(word, "0123456789:.-+TZ") >= length)
		return 0;
	return copies_identify(1, "%.*s", (int)MIN(length, 100), word);
}

static bool has_rate(const struct total *total)
{
	return total->summed || total->streams == 1;
}

static double rate_of(const struct total *total, size_t streams)
{
	return total->summed || (total->streams == 1 && streams <= 1) ? total->rate : NAN;
}

/* Before 3.2, UDP has one line: the sender's rate, and the share that the receiver missed. */
static const char *read_old_udp(const struct iperf3_text *text, const struct total *total,
				struct iperf3_result *result, size_t streams)
{
	result->sent = rate_of(total, streams);
	result->loss = total->loss;
	result->received = result->sent * (1 - result->loss);
	if (text->run.server && result->sent == 0)
		return IPERF3_NO_UDP_RATE;
	if (text->run.server && text->sends_udp)
		result->received = NAN;
	else if (isnan(result->loss))
		return "the receiver reported no datagram";
	return NULL;
}

/* Returns why there is no result, or NULL. */
static const char *read_totals(const struct iperf3_text *text, const struct total *totals,
			       struct iperf3_result *result, size_t streams)
{
	result->sent = rate_of(&totals[END_SENDER], streams);
	result->received = rate_of(&totals[END_RECEIVER], streams);
	result->loss = totals[END_RECEIVER].loss;
	if (has_rate(&totals[END_UNNAMED]))
		return read_old_udp(text, &totals[END_UNNAMED], result, streams);
	if (text->run.server) {
		/* Older servers print 0 for their client's count. */
		if (result->sent > 0 && result->received == 0)
			result->received = NAN;
		return NULL;
	}
	if (isnan(result->received) && text->announced)
		return cut_off;
	/* So does a client that was interrupted, for its server's. */
	if (!text->done && (result->received == 0 || result->sent == 0))
		return "the run was interrupted, or nothing arrived and \"iperf Done.\" is missing";
	return NULL;
}

static size_t count_streams(const struct iperf3_text *text, const struct total *totals)
{
	size_t streams = text->run.connections / (text->bidirectional ? 2 : 1);

	for (enum end end = 0; end < END_COUNT; end++)
		streams = MAX(streams, totals[end].streams);
	return streams;
}

static void import_half(struct reader *reader, struct iperf3_text *text, bool reverse_half)
{
	const struct total *totals = text->totals[reverse_half];
	size_t streams = count_streams(text, totals);
	struct row *row = &text->run.row;
	struct iperf3_result result = { .direction = row->trait[TRAIT_DIRECTION] };
	const char *cause = read_totals(text, totals, &result, streams);

	if (text->bidirectional)
		result.direction = reverse_half ? "both-reverse" : "both-forward";
	else if (text->run.server && isnan(result.received))
		result.direction = "reverse";
	row_set_count(row, TRAIT_STREAMS, streams);
	row_set_count(row, TRAIT_RATE, text->stream_rate * streams);
	/* Only the sums were kept, so it is not known how many streams they are of. */
	option_set_flag(&row->options, OPTION_PARALLEL, !streams);
	if (!cause && iperf3_import(&text->run, &result, reader->import))
		return;
	cause = cause ?: cut_off;
	reader->cut_off |= cause == cut_off;
	if (!*reader->complaint.message)
		error_format(&reader->complaint, "iperf3 gave no result; %s", cause);
}

static void end_run(struct reader *reader, struct iperf3_text *text)
{
	struct iperf3_state *state = &reader->iperf3;

	if (*text->failure.message && !text->done) {
		reader->complaint = text->failure;
	} else {
		import_half(reader, text, false);
		if (text->bidirectional)
			import_half(reader, text, true);
	}
	state->text_count--;
	memmove(text, text + 1, (size_t)(state->texts + state->text_count - text) * sizeof(*text));
}

void iperf3_end_text(struct reader *reader)
{
	while (reader->iperf3.text_count)
		end_run(reader, reader->iperf3.texts);
}

static struct iperf3_text *find_run(const struct iperf3_state *state, uint64_t title)
{
	for (size_t i = 0; i < state->text_count; i++)
		if (state->texts[i].title == title)
			return &state->texts[i];
	return NULL;
}

static struct iperf3_text *begin_run(struct reader *reader, uint64_t title)
{
	struct iperf3_state *state = &reader->iperf3;
	struct iperf3_text *text = find_run(state, title);

	if (text || state->text_count == MOST_OPEN_RUNS)
		end_run(reader, text ?: state->texts);
	if (!state->texts)
		state->texts = must_calloc(MOST_OPEN_RUNS, sizeof(*text));
	reader_begin_run(reader, tool, NULL);
	text = &state->texts[state->text_count++];
	*text = (struct iperf3_text){ .title = title,
				      .run.row = reader->run,
				      .stream_rate = reader->launch.arguments.rate };
	text->run.row.size = reader->launch.arguments.block;
	row_set(&text->run.row, TRAIT_BENCHMARK, tool);
	row_set(&text->run.row, TRAIT_PROTOCOL, reader->launch.arguments.sctp ? "SCTP" : "TCP");
	return text;
}

/* A server prints its last interval once more if its client is gone, and then a wrong rate. */
static void take_interval(struct iperf3_text *text, const struct report *report)
{
	const struct report *last = &text->interval;

	if (report->omitted || (last->stop > 0 && report->stream != last->stream))
		return;
	if (text->run.server && report->start == last->start && report->stop == last->stop &&
	    report->stop > report->start)
		error_format(&text->failure, "iperf3 failed: the client has terminated");
	text->interval = *report;
}

static bool is_of_next_run(const struct iperf3_text *text, const struct report *report)
{
	const struct total *total = &text->totals[report->reverse_half][report->end];

	return total->summed || (total->streams && total->first_stream == report->stream);
}

static void take_total(struct iperf3_text *text, const struct report *report)
{
	struct total *total = &text->totals[report->reverse_half][report->end];

	if (report->stream == STREAM_SUM)
		total->summed = true;
	else if (!total->streams++)
		total->first_stream = report->stream;
	total->rate = report->rate;
	total->loss = report->loss;
}

/* Whoever pastes a run may keep only its summary. */
static void take_report(struct reader *reader, uint64_t title, const struct report *report)
{
	struct iperf3_text *text = find_run(&reader->iperf3, title);
	bool total = report->end != END_UNNAMED || (text && text->in_summary && report->udp);

	if (total && (!text || is_of_next_run(text, report)))
		text = begin_run(reader, title);
	if (!text)
		return;
	if (text != &reader->iperf3.texts[reader->iperf3.text_count - 1] && text->announced)
		import_add_note(reader->import, "Several runs of iperf3 were printed at the same "
						"time. Each is a trial; they are not added up.");
	text->run.digest = text->run.digest * 31 + (uint64_t)fmod(fabs(report->rate), 1e18);
	text->run.server |= report->from_server;
	text->bidirectional |= report->bidirectional;
	text->after_rule = false;
	if (report->udp)
		row_set(&text->run.row, TRAIT_PROTOCOL, "UDP");
	if (total)
		take_total(text, report);
	else
		take_interval(text, report);
}

static uint64_t count_at(const struct words *words, size_t index)
{
	return text_count(words_at(words, index));
}

enum detail { RULE, HEADING, REVERSE, CONNECTION, COOKIE, MSS, BITRATE, TEST, CONGESTION };

static const char *const details[] = {
	[RULE] = "- - - - - -",
	[HEADING] = "[ ID]",
	[REVERSE] = "Reverse mode, remote host",
	[CONNECTION] = "] local ",
	[COOKIE] = "Cookie: ",
	[MSS] = "TCP MSS: ",
	[BITRATE] = "Target Bitrate: ",
	[TEST] = "Starting Test: protocol: ",
	[CONGESTION] = "snd_tcp_congestion ",
};

static void take_detail(struct iperf3_text *text, enum detail detail, const struct words *words)
{
	struct row *row = &text->run.row;

	switch (detail) {
	case RULE:
		text->after_rule = true;
		break;
	case HEADING:
		text->in_summary = text->after_rule;
		text->sends_udp |= *words_after(words, "Total");
		break;
	case REVERSE:
		row_set(row, TRAIT_DIRECTION, "reverse");
		break;
	case CONNECTION: /* "192.0.2.1 port 40000 connected to 192.0.2.2 port 5201" */
		if (!strcmp(words_at(words, 3), "connected"))
			iperf3_add_connection(&text->run, words_at(words, 0), count_at(words, 2),
					      words_at(words, 5), count_at(words, 7));
		break;
	case COOKIE:
		iperf3_set_cookie(&text->run, words_at(words, 0));
		break;
	case MSS: /* That of the default is followed by "(default)". */
		if (words->count == 1)
			option_set_count(&row->options, OPTION_MSS, count_at(words, 0), 0);
		break;
	case BITRATE:
		text->stream_rate = count_at(words, 0);
		break;
	case TEST: /* "TCP, 1 streams, 131072 byte blocks, omitting 0 seconds, ..., tos 0" */
		row_set(row, TRAIT_PROTOCOL, words_at(words, 0));
		*strchrnul(row->trait[TRAIT_PROTOCOL], ',') = '\0';
		row->size = count_at(words, 3);
		option_set(&row->options, OPTION_TOS, words_after(words, "tos"), "0");
		break;
	case CONGESTION:
		option_observe(&row->options, OPTION_CONGESTION, words_at(words, 0), "cubic");
	}
}

static bool read_detail(struct reader *reader, const char *line)
{
	for (enum detail detail = 0; detail < ARRAY_SIZE(details); detail++) {
		const char *at = strstr(line, details[detail]), *start;
		struct iperf3_text *text;
		struct words words;

		if (!at)
			continue;
		start = *at == ']' ? memrchr(line, '[', (size_t)(at - line)) : at;
		text = find_run(&reader->iperf3, title_before(line, start ?: at));
		words_split(&words, at + strlen(details[detail]));
		if (text)
			take_detail(text, detail, &words);
		return true;
	}
	return false;
}

/* It goes to standard error, which a log may have before the run's own lines. */
static void read_error(struct reader *reader, const char *message)
{
	struct iperf3_state *state = &reader->iperf3;

	if (state->text_count)
		error_format(&state->texts[state->text_count - 1].failure, "iperf3 failed: %.200s",
			     message);
	else if (!strstr(message, "the server has terminated"))
		error_format(&reader->complaint, "iperf3 failed: %.200s", message);
}

static bool is_error(const char *message)
{
	return strstr(message, "error - ") || strstr(message, "interrupt - ") ||
	       strstr(message, "the client has ");
}

static void read_version(struct reader *reader, const char *text)
{
	struct words words;

	words_split(&words, text);
	if (!words_at(&words, 0)[strspn(words_at(&words, 0), "0123456789.+")])
		import_add_library(reader->import, tool, words_at(&words, 0));
}

/* The lines that begin with the program's name. */
static bool read_own_line(struct reader *reader, const char *line, const char *name)
{
	struct iperf3_text *text = find_run(&reader->iperf3, title_before(line, name));

	if (skip_phrase(name, "iperf Done.")) {
		reader->iperf3.quoting = false;
		if (text) {
			text->done = true;
			end_run(reader, text);
		}
		return true;
	}
	if (skip_phrase(name, "iperf3:") && is_error(name)) {
		read_error(reader, skip_blanks(skip_phrase(name, "iperf3:")));
		return true;
	}
	if (!strncmp(name, "iperf 3.", strlen("iperf 3.")))
		read_version(reader, name + strlen("iperf "));
	return false;
}

static bool read_first_line(struct reader *reader, const char *line)
{
	const char *client = strstr(line, "Connecting to host ");
	const char *server = client ? NULL : strstr(line, "Accepted connection from ");
	const char *opening = client ?: server;
	struct iperf3_text *text;

	if (!opening || !strstr(opening, ", port ") || (server && reader->iperf3.quoting))
		return false;
	reader->iperf3.quoting = false;
	text = begin_run(reader, title_before(line, opening));
	text->announced = true;
	text->run.server = server;
	return true;
}

static bool read_between_runs(struct reader *reader, const char *line)
{
	const char *listening = strstr(line, "Server listening on ");
	struct iperf3_text *text =
		listening ? find_run(&reader->iperf3, title_before(line, listening)) : NULL;

	if (text && text->run.server)
		end_run(reader, text);
	if (strstr(line, "Server output:") || strstr(line, "Server JSON output:"))
		reader->iperf3.quoting = true;
	return listening || reader->iperf3.quoting;
}

bool iperf3_read_line(struct reader *reader, const char *line)
{
	struct iperf3_state *state = &reader->iperf3;
	struct report report;
	const char *at = report_find(line, &report);

	/* With --bidir, a client prints its second half after its server's output. */
	if (at && (!state->quoting || (report.bidirectional && !report.from_server)))
		take_report(reader, title_before(line, at), &report);
	if (at || (strchr(line, ',') && read_first_line(reader, line)))
		return true;
	at = strstr(line, "iperf");
	if (at && read_own_line(reader, line, at))
		return true;
	if (state->text_count)
		return !state->quoting &&
		       (read_between_runs(reader, line) || read_detail(reader, line));
	if (strchr(line, 'z') &&
	    (strstr(line, "TCP window size: ") || strstr(line, "UDP buffer size: ")))
		error_format(&reader->complaint, "this is the text of iperf 2, which is not read");
	return false;
}
