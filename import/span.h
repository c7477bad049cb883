/*
 * Finds the parts of JSON without building its tree, which would take many times the memory of the
 * text. What is cut off yields the parts that are whole.
 */
#pragma once

#include "common/json.h"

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

/* Some writers print every number as "32768.0". 0 if it is absent, negative or absurd. */
uint64_t count_of(json_object *value);

static inline uint64_t member_count(json_object *object, const char *key)
{
	return count_of(json_get(object, key));
}

static inline bool span_is_empty(struct span span)
{
	return span.at == span.end;
}

static inline json_object *span_parse_member(struct span object, const char *key)
{
	return span_parse(span_member(object, key));
}
