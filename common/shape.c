#include "common/shape.h"

#include <math.h>

#include "common/text.h"
#include "common/units.h"

typedef LIST_OF(char) __attribute__((may_alias)) any_list;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are cut by their first bytes");

#define for_each_field(field, shape)                                                               \
	for (const struct field *(field) = (shape)->fields; (field)->type; (field)++)

/* Every type can write and read, by itself or through the one that it is like. */
#define METHOD(field, name) ((field)->type->name ? (field)->type->name : (field)->type->like->name)

static bool owns_memory(const struct field *field)
{
	return field->type->free || (field->type->like && field->type->like->free);
}

static const char *key_of(const struct field *field)
{
	return field->key ? field->key : field->member;
}

static void write_field(const struct field *field, const void *member, struct json_writer *out)
{
	struct json_writer object;

	if (!field->type->is_object || field->merged) {
		METHOD(field, write)(field, member, out);
		return;
	}
	object = json_begin_object(out);
	field->type->write(field, member, &object);
	json_end(&object, field->always);
}

static void write_fields(const struct field *field, const void *from, struct json_writer *object)
{
	for (; field->type; field++) {
		size_t before = object->count;

		write_field(field, (const char *)from + field->offset,
			    json_own_key(object, key_of(field)));
		if (field->or_null && object->count == before)
			json_write_null(object);
	}
}

static void write_object(const struct field *fields, const void *from, struct json_writer *out)
{
	struct json_writer object = json_begin_object(out);

	write_fields(fields, from, &object);
	json_end(&object, true);
}

void field_write_struct(const struct field *field, const void *from, struct json_writer *out)
{
	(field->merged ? write_fields : write_object)(field->shape->fields, from, out);
}

void field_write_tree(const struct field *field, json_object *value, struct json_writer *out)
{
	if (!field->merged || !value) {
		json_write_tree(out, value);
		return;
	}
	json_allow_repeats(out);
	json_copy_all(out->tree, value);
	out->count = (size_t)json_object_object_length(out->tree);
	json_object_put(value);
}

json_object *shape_write(const struct shape *shape, const void *from)
{
	struct json_writer out = { 0 };

	write_object(shape->fields, from, &out);
	return out.tree;
}

void shape_print(const struct shape *shape, struct text *text, const void *from)
{
	write_object(shape->fields, from, &(struct json_writer){ .text = text });
}

void shape_read(const struct shape *shape, json_object *object, void *to)
{
	memset(to, 0, shape->size);
	for_each_field(field, shape) {
		json_object *value = field->merged ? object : json_get(object, key_of(field));

		METHOD(field, read)(field, value, (char *)to + field->offset);
	}
}

static void unshare(const struct shape *shape, void *it)
{
	for_each_field(field, shape)
		if (owns_memory(field))
			METHOD(field, unshare)(field, (char *)it + field->offset);
}

void shape_copy(const struct shape *shape, void *to, const void *from)
{
	unshare(shape, memcpy(to, from, shape->size));
}

void shape_free(const struct shape *shape, void *it)
{
	for_each_field(field, shape) {
		if (!owns_memory(field))
			continue;
		METHOD(field, free)(field, (char *)it + field->offset);
		memset((char *)it + field->offset, 0, field->size);
	}
}

char *string_copy(const char *value)
{
	return value && *value ? must_strdup(value) : NULL;
}

void string_set(char **string, const char *value)
{
	char *copy = string_copy(value);

	free(*string);
	*string = copy;
}

/* Numbers. */

static void write_bool(const struct field *field, const void *member, struct json_writer *out)
{
	if (*(const bool *)member || field->always)
		json_write_bool(out, *(const bool *)member);
}

static void read_bool(const struct field *field, json_object *value, void *member)
{
	*(bool *)member =
		json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

static void write_signed(const struct field *field, const void *member, struct json_writer *out)
{
	int64_t number = field->size == sizeof(int16_t) ? *(const int16_t *)member
			 : field->size == sizeof(int)   ? *(const int *)member
							: *(const int64_t *)member;

	if (number || field->always)
		json_write_int(out, number);
}

static void read_signed(const struct field *field, json_object *value, void *member)
{
	int64_t most = INT64_MAX >> 8 * (sizeof(int64_t) - field->size);
	int64_t number =
		json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;

	number = MAX(-most, MIN(number, most));
	memcpy(member, &number, field->size);
}

static void write_index(const struct field *field, const void *member, struct json_writer *out)
{
	if (*(const int *)member >= 0)
		json_write_int(out, *(const int *)member);
}

static void read_index(const struct field *field, json_object *value, void *member)
{
	*(int *)member =
		json_object_is_type(value, json_type_int) ? json_object_get_int(value) : -1;
}

static void write_unsigned(const struct field *field, const void *member, struct json_writer *out)
{
	uint64_t number = 0;

	memcpy(&number, member, field->size);
	if (number || field->always)
		json_write_u64(out, number);
}

static void read_unsigned(const struct field *field, json_object *value, void *member)
{
	uint64_t most = UINT64_MAX >> 8 * (sizeof(uint64_t) - field->size);
	uint64_t number =
		json_object_is_type(value, json_type_int) ? json_object_get_uint64(value) : 0;

	number = MIN(number, most);
	memcpy(member, &number, field->size);
}

static void write_optional(const struct field *field, const void *member, struct json_writer *out)
{
	const struct optional *count = member;

	if (count->known)
		json_write_u64(out, count->value);
}

static void read_optional(const struct field *field, json_object *value, void *member)
{
	if (json_object_is_type(value, json_type_int))
		*(struct optional *)member = OPTIONAL(json_object_get_uint64(value));
}

static void write_double(const struct field *field, const void *member, struct json_writer *out)
{
	json_write_double(out, *(const double *)member);
}

static void read_double(const struct field *field, json_object *value, void *member)
{
	*(double *)member = json_number(value);
}

static void write_time(const struct field *field, const void *member, struct json_writer *out)
{
	struct time_text time = time_format(*(const uint64_t *)member);

	if (*time.text)
		json_write_string(out, time.text);
}

static void read_time(const struct field *field, json_object *value, void *member)
{
	*(uint64_t *)member = time_parse(json_scalar(value));
}

/* Text. */

static const char *string_in(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static void write_chars(const struct field *field, const void *member, struct json_writer *out)
{
	if (*(const char *)member || field->always)
		json_write_string(out, member);
}

static void read_chars(const struct field *field, json_object *value, void *member)
{
	text_copy_printable(member, field->size, string_in(value));
}

static void write_string(const struct field *field, const void *member, struct json_writer *out)
{
	write_chars(field, or_empty(*(char *const *)member), out);
}

static void read_string(const struct field *field, json_object *value, void *member)
{
	string_set(member, string_in(value));
}

static void unshare_string(const struct field *field, void *member)
{
	char **string = member;

	*string = *string ? must_strdup(*string) : NULL;
}

static void free_string(const struct field *field, void *member)
{
	free(*(char **)member);
}

static void write_raw(const struct field *field, const void *member, struct json_writer *out)
{
	if (*(char *const *)member)
		field_write_tree(field, json_from_own(*(char *const *)member), out);
}

static void read_raw(const struct field *field, json_object *value, void *member)
{
	string_set(member, value ? json_text(value) : NULL);
}

static void write_json(const struct field *field, const void *member, struct json_writer *out)
{
	field_write_tree(field, json_object_get(*(json_object *const *)member), out);
}

static void read_json(const struct field *field, json_object *value, void *member)
{
	*(json_object **)member = json_object_get(value);
}

static void unshare_json(const struct field *field, void *member)
{
	json_object_get(*(json_object **)member);
}

static void free_json(const struct field *field, void *member)
{
	json_unref(member);
}

static const char *enum_name(const struct field *field, const void *member)
{
	unsigned int value = *(const unsigned int *)member;

	return value < field->count ? field->names[value] : NULL;
}

static void write_enum(const struct field *field, const void *member, struct json_writer *out)
{
	if (enum_name(field, member))
		json_write_string(out, enum_name(field, member));
}

static void read_enum(const struct field *field, json_object *value, void *member)
{
	const char *name = string_in(value);
	unsigned int i = 0;

	while (i < field->count && !(field->names[i] && !strcmp(field->names[i], name)))
		i++;
	*(unsigned int *)member = i < field->count ? i : field->otherwise;
}

/* Collections. */

static void write_counts(const struct field *field, const void *member, struct json_writer *out)
{
	const uint64_t *counts = member;

	for (unsigned int i = 0; i < field->count; i++)
		if (counts[i])
			json_write_u64(json_own_key(out, field->names[i]), counts[i]);
}

static void read_counts(const struct field *field, json_object *value, void *member)
{
	for (unsigned int i = 0; i < field->count; i++)
		((uint64_t *)member)[i] = json_get_u64(value, field->names[i]);
}

static void write_integers(const struct field *field, const void *member, struct json_writer *out)
{
	struct json_writer array = json_begin_array(out);

	list_for_each(number, (const integer_list *)member)
		json_write_u64(&array, *number);
	json_end(&array, field->always);
}

static void read_integers(const struct field *field, json_object *value, void *member)
{
	for (size_t i = 0; i < json_length(value); i++)
		*list_append((integer_list *)member) = json_object_get_uint64(json_at(value, i));
}

static void unshare_integers(const struct field *field, void *member)
{
	integer_list shared = *(integer_list *)member, *own = memset(member, 0, sizeof(*own));

	list_for_each(number, &shared)
		*list_append(own) = *number;
}

static void free_integers(const struct field *field, void *member)
{
	free(((integer_list *)member)->item);
}

static void write_names(const struct field *field, const void *member, struct json_writer *out)
{
	const struct names *names = member;
	struct json_writer array = json_begin_array(out);

	for (size_t i = 0; i < names->count; i++)
		json_write_string(&array, names->name[i]);
	json_end(&array, field->always);
}

static void read_names(const struct field *field, json_object *value, void *member)
{
	for (size_t i = 0; i < json_length(value); i++)
		names_add(member, json_scalar(json_at(value, i)));
}

static void unshare_names(const struct field *field, void *member)
{
	struct names shared = *(struct names *)member;

	*(struct names *)member = (struct names){ 0 };
	for (size_t i = 0; i < shared.count; i++)
		names_add(member, shared.name[i]);
}

static void free_names(const struct field *field, void *member)
{
	names_free(member);
}

static void write_pairs(const struct field *field, const void *member, struct json_writer *out)
{
	const struct pairs *pairs = member;

	if (field->merged && pairs->count)
		json_allow_repeats(out);
	list_for_each(pair, pairs)
		json_write_string(json_key(out, pair->name), pair->value);
}

static void read_pairs(const struct field *field, json_object *value, void *member)
{
	json_for_each(value, name, its)
		if (field->merged ? json_object_is_type(its, json_type_string) : its != NULL)
			*list_append((struct pairs *)member) =
				(struct pair){ must_strdup(name), must_strdup(json_scalar(its)) };
}

static void unshare_pairs(const struct field *field, void *member)
{
	struct pairs shared = *(struct pairs *)member, *own = memset(member, 0, sizeof(*own));

	list_for_each(pair, &shared)
		*list_append(own) =
			(struct pair){ must_strdup(pair->name), must_strdup(pair->value) };
}

static void free_pairs(const struct field *field, void *member)
{
	pairs_free(member);
}

/* Structs. */

static void write_struct(const struct field *field, const void *member, struct json_writer *out)
{
	write_fields(field->shape->fields, member, out);
}

static void read_struct(const struct field *field, json_object *value, void *member)
{
	shape_read(field->shape, value, member);
}

static void unshare_struct(const struct field *field, void *member)
{
	unshare(field->shape, member);
}

static void free_struct(const struct field *field, void *member)
{
	shape_free(field->shape, member);
}

static void write_pointer(const struct field *field, const void *member, struct json_writer *out)
{
	if (*(void *const *)member)
		field_write_struct(field, *(void *const *)member, out);
}

static void read_pointer(const struct field *field, json_object *value, void *member)
{
	if (!json_object_is_type(value, json_type_object) ||
	    (field->merged && !json_get(value, key_of(field->shape->fields))))
		return;
	*(void **)member = must_calloc(1, field->shape->size);
	shape_read(field->shape, value, *(void **)member);
}

static void unshare_pointer(const struct field *field, void *member)
{
	const void *shared = *(void **)member;

	if (!shared)
		return;
	*(void **)member = must_calloc(1, field->shape->size);
	shape_copy(field->shape, *(void **)member, shared);
}

static void free_pointer(const struct field *field, void *member)
{
	if (*(void **)member)
		shape_free(field->shape, *(void **)member);
	free(*(void **)member);
}

static struct field array_item(const struct field *array)
{
	return (struct field){ .type = array->shape ? &struct_field : &unsigned_field,
			       .size = array->size / array->count,
			       .always = true,
			       .shape = array->shape };
}

static void write_array(const struct field *field, const void *member, struct json_writer *out)
{
	unsigned int used =
		*(const unsigned int *)((const char *)member - field->offset + field->used);
	struct field item = array_item(field);
	struct json_writer array = json_begin_array(out);

	for (unsigned int i = 0; i < used; i++)
		(item.shape ? field_write_struct
			    : write_unsigned)(&item, (const char *)member + i * item.size, &array);
	json_end(&array, field->always);
}

static void read_array(const struct field *field, json_object *value, void *member)
{
	unsigned int *used = (unsigned int *)((char *)member - field->offset + field->used);
	struct field item = array_item(field);

	*used = MIN(json_length(value), field->count);
	for (unsigned int i = 0; i < *used; i++)
		item.type->read(&item, json_at(value, i), (char *)member + i * item.size);
}

static void *item_at(const struct field *field, const any_list *list, size_t index)
{
	return list->item + index * field->shape->size;
}

static void *new_item(const struct field *field, any_list *list)
{
	list->item = array_grow(list->item, list->count, field->shape->size);
	return item_at(field, list, list->count++);
}

/* Its first field is an enum or a string. An item that lacks it is left out. */
static void write_keyed(const struct field *first, const void *item, struct json_writer *object)
{
	const void *member = (const char *)item + first->offset;
	const char *key =
		first->type == &enum_field ? enum_name(first, member) : *(char *const *)member;

	if (key && *key)
		write_object(first + 1, item, json_key(object, key));
}

static void write_list(const struct field *field, const void *member, struct json_writer *out)
{
	const any_list *list = member;
	struct json_writer all = field->keyed ? json_begin_object(out) : json_begin_array(out);

	for (size_t i = 0; i < list->count; i++)
		(field->keyed ? write_keyed : write_object)(field->shape->fields,
							    item_at(field, list, i), &all);
	json_end(&all, list->count || field->always);
}

static void read_list(const struct field *field, json_object *value, void *member)
{
	const struct field *first = field->shape->fields;

	for (size_t i = 0; i < json_length(value) && !field->keyed; i++)
		shape_read(field->shape, json_at(value, i), new_item(field, member));
	json_for_each(field->keyed ? value : NULL, name, its) {
		auto_json json_object *key = json_object_new_string(name);
		char *item = new_item(field, member);

		shape_read(field->shape, its, item);
		METHOD(first, read)(first, key, item + first->offset);
	}
}

static void unshare_list(const struct field *field, void *member)
{
	any_list shared = *(any_list *)member;

	*(any_list *)member = (any_list){ 0 };
	for (size_t i = 0; i < shared.count; i++)
		shape_copy(field->shape, new_item(field, member), item_at(field, &shared, i));
}

static void free_list(const struct field *field, void *member)
{
	any_list *list = member;

	for (size_t i = 0; i < list->count; i++)
		shape_free(field->shape, item_at(field, list, i));
	free(list->item);
}

#define PLAIN(name, ...)                                                                           \
	const struct field_type name##_field = { .write = write_##name,                            \
						 .read = read_##name,                              \
						 __VA_ARGS__ }
#define OWNING(name, as, ...) PLAIN(name, .unshare = unshare_##as, .free = free_##as, __VA_ARGS__)

PLAIN(bool);
PLAIN(signed);
PLAIN(index);
PLAIN(unsigned);
PLAIN(optional);
PLAIN(double);
PLAIN(time);
PLAIN(chars);
PLAIN(enum);
PLAIN(array);
PLAIN(counts, .is_object = true);
OWNING(string, string);
OWNING(raw, string);
OWNING(json, json);
OWNING(integers, integers);
OWNING(names, names);
OWNING(pairs, pairs, .is_object = true);
OWNING(struct, struct, .is_object = true);
OWNING(pointer, pointer);
OWNING(list, list);
