#include "host/ports/statistics.h"

#include <ctype.h>
#include <string.h>

#include "common/encoding.h"

void statistics_add(struct statistics *statistics, const char *name, size_t length, uint64_t value)
{
	struct statistic *entry;

	/* Chelsio pads its names with spaces, and OCTEON ends some with a colon. */
	length = strnlen(name, MIN(length, sizeof(entry->name) - 1));
	while (length && strchr(" :", name[length - 1]))
		length--;
	statistics->entry = array_grow(statistics->entry, statistics->count, sizeof(*entry));
	entry = &statistics->entry[statistics->count++];
	*entry = (struct statistic){ .value = value };
	memcpy(entry->name, name, length);
}

const struct statistic *statistics_find(const struct statistics *statistics, const char *name)
{
	for (size_t i = 0; i < statistics->count; i++)
		if (!strcasecmp(statistics->entry[i].name, name))
			return &statistics->entry[i];
	return NULL;
}

void statistics_free(struct statistics *statistics)
{
	free(statistics->entry);
	*statistics = (struct statistics){ 0 };
}

static bool is_thousands_mark(const char *at)
{
	return *at && strchr(",' ", *at) && strspn(at + 1, "0123456789") == 3;
}

/* mlnx_perf groups the digits, and puts a unit after them. */
static int parse_count(const char *text, uint64_t *value)
{
	for (*value = 0; isdigit((uint8_t)*text); text += 1 + is_thousands_mark(text + 1))
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return -ERANGE;
	return *text && !isspace((uint8_t)*text) ? -EINVAL : 0;
}

/* A name may hold colons too: "[0]: rx_ucast_packets: 7". */
static int parse_line(struct statistics *statistics, char *line, struct error *error)
{
	char *colon, *name, *number;
	uint64_t value;

	*strchrnul(line, '#') = '\0';
	colon = strrchr(line, ':');
	if (!colon)
		return 0;
	*colon = '\0';
	name = text_unquote(line);
	number = text_unquote(colon + 1);
	if (!isdigit((uint8_t)*number))
		return 0;
	/* A name without '_' or '-' is more likely part of a prompt or a date. */
	if (parse_count(number, &value) < 0)
		return strchr(name, ' ') || !strpbrk(name, "_-")
			       ? 0
			       : error_set(error, EINVAL, "%.48s: '%.40s' is not a count", name,
					   number);
	if (statistics->count && !strchr(name, ' ') && !strcmp(statistics->entry[0].name, name))
		return error_set(error, EINVAL, "%.48s comes again: this is more than one listing",
				 name);
	statistics_add(statistics, name, SIZE_MAX, value);
	return 0;
}

int statistics_parse(struct statistics *statistics, struct text *content, struct error *error)
{
	char *rest;

	if (encoding_normalise(content, error) < 0)
		return -EINVAL;
	rest = content->data;
	for (unsigned int line = 1; rest; line++) {
		if (parse_line(statistics, strsep(&rest, "\n"), error) < 0) {
			error_prefix(error, "line %u: ", line);
			return -EINVAL;
		}
	}
	if (!statistics->count)
		return error_set(error, EINVAL, "no line is 'name: count', as from ethtool -S");
	return 0;
}
