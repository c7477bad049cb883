/* perftest, as text and as JSON. Its MB is 2^20 bytes, as is the MiB of newer releases. */
#include <ctype.h>
#include <math.h>

#include "daemon/imports/reader.h"

/* Its JSON is a page of text. */
#define LARGEST_DOCUMENT (64 * KIB)

static const char tool[] = "perftest";

static const struct column columns[] = {
	{ "#bytes", COLUMN_SIZE, 0, 0 },
	{ "#iterations", COLUMN_ELEMENTS, 0, 0 },
	{ "BW average[MB/sec]", COLUMN_FIGURE, FIGURE_THROUGHPUT, MEBIBYTES },
	{ "BW average[MiB/sec]", COLUMN_FIGURE, FIGURE_THROUGHPUT, MEBIBYTES },
	{ "BW average[Gb/sec]", COLUMN_FIGURE, FIGURE_THROUGHPUT, GIGABITS },
	{ "MsgRate[Mpps]", COLUMN_FIGURE, FIGURE_MESSAGES, 1e6 },
	{ "t_min[usec]", COLUMN_FIGURE, FIGURE_LATENCY_MIN, MICROSECONDS },
	{ "t_max[usec]", COLUMN_FIGURE, FIGURE_LATENCY_MAX, MICROSECONDS },
	{ "t_typical[usec]", COLUMN_FIGURE, FIGURE_LATENCY_P50, MICROSECONDS },
	{ "t_avg[usec]", COLUMN_FIGURE, FIGURE_LATENCY, MICROSECONDS },
	{ "99% percentile[usec]", COLUMN_FIGURE, FIGURE_LATENCY_P99, MICROSECONDS },
	{ 0 },
};

/* Older releases print no mean. */
static void complete(struct reader *reader, struct entry *entry)
{
	struct row *row = entry->row;

	if ((row->figures & (1U << FIGURE_LATENCY | 1U << FIGURE_LATENCY_P50)) ==
	    1U << FIGURE_LATENCY_P50)
		row_measure(row, FIGURE_LATENCY, row->figure[FIGURE_LATENCY_P50]);
}

static const struct layout layout = { .columns = columns, .echoed = true, .complete = complete };

/* "RDMA_Write Bidirectional BW Test" is of ib_write_bw. Returns whether it was a title. */
static bool read_title(struct reader *reader, const char *title)
{
	static const struct {
		const char *start, *name;
	} verbs[] = { { "RDMA_Write", "write" },
		      { "RDMA_Read", "read" },
		      { "Send", "send" },
		      { "Atomic", "atomic" } };
	auto_text struct text name = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (strncmp(title, verbs[i].start, strlen(verbs[i].start)) != 0 ||
		    !strstr(title, "Test") || !(strstr(title, "BW") || strstr(title, "Latency")))
			continue;
		reader_begin_run(reader, tool, title);
		text_addf(&name, "ib_%s_%s", verbs[i].name, strstr(title, "BW") ? "bw" : "lat");
		row_set(&reader->run, TRAIT_BENCHMARK, name.data);
		row_set(&reader->run, TRAIT_DIRECTION,
			strstr(title, "Bidirectional") ? "both" : "");
		row_set(&reader->run, TRAIT_MEMORY,
			reader->launch.memory ? reader->launch.memory : "");
		return true;
	}
	return false;
}

/* The word after @key, be that in JSON, in what older releases write for it, or in the text. */
struct field {
	char text[TRAIT_SIZE];
};

static struct field field_in(const char *text, const char *key)
{
	struct field field = { "" };

	for (const char *at = text; (at = strstr(at, key)); at++) {
		const char *rest = at + strlen(key);

		rest += strspn(rest, "\" \t");
		if (*rest != ':' || (at > text && (isalnum((uint8_t)at[-1]) || at[-1] == '_')))
			continue;
		rest += 1 + strspn(rest + 1, "\" \t");
		memcpy(field.text, rest, MIN(strcspn(rest, "\", \t\r\n}"), sizeof(field.text) - 1));
		break;
	}
	return field;
}

static void read_options(struct reader *reader, const char *text, const char *queues,
			 const char *connection)
{
	if (*field_in(text, queues).text)
		row_set_count(&reader->run, TRAIT_STREAMS,
			      strtoull(field_in(text, queues).text, NULL, 10));
	if (*field_in(text, connection).text)
		row_set(&reader->run, TRAIT_PROTOCOL, field_in(text, connection).text);
	import_add_fact(reader->import, NULL, "device", field_in(text, "Device").text);
}

bool perftest_read_line(struct reader *reader, const char *line)
{
	if (read_title(reader, line))
		return true;
	if (skip_phrase(line, "#bytes #iterations")) {
		if (reader->run.tool != tool || !strcmp(reader->run.trait[TRAIT_BENCHMARK], tool)) {
			reader_begin_run(reader, tool, NULL);
			reader_name_table(reader, &reader->run, line);
		}
		columns_open(reader, &layout, line);
		return true;
	}
	if (reader->run.tool == tool && !reader->columns.layout)
		read_options(reader, line, "Number of qps", "Connection type");
	return false;
}

static double number_in(const char *text, const char *key)
{
	struct field field = field_in(text, key);

	return *field.text ? strtod(field.text, NULL) : NAN;
}

/*
 * The key does not say which unit it has, but the two differ 119-fold, and the message rate
 * tells.
 */
static void read_bandwidth(struct row *row, const char *text)
{
	double average = number_in(text, "BW_average"), messages = 1e6 * number_in(text, "MsgRate");
	double bits = 8 * messages * (double)row->size;

	if (isnan(average) || isnan(messages))
		return;
	row_measure(row, FIGURE_MESSAGES, messages);
	row_measure(row, FIGURE_THROUGHPUT,
		    average * (bits > average * sqrt(MEBIBYTES * GIGABITS) ? GIGABITS : MEBIBYTES));
}

static void read_result(struct reader *reader, const char *text)
{
	static const struct {
		const char *key;
		enum figure figure;
	} times[] = { { "t_avg", FIGURE_LATENCY },
		      { "t_min", FIGURE_LATENCY_MIN },
		      { "t_max", FIGURE_LATENCY_MAX },
		      { "t_typical", FIGURE_LATENCY_P50 },
		      { "percentile_99", FIGURE_LATENCY_P99 } };
	struct row row = reader->run;

	row.size = strtoull(field_in(text, "MsgSize").text, NULL, 10);
	read_bandwidth(&row, text);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (!isnan(number_in(text, times[i].key)))
			row_measure(&row, times[i].figure,
				    MICROSECONDS * number_in(text, times[i].key));
	if (row.size)
		row_import(&row, reader->import);
}

bool perftest_read_document(struct reader *reader, struct span document)
{
	auto_text struct text copy = { 0 };
	char *result, *end;

	text_add_bytes(&copy, document.at,
		       MIN((size_t)(document.end - document.at), LARGEST_DOCUMENT));
	if (!strstr(copy.data, "test_info") ||
	    !read_title(reader, field_in(copy.data, "test").text))
		return false;
	read_options(reader, copy.data, "Number_of_qps", "Connection_type");
	result = strstr(copy.data, "results");
	for (; result && (end = strchr(result, '}')); result = end + 1) {
		*end = '\0';
		read_result(reader, result);
	}
	return true;
}
