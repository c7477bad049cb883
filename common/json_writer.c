#include "common/json_writer.h"

#include <math.h>
#include <string.h>

/* Returns whether the copy needs no escapes. */
static bool copy_plain(char *to, const char *from, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if ((uint8_t)from[i] < ' ' || from[i] == '"' || from[i] == '\\')
			return false;
		to[i] = from[i];
	}
	return true;
}

static void add_literal(struct text *text, const char *plain)
{
	size_t length = strlen(plain);
	char *to = text_extend(text, length + 2);

	*to = '"';
	*(char *)mempcpy(to + 1, plain, length) = '"';
}

static void add_string(struct text *text, const char *string)
{
	size_t length = strlen(string), before = text->length;
	char *to = text_extend(text, length + 2);

	to[0] = to[length + 1] = '"';
	if (!copy_plain(to + 1, string, length)) {
		auto_json json_object *escaped = must(json_object_new_string(string));

		text_cut(text, before);
		text_add(text, json_text(escaped));
	}
}

/* Returns the text, ready for the value. */
static struct text *begin_value(struct json_writer *out)
{
	if (out->count++)
		text_add_char(out->text, ',');
	if (out->closing == '}') {
		(out->key_lasts ? add_literal : add_string)(out->text, out->key);
		text_add_char(out->text, ':');
	}
	return out->text;
}

/* Takes over @value. */
static void attach(struct json_writer *out, json_object *value)
{
	out->count++;
	if (!out->closing)
		out->tree = value;
	else if (out->closing == ']')
		json_append(out->tree, value);
	else if (json_object_object_add_ex(out->tree, out->key, value,
					   out->key_lasts ? JSON_C_OBJECT_KEY_IS_CONSTANT : 0) < 0)
		must(NULL);
}

static struct json_writer begin(struct json_writer *outer, const char brackets[2])
{
	struct json_writer inner = { .text = outer->text, .outer = outer, .closing = brackets[1] };

	if (!inner.text) {
		inner.tree = inner.closing == '}' ? json_new_object() : json_new_array();
		return inner;
	}
	inner.before = inner.text->length;
	inner.start = begin_value(outer)->length;
	text_add_char(inner.text, brackets[0]);
	return inner;
}

struct json_writer json_begin_object(struct json_writer *outer)
{
	return begin(outer, "{}");
}

struct json_writer json_begin_array(struct json_writer *outer)
{
	return begin(outer, "[]");
}

void json_end(struct json_writer *inner, bool always)
{
	struct json_writer *outer = inner->outer;
	auto_json json_object *tree = inner->tree;

	if (!outer->text) {
		if (inner->count || always)
			attach(outer, json_object_get(tree));
	} else if (!inner->count && !always) {
		text_cut(outer->text, inner->before);
		outer->count--;
	} else if (tree) {
		text_add(outer->text, json_text(tree));
	} else {
		text_add_char(outer->text, inner->closing);
	}
}

/* json-c takes over what has been printed, and json_end() prints it again. */
void json_allow_repeats(struct json_writer *object)
{
	if (!object->text)
		return;
	text_add_char(object->text, '}');
	object->tree = object->count ? json_from_own(object->text->data + object->start)
				     : json_new_object();
	text_cut(object->text, object->start);
	object->text = NULL;
}

void json_write_null(struct json_writer *out)
{
	if (out->text)
		text_add(begin_value(out), "null");
	else
		attach(out, NULL);
}

void json_write_bool(struct json_writer *out, bool value)
{
	if (out->text)
		text_add(begin_value(out), value ? "true" : "false");
	else
		attach(out, json_object_new_boolean(value));
}

void json_write_u64(struct json_writer *out, uint64_t value)
{
	if (out->text)
		text_add_u64(begin_value(out), value);
	else
		attach(out, json_object_new_uint64(value));
}

void json_write_int(struct json_writer *out, int64_t value)
{
	if (!out->text) {
		attach(out, json_object_new_int64(value));
		return;
	}
	begin_value(out);
	if (value < 0)
		text_add_char(out->text, '-');
	text_add_u64(out->text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_write_double(struct json_writer *out, double value)
{
	if (!isfinite(value))
		return;
	if (out->text)
		text_add(begin_value(out), json_spell(value).text);
	else
		attach(out, json_new_double(value));
}

void json_write_string(struct json_writer *out, const char *value)
{
	if (out->text)
		add_string(begin_value(out), value);
	else
		attach(out, json_object_new_string(value));
}

void json_write_tree(struct json_writer *out, json_object *value)
{
	if (value && out->text)
		text_add(begin_value(out), json_text(value));
	else if (value)
		attach(out, json_object_get(value));
	json_object_put(value);
}
