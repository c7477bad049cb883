/* Statements within a transaction of the store. Values are only ever bound, never pasted in. */
#pragma once

#include "common/shape.h"
#include "daemon/store/store.h"

struct sql_value {
	enum { SQL_END, SQL_INT, SQL_TEXT, SQL_BLOB } type;
	int64_t number;   /* or the length of a blob */
	const char *text; /* NULL is SQL's */
	char *owned;      /* the text, if the statement is to free it */
};

#define SQL_INT(value) ((struct sql_value){ SQL_INT, (int64_t)(value), NULL, NULL })
#define SQL_TEXT(value) ((struct sql_value){ SQL_TEXT, 0, (value), NULL })
#define SQL_BLOB(bytes, length) ((struct sql_value){ SQL_BLOB, (int64_t)(length), (bytes), NULL })
#define SQL_VALUES(...) ((const struct sql_value[]){ __VA_ARGS__, { SQL_END, 0, NULL, NULL } })

/* The JSON of a struct with a shape, or NULL for NULL. It lasts until the statement has it. */
#define SQL_SHAPED(owner, from) sql_shaped(&owner##_shape, POINTER_TO(owner, from))
struct sql_value sql_shaped(const struct shape *shape, const void *from);

struct rows {
	struct store *store;
	sqlite3_stmt *statement; /* NULL after the last row, or a failure */
};

/* @sql must be a literal, since it is prepared once. @values may be NULL. */
struct rows sql_query(struct store *store, const char *sql, const struct sql_value *values);
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);

#define auto_rows __attribute__((cleanup(rows_close)))

int64_t rows_int(const struct rows *rows, int column);
const char *rows_text(const struct rows *rows, int column); /* "" for NULL */
const uint8_t *rows_blob(const struct rows *rows, int column, size_t *length);

#define UNREADABLE "cannot be read from the store"

/* For NULL, and for damage, which the store notes, it reads as empty and returns false. */
#define rows_read(rows, column, owner, to)                                                         \
	rows_shaped(rows, column, &owner##_shape, POINTER_TO(owner, to))
bool rows_shaped(const struct rows *rows, int column, const struct shape *shape, void *to);

/* Returns the first column of the first row, or 0. */
int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values);

void sql_forget_statements(struct store *store);
