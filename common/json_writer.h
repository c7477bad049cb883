/*
 * Writes JSON value by value, as json-c's objects or straight into a text. The text is what
 * json_text() would make of the objects, and far faster: a large sweep would be a million of them.
 */
#pragma once

#include "common/json.h"
#include "common/text.h"

/* Of one object or array. The outermost takes one value, and starts zeroed but for @text. */
struct json_writer {
	struct text *text; /* NULL while it makes @tree */
	json_object *tree;
	size_t count; /* of the values so far */

	const char *key; /* of the next value of an object; it must last until that has ended */
	bool key_lasts;  /* for as long as the program, and needs no escapes */

	struct json_writer *outer;
	size_t before, start; /* in the text: where the comma and key begin, and the bracket */
	char closing;
};

/* These return @object. Its keys must differ. */
static inline struct json_writer *json_key(struct json_writer *object, const char *key)
{
	object->key = key;
	object->key_lasts = false;
	return object;
}

static inline struct json_writer *json_own_key(struct json_writer *object, const char *literal)
{
	json_key(object, literal)->key_lasts = true;
	return object;
}

/* Nothing else may be written to @outer until json_end(). */
struct json_writer json_begin_object(struct json_writer *outer);
struct json_writer json_begin_array(struct json_writer *outer);

/* One that is empty is left out, unless it is @always there. */
void json_end(struct json_writer *inner, bool always);

void json_write_null(struct json_writer *out);
void json_write_bool(struct json_writer *out, bool value);
void json_write_u64(struct json_writer *out, uint64_t value);
void json_write_int(struct json_writer *out, int64_t value);
void json_write_double(struct json_writer *out, double value); /* nothing for NAN */
void json_write_string(struct json_writer *out, const char *value);

/* Takes over @value, and writes nothing for NULL. */
void json_write_tree(struct json_writer *out, json_object *value);

/* From here on its keys may repeat, and the last value counts. That is slower. */
void json_allow_repeats(struct json_writer *object);
