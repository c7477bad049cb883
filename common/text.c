#include "common/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void text_grow(struct text *text, size_t more)
{
	text->capacity = MAX(2 * (text->length + more + 1), 128);
	text->data = must_resize(text->data, text->capacity, 1);
}

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	memcpy(text_extend(text, length), bytes, length);
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_add_strings(struct text *text, const char *const *strings)
{
	while (*strings)
		text_add(text, *strings++);
}

void text_add_u64(struct text *text, uint64_t number)
{
	char digits[20];
	size_t first = sizeof(digits);

	do {
		digits[--first] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	text_add_bytes(text, digits + first, sizeof(digits) - first);
}

void text_addf(struct text *text, const char *format, ...)
{
	auto_free char *formatted = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&formatted, format, arguments) < 0)
		formatted = NULL;
	va_end(arguments);
	text_add(text, must(formatted));
}

void text_add_url_escaped(struct text *text, const char *string)
{
	for (; *string; string++)
		text_addf(text,
			  isalnum((uint8_t)*string) || strchr("-_", *string) ? "%c" : "%%%02X",
			  (uint8_t)*string);
}

void text_cut(struct text *text, size_t length)
{
	text->length = length;
	if (text->data)
		text->data[length] = '\0';
}

void text_clear(struct text *text)
{
	text_cut(text, 0);
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

bool text_copy(char *target, size_t size, const char *source)
{
	size_t length = strnlen(source, size - 1);

	memcpy(target, source, length);
	target[length] = '\0';
	return source[length] == '\0';
}

char *text_trim(char *string)
{
	size_t length;

	while (isspace((unsigned char)*string))
		string++;
	length = strlen(string);
	while (length && isspace((unsigned char)string[length - 1]))
		length--;
	string[length] = '\0';
	return string;
}

char *text_unquote(char *string)
{
	char *last;

	string = text_trim(string);
	if (*string != '"' && *string != '\'')
		return string;
	last = strchr(string + 1, *string);
	if (!last || last[1])
		return string;
	*last = '\0';
	return text_trim(string + 1);
}

/* The length of the printable UTF-8 character at @bytes, or 0. */
static size_t printable_length(const unsigned char *bytes)
{
	/* The two-byte minimum also rules out the C1 controls. */
	static const uint32_t smallest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = (bytes[0] >= 0xc0) * 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0xffU >> (length + 1));

	if (bytes[0] < 0x80)
		return bytes[0] >= 0x20 && bytes[0] != 0x7f;
	if (!length || bytes[0] >= 0xf8)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

bool text_make_printable(char *string)
{
	bool changed = false;

	while (*string) {
		size_t length = printable_length((unsigned char *)string);

		if (!length) {
			*string = '?';
			changed = true;
		}
		string += MAX(length, 1);
	}
	return changed;
}

bool text_copy_printable(char *target, size_t size, const char *source)
{
	bool whole = text_copy(target, size, source);

	return !text_make_printable(target) && whole;
}

static int key_letter(char letter)
{
	return letter == '-' ? '_' : tolower((unsigned char)letter);
}

bool text_same_key(const char *a, const char *b)
{
	while (*a && key_letter(*a) == key_letter(*b))
		a++, b++;
	return !*a && !*b;
}

/* FNV-1a, and then a mix so that names which differ in the last digit end up far apart. */
uint64_t text_hash(const char *string)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *string; string++)
		hash = (hash ^ (uint8_t)*string) * UINT64_C(0x100000001b3);
	hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}
