/*
 * JUnit XML, as CI servers read it. Whatever goes in stays text: what XML 1.0 cannot hold becomes
 * '?'. A document is junit_begin(), any number of junit_add_suite(), and junit_end().
 */
#pragma once

#include "common/text.h"

/* An error is what could not be judged. It comes first, so that nothing passes by default. */
enum junit_result { JUNIT_ERROR, JUNIT_FAILURE, JUNIT_SKIPPED, JUNIT_PASSED, JUNIT_RESULTS };

/* Any string may be NULL. */
struct junit_case {
	const char *group, *name; /* CI servers follow a case from run to run by these two */
	enum junit_result result;
	const char *type, *message; /* why it did not pass: in a word, and in a sentence */
	const char *output;         /* lines with its figures */
	double seconds;             /* 0 or NAN if that is not known */
};

/* Starts zeroed, but for the first three, which may be unknown. */
struct junit_suite {
	const char *name, *host;
	uint64_t started; /* wall clock */

	size_t counts[JUNIT_RESULTS];
	double seconds;
	struct text properties, cases;
};

/* One without a value is left out. */
void junit_property(struct junit_suite *suite, const char *name, const char *value);
void junit_case(struct junit_suite *suite, const struct junit_case *test);

void junit_begin(struct text *document);

/* Frees @suite. */
void junit_add_suite(struct text *document, struct junit_suite *suite);
void junit_end(struct text *document);

void junit_suite_free(struct junit_suite *suite);
