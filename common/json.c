#include "common/json.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

void json_unref(json_object **object)
{
	json_object_put(*object);
	*object = NULL;
}

json_object *json_new_object(void)
{
	return must(json_object_new_object());
}

json_object *json_new_array(void)
{
	return must(json_object_new_array());
}

json_object *json_put(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value) < 0)
		must(NULL);
	return value;
}

json_object *json_append(json_object *array, json_object *value)
{
	if (json_object_array_add(array, value) < 0)
		must(NULL);
	return value;
}

void json_put_u64(json_object *object, const char *key, uint64_t value)
{
	json_put(object, key, json_object_new_uint64(value));
}

void json_put_int(json_object *object, const char *key, int64_t value)
{
	json_put(object, key, json_object_new_int64(value));
}

void json_put_bool(json_object *object, const char *key, bool value)
{
	json_put(object, key, json_object_new_boolean(value));
}

void json_put_string(json_object *object, const char *key, const char *value)
{
	if (value && *value)
		json_put(object, key, json_object_new_string(value));
}

void json_put_double(json_object *object, const char *key, double value)
{
	char text[32];

	if (!isfinite(value))
		return;
	/* json-c's seventeen digits would only print rounding noise. */
	snprintf(text, sizeof(text), "%.12g", value);
	json_put(object, key, json_object_new_double_s(strtod(text, NULL), text));
}

void json_put_time(json_object *object, const char *key, uint64_t nanoseconds)
{
	struct timespec time = clock_timespec(nanoseconds);
	struct tm utc;
	char text[48];
	size_t length;

	if (!nanoseconds || !gmtime_r(&time.tv_sec, &utc))
		return;
	length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc);
	snprintf(text + length, sizeof(text) - length, ".%03ldZ", time.tv_nsec / 1000000);
	json_put_string(object, key, text);
}

json_object *json_get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static json_object *get_typed(json_object *object, const char *key, json_type type)
{
	json_object *value = json_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_get_string(json_object *object, const char *key)
{
	json_object *value = get_typed(object, key, json_type_string);

	return value ? json_object_get_string(value) : "";
}

uint64_t json_get_u64(json_object *object, const char *key)
{
	return json_object_get_uint64(get_typed(object, key, json_type_int));
}

double json_get_double(json_object *object, const char *key)
{
	json_object *value = get_typed(object, key, json_type_double);

	if (!value)
		value = get_typed(object, key, json_type_int);
	return value ? json_object_get_double(value) : NAN;
}

bool json_get_bool(json_object *object, const char *key)
{
	return json_object_get_boolean(get_typed(object, key, json_type_boolean));
}

size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_at(json_object *array, size_t index)
{
	return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

const char *json_scalar(json_object *value)
{
	return value ? json_object_get_string(value) : "";
}

static json_object *no_members;

static void make_no_members(void)
{
	no_members = json_new_object();
}

json_object *json_members(json_object *object)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (json_object_is_type(object, json_type_object))
		return object;
	pthread_once(&once, make_no_members);
	return no_members;
}

void json_copy(json_object *target, json_object *source, const char *key)
{
	if (json_get(source, key))
		json_put(target, key, json_object_get(json_get(source, key)));
}

void json_copy_all(json_object *target, json_object *source)
{
	json_for_each(source, key, value)
		json_put(target, key, json_object_get(value));
}

json_object *json_provide(json_object *object, const char *key, json_object *(*make)(void))
{
	return json_get(object, key) ? json_get(object, key) : json_put(object, key, make());
}

int json_parse(const char *text, size_t length, json_object **object, struct error *error)
{
	json_tokener *tokener = must(json_tokener_new());
	auto_json json_object *parsed = NULL;
	enum json_tokener_error outcome;
	size_t end;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	parsed = json_tokener_parse_ex(tokener, text, (int)length);
	outcome = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (outcome == json_tokener_continue)
		return error_set(error, EINVAL, "not a whole JSON object: it ends too early");
	if (outcome != json_tokener_success)
		return error_set(error, EINVAL, "not valid JSON: %s at byte %zu",
				 json_tokener_error_desc(outcome), end);
	if (end < length)
		return error_set(error, EINVAL, "not valid JSON: more follows at byte %zu", end);
	if (!json_object_is_type(parsed, json_type_object))
		return error_set(error, EINVAL, "not a JSON object");
	*object = json_object_get(parsed);
	return 0;
}

json_object *json_from_own(const char *text)
{
	return must(json_tokener_parse(text));
}

const char *json_text(json_object *object)
{
	int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return must((void *)json_object_to_json_string_ext(object, flags));
}
