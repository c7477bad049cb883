#include "common/encoding.h"

#include <string.h>

static const struct {
	const char *found, *meant;
} lookalikes[] = {
	{ "\r\n", "\n" },   { "\r", "\n" },     { "\ufeff", "" },  { "\u200b", "" },
	{ "\u00a0", " " },  { "\u202f", " " },  { "\u2009", " " }, { "\u3000", " " },
	{ "\u201c", "\"" }, { "\u201d", "\"" }, { "\u2018", "'" }, { "\u2019", "'" },
	{ "\u2011", "-" },  { "\u2013", "-" },  { "\x1a", "" },
};

static void add_utf8(struct text *text, uint32_t code)
{
	static const uint8_t lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	text_add_bytes(text, &(uint8_t){ lead[following] | code >> 6 * following }, 1);
	while (following--)
		text_add_bytes(text, &(uint8_t){ 0x80 | (code >> 6 * following & 0x3f) }, 1);
}

/* @high is the index of the more significant byte in each pair. */
static void decode_utf16(struct text *content, size_t high)
{
	const uint8_t *bytes = (const uint8_t *)content->data;
	struct text decoded = { 0 };
	uint32_t first_half = 0;

	text_add(&decoded, "");
	for (size_t at = 0; at + 1 < content->length; at += 2) {
		uint32_t unit = (uint32_t)bytes[at + high] << 8 | bytes[at + !high];

		if ((unit & 0xfc00) == 0xd800)
			first_half = unit & 0x3ff;
		else if ((unit & 0xfc00) == 0xdc00)
			add_utf8(&decoded, 0x10000 + (first_half << 10 | (unit & 0x3ff)));
		else
			add_utf8(&decoded, unit);
	}
	text_free(content);
	*content = decoded;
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
	const char *from;
	char *to;

	text_add(content, "");
	from = content->data;
	if (content->length >= 2 && (!memcmp(from, "\xff\xfe", 2) || (from[0] && !from[1])))
		decode_utf16(content, 1);
	else if (content->length >= 2 && (!memcmp(from, "\xfe\xff", 2) || (!from[0] && from[1])))
		decode_utf16(content, 0);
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
