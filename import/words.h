/* Lines of a log, as launchers and people leave them. */
#pragma once

#include <string.h>

#include "common/util.h"

#define MAX_WORDS 128
#define LONGEST_LINE 4096

/* What is beyond either limit is left out. */
struct words {
	size_t count;
	char *word[MAX_WORDS];
	char text[LONGEST_LINE];
};

/* At blanks, and at the bars of a table that is drawn with them. */
void words_split(struct words *words, const char *text);

/* "" beyond the last. */
static inline const char *words_at(const struct words *words, size_t index)
{
	return index < words->count ? words->word[index] : "";
}

/* The word that follows @word; "" if there is none. */
const char *words_after(const struct words *words, const char *word);

/* What follows @start in @text, whatever the blanks and letter case of either; NULL if it does not
 * begin so. */
const char *skip_phrase(const char *text, const char *start);

/* What follows the first @part of @text; "" if it has none. */
static inline const char *text_after(const char *text, const char *part)
{
	return strstr(text, part) ? strstr(text, part) + strlen(part) : "";
}

/* The number that @text begins with, or 0. */
static inline uint64_t text_count(const char *text)
{
	return strtoull(text, NULL, 10);
}

static inline bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t' || letter == '\r';
}

static inline const char *skip_blanks(const char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

static inline const char *base_name(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/*
 * Skips what launchers and logs put before each line, such as "[1,0]<stdout>:", " 0: " or a time.
 * *@kinds gets a bit for each kind that it met, of those @allowed.
 */
const char *skip_prefixes(const char *line, unsigned int allowed, unsigned int *kinds);

/* Removes a terminal's colours, and the tags that mpirun puts where a line was written in parts. */
void line_tidy(char *line);
