#include "import/glue.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "import/words.h"

/* The size, the count and the type come before the first place where other output can. */
#define LEADING_WORDS 3

static const char digits[] = "0123456789";

/* The longest value that @word can begin with; NULL if a host's digits may be part of it. */
static const char *end_of_value(const char *word)
{
	static const char *const values[] = { "N/A", "-1",  "none", "sum",   "prod",
					      "max", "min", "avg",  "mulsum" };
	size_t length = strspn(word, digits);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (!strncmp(word, values[i], strlen(values[i])))
			return word + strlen(values[i]);
	if (!fnmatch("[0-9]e[-+][0-9][0-9]*", word, 0))
		return word + strlen("1e-07");
	if (length && word[length] == '.')
		return word + length + 1 + strspn(word + length + 1, digits);
	/* No count has a leading zero. */
	if (*word == '0')
		return word + 1;
	return length <= 1 || word[length] == '[' ? word + length : NULL;
}

/* NCCL's log begins with "HOST:PID:TID", and a host's name may begin like a number. */
static const char *start_of_host(const char *word, const char *colon, json_object *hosts)
{
	char name[HOST_NAME_MAX + 1];

	for (const char *at = colon - MIN(colon - word, HOST_NAME_MAX); at < colon; at++) {
		*(char *)mempcpy(name, at, (size_t)(colon - at)) = '\0';
		if (json_get(hosts, name))
			return at;
	}
	return end_of_value(word);
}

static bool is_glued(const char *word, size_t length)
{
	if (!strncmp(word, "N/A", strlen("N/A")))
		return length > strlen("N/A");
	return isdigit((uint8_t)word[*word == '-']) && strspn(word, "0123456789.e+-*") < length;
}

static const char *find_other_log(const char *line)
{
	for (size_t count = 0; *(line = skip_blanks(line)); count++) {
		size_t length = strcspn(line, " \t\r");

		if (count >= LEADING_WORDS && is_glued(line, length))
			return end_of_value(line);
		line += length;
	}
	return NULL;
}

size_t glue_find(const char *line, json_object *hosts)
{
	const char *colon = line + strcspn(line, ":["), *word = colon, *end;

	if (*colon == ':' && strstr(colon, " NCCL ")) {
		while (word > line && !is_blank(word[-1]))
			word--;
		end = word > skip_blanks(line) ? start_of_host(word, colon, hosts) : line;
	} else {
		end = find_other_log(line);
	}
	return end ? (size_t)(end - line) : strlen(line);
}
