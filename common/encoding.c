#include "common/encoding.h"

#include <iconv.h>
#include <string.h>

static const struct {
	const char *found, *meant;
} lookalikes[] = {
	{ "\r\n", "\n" },   { "\r", "\n" },     { "\ufeff", "" },  { "\u200b", "" },
	{ "\u00a0", " " },  { "\u202f", " " },  { "\u2009", " " }, { "\u3000", " " },
	{ "\u201c", "\"" }, { "\u201d", "\"" }, { "\u2018", "'" }, { "\u2019", "'" },
	{ "\u2011", "-" },  { "\u2013", "-" },  { "\x1a", "" },
};

/* NULL for UTF-8. Every format that we read starts with a byte-order mark or with ASCII. */
static const char *utf16_charset(const struct text *content)
{
	const char *start = content->data;

	if (content->length < 2)
		return NULL;
	if (!memcmp(start, "\xff\xfe", 2) || (start[0] && !start[1]))
		return "UTF-16LE";
	return !memcmp(start, "\xfe\xff", 2) || (!start[0] && start[1]) ? "UTF-16BE" : NULL;
}

static int convert_to_utf8(struct text *content, const char *charset, struct error *error)
{
	size_t left = content->length, size = 2 * left, room = size;
	auto_free char *converted = must_calloc(size, 1);
	char *from = content->data, *to = converted;
	iconv_t converter = iconv_open("UTF-8", charset);

	if ((intptr_t)converter == -1)
		return error_from_errno(error, "cannot convert from %s", charset);
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	if (left)
		return error_set(error, EINVAL,
				 "this is not text: it begins as %s, which byte %zu is not",
				 charset, content->length - left + 1);
	text_clear(content);
	text_add_bytes(content, converted, size - room);
	return 0;
}

static size_t replace_lookalike(const char *from, char **to)
{
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++) {
		size_t length = strlen(lookalikes[i].found);

		if (strncmp(from, lookalikes[i].found, length) != 0)
			continue;
		if (*lookalikes[i].meant)
			*(*to)++ = *lookalikes[i].meant;
		return length;
	}
	*(*to)++ = *from;
	return 1;
}

int encoding_normalise(struct text *content, struct error *error)
{
	const char *charset = utf16_charset(content), *from;
	char *to;

	text_add(content, "");
	if (charset && convert_to_utf8(content, charset, error) < 0)
		return -EINVAL;
	if (strlen(content->data) != content->length)
		return error_set(error, EINVAL, "this is not text: it holds a NUL byte");

	for (from = to = content->data; *from;) {
		if ((*from >= ' ' && *from <= '~') || *from == '\n' || *from == '\t')
			*to++ = *from++;
		else
			from += replace_lookalike(from, &to);
	}
	*to = '\0';
	content->length = (size_t)(to - content->data);
	return 0;
}

static int parse_with(int (*parse)(const char *, size_t, json_object **, struct error *),
		      const struct text *content, json_object **object, struct error *error)
{
	size_t skipped = strncmp(text_string(content), "\xef\xbb\xbf", 3) != 0 ? 0 : 3;
	auto_text struct text mended = { 0 };
	struct error ignored;

	if (!parse(text_string(content) + skipped, content->length - skipped, object, error))
		return 0;
	text_add_bytes(&mended, text_string(content), content->length);
	if (encoding_normalise(&mended, &ignored) < 0)
		return -EINVAL;
	return parse(mended.data, mended.length, object, &ignored);
}

int encoding_parse_json(const struct text *content, json_object **object, struct error *error)
{
	return parse_with(json_parse, content, object, error);
}

int encoding_parse_request(const struct text *content, json_object **object, struct error *error)
{
	return parse_with(json_parse_strictly, content, object, error);
}
