/* Strings: a buffer that grows, and care for what people type. */
#pragma once

#include "common/util.h"

/* Starts zeroed. @data is NUL-terminated once anything has been added. */
struct text {
	char *data;
	size_t length;
	size_t capacity;
};

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);

#define text_add_all(text, ...) text_add_strings(text, (const char *const[]){ __VA_ARGS__, NULL })
void text_add_strings(struct text *text, const char *const *strings);

void text_add_u64(struct text *text, uint64_t number);
void text_addf(struct text *text, const char *format, ...) printf_like(2, 3);
void text_add_url_escaped(struct text *text, const char *string);
void text_cut(struct text *text, size_t length); /* to no more than it has */
void text_clear(struct text *text);
void text_free(struct text *text);

#define auto_text __attribute__((cleanup(text_free)))

static inline const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

void text_grow(struct text *text, size_t more);

/* Lengthens it, and returns those bytes for the caller to fill. */
static inline char *text_extend(struct text *text, size_t more)
{
	if (text->length + more >= text->capacity)
		text_grow(text, more);
	text->length += more;
	text->data[text->length] = '\0';
	return text->data + text->length - more;
}

static inline void text_add_char(struct text *text, char letter)
{
	*text_extend(text, 1) = letter;
}

/* Copies what fits, always terminated. Returns false if @source was cut short. */
bool text_copy(char *target, size_t size, const char *source);

/* Strips white space, in place. */
char *text_trim(char *string);

/* Strips white space and then one pair of quotes, in place. */
char *text_unquote(char *string);

/* Turns control characters and bytes that are not UTF-8 into '?'. Returns whether it had to. */
bool text_make_printable(char *string);

/* text_copy(), and then that. Returns whether the copy is exact. */
bool text_copy_printable(char *target, size_t size, const char *source);

/* Compares names of keys, to which letter case and '-' for '_' make no difference. */
bool text_same_key(const char *a, const char *b);

/* The same on every host and in every release: shards and schedules rely on that. */
uint64_t text_hash(const char *string);
