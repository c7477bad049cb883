/* The options that perftest lists below its title, and in the "test_info" of its JSON. */
#pragma once

#include <string.h>

#include "import/row.h"

struct token {
	char text[2 * TRAIT_SIZE];
};

/* The word after @key, be that in JSON, in what older releases write for it, or in the text. */
struct token field_in(const char *text, const char *key);

static inline bool is_named(const struct row *row, const char *part)
{
	return strstr(row->trait[TRAIT_BENCHMARK], part);
}

/* Of a line of the text, or of all the JSON. */
void perftest_read_options(struct row *run, const char *text);
