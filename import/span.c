#include "import/span.h"

#include <math.h>

#include "common/text.h"

#define MOST_VALUES 100000
#define LARGEST_VALUE (4 * MIB)

static const char *skip_space(const char *at, const char *end)
{
	while (at < end && (uint8_t)*at <= ' ')
		at++;
	return at;
}

/* Returns its closing quote, or else the last byte. */
static const char *end_of_string(const char *at, const char *end)
{
	while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
		const char *escapes = at;

		while (escapes[-1] == '\\')
			escapes--;
		if ((at - escapes) % 2 == 0)
			return at;
	}
	return end - 1;
}

static const char *skip_plain(const char *at, const char *end)
{
	static const bool nests[UINT8_MAX + 1] = {
		['"'] = 1, ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1
	};

	while (at + 1 < end && !nests[(uint8_t)*at])
		at++;
	return at;
}

bool span_of_value(struct span text, struct span *value)
{
	const char *at = skip_space(text.at, text.end);
	size_t depth = 0;

	*value = (struct span){ at, text.end };
	for (; at < text.end; at++) {
		bool closes;

		at = depth ? skip_plain(at, text.end) : at;
		closes = *at == '}' || *at == ']';
		if (!depth && (closes || *at == ',' || *at == ':'))
			break;
		depth += *at == '{' || *at == '[';
		if (*at == '"')
			at = end_of_string(at, text.end);
		if (closes && !--depth) {
			value->end = at + 1;
			return true;
		}
	}
	value->end = at;
	return at < text.end;
}

/* Steps over the bracket, comma or colon in front of it. */
static bool take_value(struct span *rest, struct span *value)
{
	bool whole;

	rest->at = skip_space(rest->at, rest->end);
	*value = (struct span){ rest->at, rest->at };
	if (span_is_empty(*rest) || !strchr("{[,:", *rest->at))
		return false;
	whole = span_of_value((struct span){ rest->at + 1, rest->end }, value);
	rest->at = value->end;
	return whole && !span_is_empty(*value);
}

static bool is_key(struct span name, const char *key)
{
	size_t length = strlen(key);

	return (size_t)(name.end - name.at) >= length + 2 && name.at[length + 1] == '"' &&
	       !memcmp(name.at + 1, key, length);
}

/* NULL if it is none of them. */
static const char *find_key(struct span name, const char *const *keys)
{
	while (*keys && !is_key(name, *keys))
		keys++;
	return *keys;
}

struct span span_member(struct span object, const char *key)
{
	struct span name, value;

	while (take_value(&object, &name)) {
		take_value(&object, &value);
		if (is_key(name, key))
			return value;
	}
	return (struct span){ 0 };
}

struct span span_second_member(struct span object, const char *key)
{
	struct span first = span_member(object, key);

	return span_is_empty(first) ? first
				    : span_member((struct span){ first.end, object.end }, key);
}

bool span_next(struct span *array, struct span *element)
{
	return take_value(array, element);
}

static json_object *parse(struct span value)
{
	/* It is stored inside other objects, and must be read back with them. */
	json_tokener *tokener = must(json_tokener_new_ex(JSON_TOKENER_DEFAULT_DEPTH / 2));
	size_t length = (size_t)(value.end - value.at);
	json_object *parsed;

	json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
	parsed = json_tokener_parse_ex(tokener, value.at, (int)length);
	/* A number ends only with what follows it. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		parsed = json_tokener_parse_ex(tokener, " ", 1);
	json_tokener_free(tokener);
	return json_mend_numbers(parsed);
}

json_object *span_parse(struct span value)
{
	size_t length = (size_t)(value.end - value.at), values = 0;

	if (!length || length > LARGEST_VALUE)
		return NULL;
	for (const char *at = value.at; at < value.end; at++)
		values += *at == ',' || *at == '{' || *at == '[';
	return values > MOST_VALUES ? NULL : parse(value);
}

char *span_copy_string(struct span value)
{
	auto_json json_object *string =
		!span_is_empty(value) && *value.at == '"' ? parse(value) : NULL;

	return string_copy(json_scalar(string));
}

json_object *span_parse_members(struct span object, const char *const *keys)
{
	json_object *members = json_new_object(), *parsed;
	struct span name, value;

	while (take_value(&object, &name)) {
		const char *key = find_key(name, keys);

		take_value(&object, &value);
		if (key && !json_get(members, key) && (parsed = span_parse(value)))
			json_put(members, key, parsed);
	}
	return members;
}

/* Returns false unless one of @marks is in front of it. */
static bool take_value_after(const char *marks, struct span *rest, struct span *value)
{
	rest->at = skip_space(rest->at, rest->end);
	return !span_is_empty(*rest) && strchr(marks, *rest->at) && take_value(rest, value);
}

static bool is_plain_name(struct span name)
{
	return *name.at == '"' && !memchr(name.at, '\\', (size_t)(name.end - name.at)) &&
	       skip_space(end_of_string(name.at, name.end) + 1, name.end) == name.end;
}

/* Returns false if it cannot tell all the members apart. */
static bool copy_members(struct span object, const char *const *keys, struct text *kept)
{
	struct span name, value;

	for (const char *mark = "{"; take_value_after(mark, &object, &name); mark = ",") {
		if (!is_plain_name(name) || !take_value_after(":", &object, &value))
			return false;
		if (!find_key(name, keys))
			continue;
		text_add_char(kept, kept->length ? ',' : '{');
		text_add_bytes(kept, name.at, (size_t)(value.end - name.at));
	}
	text_add_char(kept, '}');
	return object.end - object.at == 1 && *object.at == '}';
}

json_object *span_parse_only(struct span object, const char *const *keys)
{
	auto_text struct text kept = { 0 };

	if ((size_t)(object.end - object.at) <= LARGEST_VALUE && copy_members(object, keys, &kept))
		object = (struct span){ kept.data, kept.data + kept.length };
	return span_parse(object);
}

bool span_read_shape(const struct shape *shape, struct span span, void *to)
{
	auto_json json_object *object = span_parse(span);

	shape_read(shape, object, to);
	return object;
}

static void read_whole(const struct field *field, json_object *value, void *member)
{
	double count = json_object_get_double(value);

	*(uint64_t *)member = count >= 0 && count < 1e18 ? (uint64_t)count : 0;
}

static void read_number(const struct field *field, json_object *value, void *member)
{
	const char *text = json_scalar(value);
	char *end;
	double number = strtod(text, &end);

	*(double *)member = *text && !*end ? number : NAN;
}

static void read_scalar(const struct field *field, json_object *value, void *member)
{
	text_copy(member, field->size, json_scalar(value));
}

static void read_present(const struct field *field, json_object *value, void *member)
{
	*(bool *)member = value;
}

const struct field_type whole_field = { .read = read_whole },
			number_field = { .read = read_number },
			scalar_field = { .read = read_scalar },
			present_field = { .read = read_present };
