#include "daemon/store/sql.h"

#include <string.h>

struct statement {
	const char *sql;
	sqlite3_stmt *prepared;
};

struct sql_value sql_shaped(const struct shape *shape, const void *from)
{
	struct text json = { 0 };

	if (from)
		shape_print(shape, &json, from);
	return (struct sql_value){ SQL_TEXT, 0, json.data, json.data };
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	sqlite3_stmt *prepared = NULL;
	int code;

	list_for_each(known, &store->statements)
		if (known->sql == sql)
			return known->prepared;
	code = sqlite3_prepare_v2(store->db, sql, -1, &prepared, NULL);
	if (code != SQLITE_OK) {
		store_fail(store, code);
		return NULL;
	}
	*list_append(&store->statements) = (struct statement){ sql, prepared };
	return prepared;
}

/* SQLite frees an owned text, even if it fails. */
static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value,
		      sqlite3_destructor_type lifetime)
{
	if (value->type == SQL_INT)
		return sqlite3_bind_int64(statement, index, value->number);
	if (value->type == SQL_BLOB)
		return sqlite3_bind_blob64(statement, index, value->text, (uint64_t)value->number,
					   lifetime);
	return sqlite3_bind_text(statement, index, value->text, -1, value->owned ? free : lifetime);
}

static struct rows query(struct store *store, const char *sql, const struct sql_value *values,
			 sqlite3_destructor_type lifetime)
{
	sqlite3_stmt *statement = store->failed ? NULL : prepare(store, sql);

	for (int i = 0; values && values[i].type != SQL_END; i++) {
		int code =
			statement ? bind_value(statement, i + 1, &values[i], lifetime) : SQLITE_OK;

		if (!statement)
			free(values[i].owned);
		if (code != SQLITE_OK)
			store_fail(store, code);
	}
	return (struct rows){ store, statement };
}

struct rows sql_query(struct store *store, const char *sql, const struct sql_value *values)
{
	return query(store, sql, values, SQLITE_TRANSIENT);
}

void rows_close(struct rows *rows)
{
	if (!rows->statement)
		return;
	sqlite3_reset(rows->statement);
	sqlite3_clear_bindings(rows->statement);
	rows->statement = NULL;
}

bool rows_next(struct rows *rows)
{
	int code = rows->statement && !rows->store->failed ? sqlite3_step(rows->statement)
							   : SQLITE_DONE;

	if (code == SQLITE_ROW)
		return true;
	if (code != SQLITE_DONE)
		store_fail(rows->store, code);
	rows_close(rows);
	return false;
}

int64_t rows_int(const struct rows *rows, int column)
{
	return sqlite3_column_int64(rows->statement, column);
}

const char *rows_text(const struct rows *rows, int column)
{
	const unsigned char *text = sqlite3_column_text(rows->statement, column);

	return text ? (const char *)text : "";
}

const uint8_t *rows_blob(const struct rows *rows, int column, size_t *length)
{
	const uint8_t *bytes = sqlite3_column_blob(rows->statement, column);

	*length = (size_t)sqlite3_column_bytes(rows->statement, column);
	return bytes;
}

bool rows_shaped(const struct rows *rows, int column, const struct shape *shape, void *to)
{
	const char *text = rows_text(rows, column);
	auto_json json_object *object = NULL;
	struct error ignored;

	if (sqlite3_column_type(rows->statement, column) != SQLITE_NULL &&
	    json_parse(text, strlen(text), &object, &ignored) < 0)
		store_note_damage(rows->store, sqlite3_column_name(rows->statement, column));
	shape_read(shape, object, to);
	return object;
}

int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values)
{
	auto_rows struct rows rows = query(store, sql, values, SQLITE_STATIC);

	return rows_next(&rows) ? rows_int(&rows, 0) : 0;
}

void sql_forget_statements(struct store *store)
{
	list_for_each(known, &store->statements)
		sqlite3_finalize(known->prepared);
	free(store->statements.item);
	memset(&store->statements, 0, sizeof(store->statements));
}
