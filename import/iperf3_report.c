#include "import/iperf3_report.h"

#include <math.h>

#include "import/words.h"

/* "Gbits/sec" is decimal, and "MBytes/sec" binary. */
static double read_unit(const char *word)
{
	static const char prefixes[] = "KMGT";
	const char *prefix = *word ? strchr(prefixes, *word) : NULL;
	double power = prefix ? (double)(prefix - prefixes + 1) : 0;

	word += prefix != NULL;
	if (!strcmp(word, "bits/sec"))
		return pow(1000, power);
	return !strcmp(word, "Bytes/sec") ? 8 * pow(1024, power) : NAN;
}

/* The percentage that follows has only two digits. */
static double read_loss(const char *word)
{
	char *slash;
	double lost = strtod(word, &slash);
	double total = slash > word && *slash == '/' ? strtod(slash + 1, NULL) : 0;

	return total > 0 ? MAX(lost, 0) / total : NAN;
}

static bool read_figures(const char *text, struct report *report)
{
	struct words words;
	char *end;

	report->start = strtod(text, &end);
	if (*end != '-')
		return false;
	report->stop = strtod(end + 1, &end);
	words_split(&words, end);
	report->rate = strtod(words_at(&words, 3), &end) * read_unit(words_at(&words, 4));
	report->udp = !strcmp(words_at(&words, 6), "ms");
	report->loss = report->udp ? read_loss(words_at(&words, 7)) : NAN;
	report->end = END_UNNAMED;
	for (size_t i = 5; i < words.count; i++) {
		report->omitted |= !strcmp(words.word[i], "(omitted)");
		if (!strcmp(words.word[i], "sender") || !strcmp(words.word[i], "receiver"))
			report->end = *words.word[i] == 's' ? END_SENDER : END_RECEIVER;
	}
	return !strcmp(words_at(&words, 0), "sec") && !*end && isfinite(report->rate);
}

static bool read_report(const char *text, struct report *report)
{
	const char *rest = skip_phrase(text, "[SUM]");
	char *end;

	*report = (struct report){ .stream = STREAM_SUM };
	if (!rest) {
		report->stream = strtol(text + 1, &end, 10);
		if (end == text + 1 || *end != ']')
			return false;
		rest = end + 1;
	}
	if (*rest == '[' && strnlen(rest, strlen("[TX-C]")) == strlen("[TX-C]")) {
		report->bidirectional = true;
		report->from_server = rest[4] == 'S';
		report->reverse_half = (rest[1] == 'T') == report->from_server;
		rest += strlen("[TX-C]");
	}
	return read_figures(rest, report);
}

const char *report_find(const char *line, struct report *report)
{
	const char *unit = strstr(line, "s/sec"), *at = line;

	for (int tries = 0; unit && tries < 8 && (at = strchr(at, '[')) && at < unit; tries++, at++)
		if (read_report(at, report))
			return at;
	return NULL;
}
