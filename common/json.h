/* Conveniences over json-c. Getters take NULL objects and never coerce between types. */
#pragma once

#include <json-c/json.h>

#include "common/error.h"

void json_unref(json_object **object);

#define auto_json __attribute__((cleanup(json_unref)))

json_object *json_new_object(void);
json_object *json_new_array(void);

/* To the digits that JSON keeps. */
double json_round(double value);

struct number_text {
	char text[24];
};

/* As "%.12g" does, but with no sign for zero. */
struct number_text json_spell(double value);

/* NULL for NAN. */
json_object *json_new_double(double value);

/* These take over @value, and return it. */
json_object *json_put(json_object *object, const char *key, json_object *value);
json_object *json_append(json_object *array, json_object *value);

void json_put_u64(json_object *object, const char *key, uint64_t value);
void json_put_int(json_object *object, const char *key, int64_t value);
void json_put_bool(json_object *object, const char *key, bool value);

/* What is unknown is absent: these leave out a NULL or empty string, and NAN. */
void json_put_string(json_object *object, const char *key, const char *value);
void json_put_double(json_object *object, const char *key, double value);

json_object *json_get(json_object *object, const char *key);
const char *json_get_string(json_object *object, const char *key); /* "" if absent */
uint64_t json_get_u64(json_object *object, const char *key);       /* 0 if absent */
double json_get_double(json_object *object, const char *key);      /* NAN if absent */
bool json_get_bool(json_object *object, const char *key);

/* 0 and NULL for anything but an array. */
size_t json_length(json_object *array);
json_object *json_at(json_object *array, size_t index);

/* NAN for anything but a number. */
double json_number(json_object *value);

/* The text of a string, number or boolean; "" for NULL. */
const char *json_scalar(json_object *value);

/* Anything but an object has no members. */
json_object *json_members(json_object *object);
#define json_for_each(object, key, value)                                                          \
	json_object_object_foreach(json_members(object), key, value)

/* Shares one member of @source, if it is there, or all of them. */
void json_copy(json_object *target, json_object *source, const char *key);
void json_copy_all(json_object *target, json_object *source);

/* A copy that shares nothing, and so may go to another thread. Takes NULL. */
json_object *json_clone(json_object *source);

/* The member, which @make makes first if it is absent. */
json_object *json_provide(json_object *object, const char *key, json_object *(*make)(void));

/* One JSON object with nothing after it. Takes what json-c does, since that may have been stored.
 */
int json_parse(const char *text, size_t length, json_object **object, struct error *error);

/* Takes only what RFC 8259 allows. @text must end with a NUL at @length. */
int json_parse_strictly(const char *text, size_t length, json_object **object, struct error *error);

/* Makes what json-c has parsed print as JSON: NaN and Infinity become strings. Returns @parsed. */
json_object *json_mend_numbers(json_object *parsed);

/* Of text that this process has made. */
json_object *json_from_own(const char *text);

/* Lives until @object changes or goes. */
const char *json_text(json_object *object);
