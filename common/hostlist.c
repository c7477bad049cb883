#include "common/hostlist.h"

#include <ctype.h>
#include <string.h>

#include "common/json.h"

#define DIGITS "0123456789"
#define MOST_DIGITS 9

int host_check(const char *name, struct error *error)
{
	bool valid = isalnum((uint8_t)*name) || *name == ':';

	for (const char *at = name; *at; at++)
		valid &= isalnum((uint8_t)*at) || strchr("_-.:", *at);
	if (!valid || strlen(name) >= HOST_SIZE)
		return error_set(error, EINVAL, "'%.64s' is not a host's name or address", name);
	/* One colon is no IPv6 address. */
	if (strchr(name, ':') && strchr(name, ':') == strrchr(name, ':'))
		return error_set(error, EINVAL,
				 "leave the port out of '%.64s'; all hosts share one", name);
	return 0;
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, DIGITS)] && strlen(text) <= MOST_DIGITS;
}

/* Each of @stems, followed by each number of @ranges. A number is as wide as its range's first. */
static int multiply(struct names *stems, const char *ranges, struct error *error)
{
	auto_names struct names product = { 0 };

	for (size_t i = 0; i < stems->count; i++) {
		auto_free char *copy = must_strdup(ranges);

		for (char *rest = copy; rest;) {
			char *end = strsep(&rest, ",");
			const char *first = text_trim(strsep(&end, "-"));
			const char *last = end ? text_trim(end) : first;
			long from = strtol(first, NULL, 10), to = strtol(last, NULL, 10);

			if (!is_number(first) || !is_number(last) || from > to)
				return error_set(error, EINVAL,
						 "'[%.40s]' is not a range, such as [001-016,020]",
						 ranges);
			if (product.count + (size_t)(to - from) >= MAX_HOSTS)
				return error_set(error, E2BIG, "more than the limit of %d hosts",
						 MAX_HOSTS);
			for (; from <= to; from++)
				names_addf(&product, "%s%0*ld", stems->name[i], (int)strlen(first),
					   from);
		}
	}
	names_swap(stems, &product);
	return 0;
}

static void extend(struct names *stems, const char *suffix)
{
	auto_names struct names longer = { 0 };

	for (size_t i = 0; i < stems->count; i++)
		names_addf(&longer, "%s%s", stems->name[i], suffix);
	names_swap(stems, &longer);
}

static int expand_word(char *word, struct names *hosts, struct error *error)
{
	auto_names struct names stems = { 0 };

	for (names_add(&stems, strsep(&word, "[")); word;) {
		const char *ranges = strsep(&word, "]");

		if (!word)
			return error_set(error, EINVAL, "'[%.40s' lacks its ']'", ranges);
		if (multiply(&stems, ranges, error) < 0 || host_check(stems.name[0], error) < 0 ||
		    host_check(stems.name[stems.count - 1], error) < 0)
			return -EINVAL;
		if (strcspn(word, "[") >= HOST_SIZE)
			return host_check(word, error);
		extend(&stems, strsep(&word, "["));
	}
	if (hosts->count + stems.count > MAX_HOSTS)
		return error_set(error, E2BIG, "more than the limit of %d hosts", MAX_HOSTS);
	for (size_t i = 0; i < stems.count; i++) {
		if (host_check(stems.name[i], error) < 0)
			return -EINVAL;
		names_add(hosts, stems.name[i]);
	}
	return 0;
}

/* Like strsep() on commas and spaces, but not on those within brackets. */
static char *next_word(char **rest)
{
	char *word = *rest, *at = word;

	for (bool within = false; *at && (within || !strchr(", \t\r\n", *at)); at++)
		within = *at == '[' || (within && *at != ']');
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return text_unquote(word);
}

static int refuse_repeats(const struct names *hosts, struct error *error)
{
	auto_json json_object *seen = json_new_object();

	for (size_t i = 0; i < hosts->count; i++) {
		auto_free char *key = must_strdup(hosts->name[i]);

		for (char *letter = key; *letter; letter++)
			*letter = (char)tolower((uint8_t)*letter);
		if (json_get(seen, key))
			return error_set(error, EINVAL, "%s is listed twice", hosts->name[i]);
		json_put_bool(seen, key, true);
	}
	return 0;
}

int hostlist_expand(const char *text, struct names *hosts, struct error *error)
{
	auto_free char *copy = must_strdup(text);

	for (char *rest = copy; rest;) {
		char *word = next_word(&rest);

		if (*word && expand_word(word, hosts, error) < 0)
			return -EINVAL;
	}
	return hosts->count ? refuse_repeats(hosts, error)
			    : error_set(error, EINVAL, "lists no host");
}
