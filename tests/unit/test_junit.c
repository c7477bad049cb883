#include "report/junit.h"
#include "tests/unit/unit.h"

static struct text document_of(struct junit_suite *suite)
{
	struct text document = { 0 };

	junit_begin(&document);
	junit_add_suite(&document, suite);
	junit_end(&document);
	return document;
}

TEST(junit_counts_its_cases_and_passes_none_by_default)
{
	struct junit_suite suite = { .name = "nightly", .started = 86400 * SECOND };
	auto_text struct text xml = { 0 };

	junit_case(&suite, &(struct junit_case){ .name = "unset", .seconds = NAN });
	junit_case(&suite, &(struct junit_case){ .result = JUNIT_PASSED, .seconds = 1.5 });
	junit_case(&suite, &(struct junit_case){ .result = JUNIT_FAILURE, .seconds = INFINITY });
	junit_case(&suite, &(struct junit_case){ .result = JUNIT_FAILURE, .seconds = 1 });
	xml = document_of(&suite);
	assert_contains(xml.data, "<testsuite name=\"nightly\" timestamp=\"1970-01-02T00:00:00\" "
				  "tests=\"4\" failures=\"2\" errors=\"1\" skipped=\"0\" "
				  "time=\"2.500\">");
	assert_contains(xml.data, "name=\"unset\" time=\"0.000\">\n      <error>");
}

TEST(junit_keeps_any_bytes_as_text)
{
	const char *hostile = "]]><a b=\"&\">\x1b\xff\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80±\nnext";
	struct junit_suite suite = { 0 };
	auto_text struct text xml = { 0 };

	junit_property(&suite, "label", hostile);
	junit_case(&suite, &(struct junit_case){ .result = JUNIT_PASSED, .output = hostile });
	xml = document_of(&suite);
	assert_contains(xml.data, "value=\"]]&gt;&lt;a b=&quot;&amp;&quot;&gt;???????±?next\"");
	assert_contains(xml.data, "&gt;???????±\nnext</system-out>");
}
