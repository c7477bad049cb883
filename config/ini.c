#include "config/ini.h"

#include <ctype.h>
#include <string.h>

#include "common/encoding.h"

/* More than any section has, and few enough that looking for a repeated one stays quick. */
#define MAX_KEYS 256

/*
 * Where the user's own words begin: the value of labels, holder or devices, or that of a
 * NAME=VALUE such as an option of a DPDK device. The end of the line if it has none.
 */
static const char *free_text_of(const char *line)
{
	const char *separator = line + strcspn(line, "=:");
	auto_free char *copy = must(strndup(line, (size_t)(separator - line)));
	const char *key = text_unquote(copy);

	if (!*separator || text_same_key(key, "labels") || text_same_key(key, "holder") ||
	    text_same_key(key, "devices"))
		return separator;
	return strchrnul(separator + 1, '=');
}

/* In free text "GH#123" and "C#" are words, and "GH# note" is one with a comment. */
static bool is_within_word(const char *mark)
{
	const char *after = mark + strspn(mark, "#;"), *next = after + strspn(after, " \t");

	return !strchr(" \t\"'", mark[-1]) && (next == after || !*next || strchr("#;,", *next));
}

/* Nothing within quotes, or within a file name such as /srv/a#1, begins a comment. */
static void strip_comment(char *line)
{
	const char *free_text = free_text_of(line);
	bool in_file_name = false;
	char quote = '\0';

	for (char *at = line; *at; at++) {
		bool starts_word = at == line || strchr(" \t=:,", at[-1]);

		if (starts_word)
			in_file_name = *at == '/';
		if (quote) {
			if (*at == quote)
				quote = '\0';
		} else if ((*at == '"' || *at == '\'') && starts_word && strchr(at + 1, *at)) {
			quote = *at;
		} else if ((*at == '#' || *at == ';') && !in_file_name) {
			if (at <= free_text || !is_within_word(at)) {
				*at = '\0';
				return;
			}
			at += strspn(at, "#;") - 1;
		}
	}
}

static int read_heading(struct ini *ini, char *text, unsigned int line, struct error *error)
{
	char *close = strrchr(text, ']'), *kind, *name;

	if (!close || close[1])
		return error_set(error, EINVAL, "'%.40s' should end with ']'", text);
	*close = '\0';
	kind = text_trim(text + 1);
	name = kind + strcspn(kind, " \t");
	if (*name)
		*name++ = '\0';
	ini->sections = array_grow(ini->sections, ini->count, sizeof(*ini->sections));
	ini->sections[ini->count++] =
		(struct ini_section){ .kind = kind, .name = text_unquote(name), .line = line };
	return 0;
}

static int add_entry(struct ini_section *section, struct ini_entry entry, struct error *error)
{
	const struct ini_entry *earlier = ini_find(section, entry.key);

	if (earlier)
		return error_set(error, EINVAL, "%.40s: already set on line %u", entry.key,
				 earlier->line);
	if (section->count == MAX_KEYS)
		return error_set(error, EINVAL, "a section holds at most %d keys", MAX_KEYS);
	section->entries = array_grow(section->entries, section->count, sizeof(entry));
	section->entries[section->count++] = entry;
	return 0;
}

static int read_entry(struct ini *ini, char *text, unsigned int line, struct error *error)
{
	char *separator = text + strcspn(text, "=:");
	struct ini_entry entry = { .line = line };

	if (!*separator || separator == text)
		return error_set(error, EINVAL, "'%.40s' is neither a [section] nor key = value",
				 text);
	*separator = '\0';
	entry.key = text_unquote(text);
	entry.value = text_unquote(separator + 1);
	if (!ini->count)
		return error_set(
			error, EINVAL,
			"%.40s: stands before any section, such as [daemon] or [path NAME]",
			entry.key);
	return add_entry(&ini->sections[ini->count - 1], entry, error);
}

int ini_parse(struct ini *ini, struct error *error)
{
	char *rest;

	if (encoding_normalise(&ini->content, error) < 0)
		return ini_blame(ini, 1, error);
	rest = ini->content.data;
	for (unsigned int line = 1; rest; line++) {
		char *text = strsep(&rest, "\n");

		strip_comment(text);
		text = text_trim(text);
		if (*text && (*text == '[' ? read_heading : read_entry)(ini, text, line, error) < 0)
			return ini_blame(ini, line, error);
	}
	return 0;
}

void ini_free(struct ini *ini)
{
	for (size_t i = 0; i < ini->count; i++)
		free(ini->sections[i].entries);
	free(ini->sections);
	text_free(&ini->content);
}

const struct ini_entry *ini_find(const struct ini_section *section, const char *key)
{
	for (size_t i = 0; i < section->count; i++)
		if (text_same_key(section->entries[i].key, key))
			return &section->entries[i];
	return NULL;
}

int ini_blame(const struct ini *ini, unsigned int line, struct error *error)
{
	error_prefix(error, "%.200s:%u: ", ini->file, line);
	return -EINVAL;
}

int ini_blame_key(const struct ini *ini, const struct ini_section *section, struct error *error)
{
	const struct ini_entry *entry = ini_find(section, error->field);

	return ini_blame(ini, entry ? entry->line : section->line, error);
}
