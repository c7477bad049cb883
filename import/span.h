/*
 * Finds the parts of JSON without building its tree, which would take many times the memory of the
 * text. What is cut off yields the parts that are whole.
 */
#pragma once

#include "common/shape.h"

struct span {
	const char *at, *end;
};

/*
 * The value that @text begins with. Returns false if that is cut off; it then reaches to the
 * end.
 */
bool span_of_value(struct span text, struct span *value);

/* Of an object; empty if it has no such member. */
struct span span_member(struct span object, const char *key);

/* Likewise the second, where a key is there twice. */
struct span span_second_member(struct span object, const char *key);

/* Takes the next whole element off an array. */
bool span_next(struct span *array, struct span *element);

/* NULL if it is empty, malformed, or holds more values than any real result has. */
json_object *span_parse(struct span value);

/* Of any length. NULL if it is no string, or an empty one. */
char *span_copy_string(struct span value);

/* An object of some members of one that may be too large to parse. @keys ends with NULL. */
json_object *span_parse_members(struct span object, const char *const *keys);

/* As span_parse(), but faster: other members than those may be left out, and go unchecked. */
json_object *span_parse_only(struct span object, const char *const *keys);

/* Like from_json(). Returns false if it cannot be parsed; @to is then as of an empty object. */
#define span_read(owner, span, to) span_read_shape(&owner##_shape, span, POINTER_TO(owner, to))
bool span_read_shape(const struct shape *shape, struct span span, void *to);

/*
 * Fields for other tools' JSON, which is only read. Writers print a count as 32768.0 or "32768"
 * too; one that is negative or absurd is 0. A number may be in quotes, and a text without them.
 */
extern const struct field_type whole_field, number_field, scalar_field, present_field;

#define FIELD_AS(owner, name, type, its_field, ...)                                                \
	FIELD_OF(owner, name, CHECKED(&MEMBER_OF(owner, name), type, its_field), __VA_ARGS__)
#define WHOLE(owner, name, ...) FIELD_AS(owner, name, uint64_t *, &whole_field, __VA_ARGS__)
#define NUMBER(owner, name, ...) FIELD_AS(owner, name, double *, &number_field, __VA_ARGS__)
#define SCALAR(owner, name, ...) FIELD_AS(owner, name, char(*)[], &scalar_field, __VA_ARGS__)
#define PRESENT(owner, name, key) FIELD_AS(owner, name, bool *, &present_field, AS(key))

static inline bool span_is_empty(struct span span)
{
	return span.at == span.end;
}

static inline json_object *span_parse_member(struct span object, const char *key)
{
	return span_parse(span_member(object, key));
}
