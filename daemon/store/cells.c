/*
 * A cell's summary follows from its trials. Parsing those only to print them again is most of the
 * cost of a large reply, so a judged cell also has its summary saved, and its JSON is joined from
 * its rows. A CRC of that JSON tells whether they are still the rows that were summarised.
 */
#include "daemon/store/cells.h"

#include <zlib.h>

#include "common/clock.h"
#include "daemon/store/sql.h"

#define TRIALS "SELECT rerun, record FROM trials WHERE sweep = ? AND cell = ? ORDER BY rowid"

/* The row has a copy of it for the cell, and another for the cell's series. */
static struct identity identity_in(const struct rows *row)
{
	struct identity identity;

	for (int column = 0; column < 2; column++) {
		if (rows_read(row, column, identity, &identity))
			return identity;
		identity_free(&identity);
	}
	return identity_make("unknown", "unknown", "unknown");
}

/* One that is lost counts as failed, so that the rest do not pass for the whole. */
static struct trial trial_in(const struct rows *rows)
{
	struct trial trial;

	return rows_read(rows, 1, trial, &trial)
		       ? trial
		       : trial_make_failed(clock_read(CLOCK_REALTIME), "its record " UNREADABLE);
}

static bool read_cell(struct store *store, int64_t number, size_t position, struct cell *cell)
{
	const struct sql_value *place = SQL_VALUES(SQL_INT(number), SQL_INT(position));
	auto_rows struct rows row =
		sql_query(store,
			  "SELECT cells.identity, series.identity, outcome FROM cells"
			  " LEFT JOIN series ON series = number WHERE sweep = ? AND position = ?",
			  place);
	auto_rows struct rows trials = sql_query(store, TRIALS, place);

	if (!rows_next(&row))
		return false;
	*cell = cell_make(identity_in(&row));
	if (!rows_read(&row, 2, outcome, &cell->outcome) && *rows_text(&row, 2))
		string_set(&cell->outcome.comparison.summary, "Its verdict " UNREADABLE ".");
	while (rows_next(&trials)) {
		struct trials *list = rows_int(&trials, 0) ? &cell->reruns : &cell->trials;

		*list_append(list) = trial_in(&trials);
	}
	cell_summarise(cell);
	return true;
}

static int check_unexpired(struct store *store, int64_t number, struct error *error)
{
	return sql_run(store, "SELECT saved >= 0 FROM sweeps WHERE number = ?",
		       SQL_VALUES(SQL_INT(number)))
		       ? 0
		       : error_set(error, EIO, "the sweep expired while it was being read");
}

int cells_read(struct store *store, int64_t number, size_t position, struct cell *cell,
	       struct error *error)
{
	int rc;

	store_begin(store);
	rc = check_unexpired(store, number, error);
	return store_conclude(store, rc < 0 ? rc : read_cell(store, number, position, cell), error);
}

/* Returns the CRC of what it has put in @json. */
static int64_t join_rows(struct store *store, const struct sql_value *place, const char *summary,
			 struct text *json)
{
	auto_rows struct rows row = sql_query(
		store, "SELECT identity, outcome FROM cells WHERE sweep = ? AND position = ?",
		place);
	auto_text struct text trials = { 0 }, reruns = { 0 };

	for (struct rows rows = sql_query(store, TRIALS, place); rows_next(&rows);) {
		struct text *list = rows_int(&rows, 0) ? &reruns : &trials;

		text_add(list, list->length ? "," : "");
		text_add(list, rows_text(&rows, 1));
	}
	if (rows_next(&row))
		cell_join_json(json, &(struct cell_json){ .identity = rows_text(&row, 0),
							  .summary = summary,
							  .outcome = rows_text(&row, 1),
							  .trials = text_string(&trials),
							  .reruns = text_string(&reruns) });
	return (int64_t)crc32_z(0, (const Bytef *)json->data, json->length);
}

void cells_save_summary(struct store *store, int64_t number, size_t position,
			const struct trials *trials)
{
	const struct sql_value *place = SQL_VALUES(SQL_INT(number), SQL_INT(position));
	auto_json json_object *object = cell_summary_to_json(trials);
	const char *summary = json_text(object);
	auto_text struct text json = { 0 };
	int64_t crc = join_rows(store, place, summary, &json);

	sql_run(store, "INSERT INTO summaries VALUES (?, ?, ?, ?)",
		SQL_VALUES(place[0], place[1], SQL_INT(crc), SQL_TEXT(summary)));
}

static bool add_summarised(struct store *store, int64_t number, size_t position,
			   struct names *cells)
{
	const struct sql_value *place = SQL_VALUES(SQL_INT(number), SQL_INT(position));
	auto_rows struct rows saved = sql_query(
		store, "SELECT crc, summary FROM summaries WHERE sweep = ? AND cell = ?", place);
	auto_text struct text json = { 0 };

	if (!rows_next(&saved) ||
	    join_rows(store, place, rows_text(&saved, 1), &json) != rows_int(&saved, 0))
		return false;
	names_add(cells, text_string(&json));
	return true;
}

static bool add_parsed(struct store *store, int64_t number, size_t position, struct names *cells)
{
	auto_struct(cell) cell = { 0 };
	auto_json json_object *object = NULL;

	if (!read_cell(store, number, position, &cell))
		return false;
	object = to_json(cell, &cell);
	names_add(cells, json_text(object));
	return true;
}

int cells_read_json(struct store *store, int64_t number, size_t position, size_t bytes,
		    struct names *cells, struct error *error)
{
	int rc;

	store_begin(store);
	rc = check_unexpired(store, number, error);
	for (size_t added = 0; !rc && added < bytes; position++) {
		bool summarised =
			!store->outdated && add_summarised(store, number, position, cells);

		if (!summarised && !add_parsed(store, number, position, cells))
			break;
		added += strlen(cells->name[cells->count - 1]);
	}
	return store_conclude(store, rc, error);
}
