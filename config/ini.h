/*
 * The syntax of the config file. inih would not do: as distributions build it, it cuts long lines
 * and section names short without a word, and never reports a section that has no keys.
 */
#pragma once

#include "common/error.h"
#include "common/text.h"

struct ini_entry {
	const char *key, *value;
	unsigned int line;
};

/* "[kind name]"; the name may be empty. */
struct ini_section {
	const char *kind, *name;
	unsigned int line;
	size_t count;
	struct ini_entry *entries;
};

struct ini {
	const char *file;
	struct text content; /* the strings above point into it */
	size_t count;
	struct ini_section *sections;
};

/* Parses ini->content. Free @ini whatever the outcome. */
int ini_parse(struct ini *ini, struct error *error);
void ini_free(struct ini *ini);

const struct ini_entry *ini_find(const struct ini_section *section, const char *key);

/* Puts "FILE:LINE: " in front of the message, and returns -EINVAL. */
int ini_blame(const struct ini *ini, unsigned int line, struct error *error);

/* Likewise, with the line of the key that @error blames, or else that of the heading. */
int ini_blame_key(const struct ini *ini, const struct ini_section *section, struct error *error);
