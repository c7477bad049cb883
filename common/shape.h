/*
 * A shape is a table of a struct's members and their names in JSON. Writing, reading, copying and
 * freeing all follow from it, and the compiler checks each row against the member's type:
 *
 *	SHAPE(pause, FIELD(pause, holder), FIELD(pause, keep_warm, ALWAYS), FIELD_TIME(pause,
 *until));
 *
 * What is unknown or empty (NAN, "", 0, false, no items) is left out, unless its row says
 *otherwise. What is absent, or of another type, reads as that.
 */
#pragma once

#include "common/file.h"
#include "common/json_writer.h"
#include "common/list.h"

/* For a count of which 0 is a finding. */
struct optional {
	bool known;
	uint64_t value;
};

typedef LIST_OF(uint64_t) integer_list;

#define OPTIONAL(count) ((struct optional){ true, (count) })

struct field;

/* How a member of one type is treated. A file may bring its own, for FIELD_OF(). */
struct field_type {
	/* Writes one value or none, which should be so for an empty one unless field->always. */
	void (*write)(const struct field *field, const void *member, struct json_writer *out);
	void (*read)(const struct field *field, json_object *value, void *member);
	/* For a type that owns memory. @member starts as a bitwise copy of another. */
	void (*unshare)(const struct field *field, void *member);
	void (*free)(const struct field *field, void *member);
	const struct field_type
		*like;  /* optional: a stock type that does what this one leaves NULL */
	bool is_object; /* it writes only the members, and the object around them is seen to */
};

struct field {
	const char *member, *key; /* the name in JSON is the key, if it has one */
	const struct field_type *type;
	size_t offset, size;
	bool always, or_null, merged, keyed;

	const struct shape *shape; /* of a struct, or of the items of a list or array */
	const char *const *names;  /* of an enum's values, or of counts */
	unsigned int count, otherwise;
	size_t used; /* the offset of the member that says how much of an array is in use */
};

struct shape {
	size_t size;
	const struct field *fields; /* ends with a NULL type */
};

/* What a row may add. */
#define AS(name) .key = (name)
#define ALWAYS .always = true   /* written as 0, false, "" or [] */
#define OR_NULL .or_null = true /* written as null where it would be left out */
#define MERGED .merged = true   /* the members of its object stand among its owner's */
#define KEYED .keyed = true     /* a list is an object, whose keys are its items' first fields */
#define OTHERWISE(value) .otherwise = (value) /* of an enum that is absent or has no such name */

extern const struct field_type bool_field, signed_field, unsigned_field, optional_field,
	double_field, integers_field, chars_field, string_field, names_field, pairs_field,
	raw_field, time_field, enum_field, counts_field, array_field, struct_field, pointer_field,
	list_field;

/* clang-format off */
#define MEMBER_OF(owner, name) (((struct owner *)0)->name)

#define FIELD_OF(owner, name, its_type, ...) { \
	.member = #name, .type = (its_type), .offset = offsetof(struct owner, name), \
	.size = sizeof(typeof(MEMBER_OF(owner, name))), __VA_ARGS__ }

#define CHECKED(expression, type, result) \
	_Generic(expression, type: (result)) /* NOLINT(bugprone-macro-parentheses) */

/* A "char *" is owned, and NULL if it is empty. */
#define FIELD(owner, name, ...) FIELD_OF(owner, name, _Generic(&MEMBER_OF(owner, name), \
	bool *: &bool_field, int16_t *: &signed_field, int *: &signed_field, \
	int64_t *: &signed_field, uint8_t *: &unsigned_field, uint16_t *: &unsigned_field, \
	unsigned int *: &unsigned_field, uint64_t *: &unsigned_field, \
	struct optional *: &optional_field, double *: &double_field, \
	char (*)[]: &chars_field, char **: &string_field, \
	struct names *: &names_field, struct pairs *: &pairs_field, \
	integer_list *: &integers_field), __VA_ARGS__)

/* Any JSON that is only passed on, kept as its text. */
#define FIELD_RAW(owner, name, ...) \
	FIELD_OF(owner, name, CHECKED(&MEMBER_OF(owner, name), char **, &raw_field), __VA_ARGS__)

extern const struct field_type json_field, index_field;

/* Any JSON, kept as a reference to the object, so for one thread only. */
#define FIELD_JSON(owner, name, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name), json_object *, &json_field), __VA_ARGS__)

/* The number of a CPU or a NUMA node, or -1 for none. */
#define FIELD_INDEX(owner, name, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name), int, &index_field), __VA_ARGS__)

/* Nanoseconds of the wall clock, as RFC 3339 to the millisecond. */
#define FIELD_TIME(owner, name, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name), uint64_t, &time_field), __VA_ARGS__)

/* A value beyond the @array of names, or with NULL in it, is left out. */
#define FIELD_ENUM(owner, name, array, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name), unsigned int, &enum_field), \
		 .names = (array), .count = ARRAY_SIZE(array), __VA_ARGS__)

/* The first @length items of an array: unsigned numbers, or structs that ITEMS() names. */
#define FIELD_ARRAY(owner, name, length, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, length), unsigned int, &array_field), \
		 .count = ARRAY_SIZE(MEMBER_OF(owner, name)), \
		 .used = offsetof(struct owner, length), __VA_ARGS__)
#define ITEMS(inner) .shape = (&inner##_shape)

/* An array with a count for each name, as an object. */
#define FIELD_COUNTS(owner, name, array, ...) \
	FIELD_OF(owner, name, CHECKED(&MEMBER_OF(owner, name), uint64_t (*)[ARRAY_SIZE(array)], \
				      &counts_field), \
		 .names = (array), .count = ARRAY_SIZE(array), __VA_ARGS__)

/*
 * A struct @inner, an owned pointer to one or NULL, and a LIST_OF() them. A pointer that is MERGED
 * is read only if its first field is there.
 */
#define FIELD_STRUCT(owner, name, inner, ...) \
	FIELD_OF(owner, name, CHECKED(&MEMBER_OF(owner, name), struct inner *, &struct_field), \
		 .shape = &inner##_shape, __VA_ARGS__)
#define FIELD_POINTER(owner, name, inner, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name), struct inner *, &pointer_field), \
		 .shape = &inner##_shape, __VA_ARGS__)
#define FIELD_LIST(owner, name, inner, ...) \
	FIELD_OF(owner, name, CHECKED(MEMBER_OF(owner, name).item, struct inner *, &list_field), \
		 .shape = &inner##_shape, __VA_ARGS__)

/* Defines OWNER_shape. It may follow "static". */
#define SHAPE(owner, ...) const struct shape owner##_shape = { \
	sizeof(struct owner), (const struct field[]){ __VA_ARGS__, { 0 } } }

/* These take the name of a struct that has a shape, and pointers to such structs. */
#define POINTER_TO(owner, pointer) _Generic(pointer, struct owner *: (pointer), \
	const struct owner *: (pointer))
#define to_json(owner, from) shape_write(&owner##_shape, POINTER_TO(owner, from))
#define text_add_json(text, owner, from) shape_print(&owner##_shape, text, POINTER_TO(owner, from))
#define from_json(owner, object, to) shape_read(&owner##_shape, object, POINTER_TO(owner, to))
#define struct_init(owner, to) from_json(owner, NULL, to)
#define struct_copy(owner, to, from) \
	shape_copy(&owner##_shape, POINTER_TO(owner, to), POINTER_TO(owner, from))
#define struct_free(owner, it) shape_free(&owner##_shape, POINTER_TO(owner, it))

/* Defines OWNER_free(), for a header to follow the struct with. */
#define DECLARE_SHAPE(owner) \
	extern const struct shape owner##_shape; \
	static inline void owner##_free(struct owner *it) { shape_free(&owner##_shape, it); } \
	struct owner
/* clang-format on */

/* A variable that is freed at the end of its scope: auto_struct(cell) cell = { 0 }; */
#define auto_struct(owner) __attribute__((cleanup(owner##_free))) struct owner

json_object *shape_write(const struct shape *shape, const void *from);

/* Appends the text of that object, without making it. */
void shape_print(const struct shape *shape, struct text *text, const void *from);

/* For field types: a struct that is there even if it is empty, and JSON that they hand over. */
void field_write_struct(const struct field *field, const void *from, struct json_writer *out);
void field_write_tree(const struct field *field, json_object *value, struct json_writer *out);

/* These overwrite all of @to, and free nothing. Reading zeroes the members that have no row. */
void shape_read(const struct shape *shape, json_object *object, void *to);
void shape_copy(const struct shape *shape, void *to, const void *from);

/* Leaves it safe to free again. */
void shape_free(const struct shape *shape, void *it);

/* An owned string, or "". */
static inline const char *or_empty(const char *string)
{
	return string ? string : "";
}

/* Of owned strings. */
static inline bool string_equal(const char *a, const char *b)
{
	return !strcmp(or_empty(a), or_empty(b));
}

/* An owned string: NULL if @value is NULL or empty. */
char *string_copy(const char *value);

/* Replaces an owned string. */
void string_set(char **string, const char *value);
