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

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the shapes are nested */
static void write_members(const struct shape *shape, const char *from, json_object *object)
{
	for_each_field(field, shape) {
		auto_json json_object *value = NULL;

		if (field->merged && field->type == &struct_field) {
			write_members(field->shape, from + field->offset, object);
			continue;
		}
		if (field->merged && field->type == &pointer_field) {
			const char *inner = *(const char *const *)(from + field->offset);

			if (inner)
				write_members(field->shape, inner, object);
			continue;
		}
		value = METHOD(field, write)(field, from + field->offset);
		if (field->merged)
			json_copy_all(object, value);
		else if ((value || field->or_null) &&
			 json_object_object_add_ex(object, key_of(field), json_object_get(value),
						   JSON_C_OBJECT_KEY_IS_CONSTANT) < 0)
			must(NULL);
	}
}

json_object *shape_write(const struct shape *shape, const void *from)
{
	json_object *object = json_new_object();

	write_members(shape, from, object);
	return object;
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

static json_object *write_bool(const struct field *field, const void *member)
{
	return *(const bool *)member || field->always
		       ? json_object_new_boolean(*(const bool *)member)
		       : NULL;
}

static void read_bool(const struct field *field, json_object *value, void *member)
{
	*(bool *)member =
		json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

static json_object *write_signed(const struct field *field, const void *member)
{
	int64_t number = field->size == sizeof(int16_t) ? *(const int16_t *)member
			 : field->size == sizeof(int)   ? *(const int *)member
							: *(const int64_t *)member;

	return number || field->always ? json_object_new_int64(number) : NULL;
}

static void read_signed(const struct field *field, json_object *value, void *member)
{
	int64_t most = INT64_MAX >> 8 * (sizeof(int64_t) - field->size);
	int64_t number =
		json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;

	number = MAX(-most, MIN(number, most));
	memcpy(member, &number, field->size);
}

static json_object *write_index(const struct field *field, const void *member)
{
	return *(const int *)member < 0 ? NULL : json_object_new_int(*(const int *)member);
}

static void read_index(const struct field *field, json_object *value, void *member)
{
	*(int *)member =
		json_object_is_type(value, json_type_int) ? json_object_get_int(value) : -1;
}

static json_object *write_unsigned(const struct field *field, const void *member)
{
	uint64_t number = 0;

	memcpy(&number, member, field->size);
	return number || field->always ? json_object_new_uint64(number) : NULL;
}

static void read_unsigned(const struct field *field, json_object *value, void *member)
{
	uint64_t most = UINT64_MAX >> 8 * (sizeof(uint64_t) - field->size);
	uint64_t number =
		json_object_is_type(value, json_type_int) ? json_object_get_uint64(value) : 0;

	number = MIN(number, most);
	memcpy(member, &number, field->size);
}

static json_object *write_optional(const struct field *field, const void *member)
{
	const struct optional *count = member;

	return count->known ? json_object_new_uint64(count->value) : NULL;
}

static void read_optional(const struct field *field, json_object *value, void *member)
{
	if (json_object_is_type(value, json_type_int))
		*(struct optional *)member = OPTIONAL(json_object_get_uint64(value));
}

static json_object *write_double(const struct field *field, const void *member)
{
	return json_new_double(*(const double *)member);
}

static void read_double(const struct field *field, json_object *value, void *member)
{
	*(double *)member = json_number(value);
}

static json_object *write_time(const struct field *field, const void *member)
{
	struct time_text time = time_format(*(const uint64_t *)member);

	return *time.text ? json_object_new_string(time.text) : NULL;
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

static json_object *write_chars(const struct field *field, const void *member)
{
	return *(const char *)member || field->always ? json_object_new_string(member) : NULL;
}

static void read_chars(const struct field *field, json_object *value, void *member)
{
	text_copy_printable(member, field->size, string_in(value));
}

static json_object *write_string(const struct field *field, const void *member)
{
	return write_chars(field, or_empty(*(char *const *)member));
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

static json_object *write_raw(const struct field *field, const void *member)
{
	return *(char *const *)member ? json_from_own(*(char *const *)member) : NULL;
}

static void read_raw(const struct field *field, json_object *value, void *member)
{
	string_set(member, value ? json_text(value) : NULL);
}

static json_object *write_json(const struct field *field, const void *member)
{
	return json_object_get(*(json_object *const *)member);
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

static json_object *write_enum(const struct field *field, const void *member)
{
	unsigned int value = *(const unsigned int *)member;

	return value < field->count && field->names[value]
		       ? json_object_new_string(field->names[value])
		       : NULL;
}

static void read_enum(const struct field *field, json_object *value, void *member)
{
	unsigned int i = 0;

	while (i < field->count && !(field->names[i] && !strcmp(field->names[i], string_in(value))))
		i++;
	*(unsigned int *)member = i < field->count ? i : field->otherwise;
}

/* Collections. */

static json_object *unless_empty(const struct field *field, json_object *collection, size_t count)
{
	if (!count && !field->always)
		json_unref(&collection);
	return collection;
}

static json_object *write_counts(const struct field *field, const void *member)
{
	json_object *object = json_new_object();
	const uint64_t *counts = member;

	for (unsigned int i = 0; i < field->count; i++)
		if (counts[i])
			json_put_u64(object, field->names[i], counts[i]);
	return unless_empty(field, object, (size_t)json_object_object_length(object));
}

static void read_counts(const struct field *field, json_object *value, void *member)
{
	for (unsigned int i = 0; i < field->count; i++)
		((uint64_t *)member)[i] = json_get_u64(value, field->names[i]);
}

static json_object *write_integers(const struct field *field, const void *member)
{
	const integer_list *numbers = member;
	json_object *array = json_new_array();

	list_for_each(number, numbers)
		json_append(array, json_object_new_uint64(*number));
	return unless_empty(field, array, numbers->count);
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

static json_object *write_names(const struct field *field, const void *member)
{
	const struct names *names = member;
	json_object *array = json_new_array();

	for (size_t i = 0; i < names->count; i++)
		json_append(array, json_object_new_string(names->name[i]));
	return unless_empty(field, array, names->count);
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

static json_object *write_pairs(const struct field *field, const void *member)
{
	const struct pairs *pairs = member;
	json_object *object = json_new_object();

	list_for_each(pair, pairs)
		json_put(object, pair->name, json_object_new_string(pair->value));
	return unless_empty(field, object, pairs->count);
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

static json_object *write_struct(const struct field *field, const void *member)
{
	json_object *object = shape_write(field->shape, member);

	return unless_empty(field, object, (size_t)json_object_object_length(object));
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

static json_object *write_pointer(const struct field *field, const void *member)
{
	return *(void *const *)member ? shape_write(field->shape, *(void *const *)member) : NULL;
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

static json_object *write_array(const struct field *field, const void *member)
{
	unsigned int used =
		*(const unsigned int *)((const char *)member - field->offset + field->used);
	struct field item = array_item(field);
	json_object *array = json_new_array();

	for (unsigned int i = 0; i < used; i++)
		json_append(array, item.type->write(&item, (const char *)member + i * item.size));
	return unless_empty(field, array, used);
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

static void add_keyed(json_object *object, const char *first, json_object *item)
{
	auto_json json_object *key = json_object_get(json_get(item, first));

	json_object_object_del(item, first);
	if (key)
		json_put(object, json_scalar(key), json_object_get(item));
}

static json_object *write_list(const struct field *field, const void *member)
{
	const any_list *list = member;
	json_object *all = field->keyed ? json_new_object() : json_new_array();

	for (size_t i = 0; i < list->count; i++) {
		auto_json json_object *item = shape_write(field->shape, item_at(field, list, i));

		if (field->keyed)
			add_keyed(all, key_of(field->shape->fields), item);
		else
			json_append(all, json_object_get(item));
	}
	return unless_empty(field, all, list->count);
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

#define PLAIN(name)                                                                                \
	const struct field_type name##_field = { .write = write_##name, .read = read_##name }
#define OWNING(name, as)                                                                           \
	const struct field_type name##_field = { write_##name, read_##name, unshare_##as,          \
						 free_##as, NULL }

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
PLAIN(counts);
OWNING(string, string);
OWNING(raw, string);
OWNING(json, json);
OWNING(integers, integers);
OWNING(names, names);
OWNING(pairs, pairs);
OWNING(struct, struct);
OWNING(pointer, pointer);
OWNING(list, list);
