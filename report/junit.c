#include "report/junit.h"

#include <string.h>

#include "common/units.h"

/* U+FFFE and U+FFFF are sound UTF-8, and no characters of XML. */
static bool is_noncharacter(const char *at)
{
	return !strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3);
}

static const char *entity_for(char character)
{
	switch (character) {
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '&':
		return "&amp;";
	case '"':
		return "&quot;";
	default:
		return NULL;
	}
}

static void add_escaped(struct text *xml, const char *string, size_t length)
{
	auto_free char *printable = must(strndup(string, length));

	text_make_printable(printable);
	for (const char *at = printable; *at; at++) {
		if (is_noncharacter(at)) {
			text_add(xml, "?");
			at += 2;
		} else if (entity_for(*at)) {
			text_add(xml, entity_for(*at));
		} else {
			text_add_bytes(xml, at, 1);
		}
	}
}

static void add_lines(struct text *xml, const char *lines)
{
	while (lines && *lines) {
		size_t length = strcspn(lines, "\n");

		add_escaped(xml, lines, length);
		lines += length;
		if (*lines)
			text_add_bytes(xml, lines++, 1);
	}
}

static void add_attribute(struct text *xml, const char *name, const char *value)
{
	if (!value)
		return;
	text_addf(xml, " %s=\"", name);
	add_escaped(xml, value, strlen(value));
	text_add(xml, "\"");
}

void junit_property(struct junit_suite *suite, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	text_add(&suite->properties, "      <property");
	add_attribute(&suite->properties, "name", name);
	add_attribute(&suite->properties, "value", value);
	text_add(&suite->properties, "/>\n");
}

/* Some servers show the attribute, and some the element's text. */
static void add_reason(struct text *xml, const struct junit_case *test)
{
	static const char *const elements[] = {
		[JUNIT_ERROR] = "error", [JUNIT_FAILURE] = "failure", [JUNIT_SKIPPED] = "skipped"
	};

	text_addf(xml, "      <%s", elements[test->result]);
	add_attribute(xml, "type", test->type);
	add_attribute(xml, "message", test->message);
	text_add(xml, ">");
	add_lines(xml, test->message);
	text_addf(xml, "</%s>\n", elements[test->result]);
}

void junit_case(struct junit_suite *suite, const struct junit_case *test)
{
	double seconds = test->seconds > 0 && test->seconds < UINT32_MAX ? test->seconds : 0;
	struct text *xml = &suite->cases;

	suite->counts[test->result]++;
	suite->seconds += seconds;
	text_add(xml, "    <testcase");
	add_attribute(xml, "classname", test->group ?: "");
	add_attribute(xml, "name", test->name ?: "");
	text_addf(xml, " time=\"%.3f\">\n", seconds);
	if (test->result != JUNIT_PASSED)
		add_reason(xml, test);
	if (test->output && *test->output) {
		text_add(xml, "      <system-out>");
		add_lines(xml, test->output);
		text_add(xml, "</system-out>\n");
	}
	text_add(xml, "    </testcase>\n");
}

void junit_begin(struct text *document)
{
	text_add(document, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
}

/* The format's timestamp has neither a fraction nor a zone. Ours is in UTC. */
static void open_suite(struct text *xml, const struct junit_suite *suite)
{
	const size_t *counts = suite->counts;
	struct time_text time = time_format(suite->started);

	text_add(xml, "  <testsuite");
	add_attribute(xml, "name", suite->name ?: "");
	add_attribute(xml, "hostname", suite->host && *suite->host ? suite->host : NULL);
	if (suite->started)
		text_addf(xml, " timestamp=\"%.*s\"", (int)strcspn(time.text, ".Z"), time.text);
	text_addf(xml,
		  " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
		  counts[JUNIT_ERROR] + counts[JUNIT_FAILURE] + counts[JUNIT_SKIPPED] +
			  counts[JUNIT_PASSED],
		  counts[JUNIT_FAILURE], counts[JUNIT_ERROR], counts[JUNIT_SKIPPED],
		  suite->seconds);
}

void junit_add_suite(struct text *document, struct junit_suite *suite)
{
	open_suite(document, suite);
	if (suite->properties.length)
		text_addf(document, "    <properties>\n%s    </properties>\n",
			  suite->properties.data);
	text_add(document, text_string(&suite->cases));
	text_add(document, "  </testsuite>\n");
	junit_suite_free(suite);
}

void junit_end(struct text *document)
{
	text_add(document, "</testsuites>\n");
}

void junit_suite_free(struct junit_suite *suite)
{
	text_free(&suite->properties);
	text_free(&suite->cases);
	*suite = (struct junit_suite){ 0 };
}
