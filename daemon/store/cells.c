/*
 * A cell's summary follows from its trials. Parsing those only to print them again is most of the
 * cost of a large reply, so a judged cell of a large sweep also has its summary saved, and its JSON
 * is joined from its rows. A CRC of that JSON tells whether they are still the rows that were
 * summarised.
 */
#include "daemon/store/cells.h"

#include <zlib.h>

#include "common/clock.h"
#include "daemon/store/sql.h"

/* Trials. Fewer are parsed in some milliseconds, and summaries would only fill the disk. */
#define LARGE_SWEEP 100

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

void cells_begin_line(struct text *lines, bool first)
{
	text_add(lines, first ? "\n" : ",\n");
}

void cells_add_line(struct text *lines, const struct cell *cell, bool first)
{
	cells_begin_line(lines, first);
	text_add_json(lines, cell, cell);
}

/* Returns the CRC of the cell's JSON. */
static int64_t add_joined(struct text *lines, size_t position, const struct cell_json *parts)
{
	size_t start;

	cells_begin_line(lines, !position);
	start = lines->length;
	cell_join_json(lines, parts);
	return (int64_t)crc32_z(0, (const Bytef *)lines->data + start, lines->length - start);
}

static bool add_summarised(struct store *store, int64_t number, size_t position, struct text *lines)
{
	const struct sql_value *place = SQL_VALUES(SQL_INT(number), SQL_INT(position));
	auto_rows struct rows row =
		sql_query(store,
			  "SELECT identity, summary, outcome, crc FROM cells CROSS JOIN summaries"
			  " ON summaries.sweep = cells.sweep AND cell = position"
			  " WHERE cells.sweep = ? AND position = ?",
			  place);
	auto_text struct text trials = { 0 }, reruns = { 0 };
	size_t before = lines->length;
	struct cell_json parts;

	if (!rows_next(&row))
		return false;
	for (struct rows rows = sql_query(store, TRIALS, place); rows_next(&rows);) {
		struct text *list = rows_int(&rows, 0) ? &reruns : &trials;

		text_add(list, list->length ? "," : "");
		text_add(list, rows_text(&rows, 1));
	}
	parts = (struct cell_json){ rows_text(&row, 0), rows_text(&row, 1), rows_text(&row, 2),
				    text_string(&trials), text_string(&reruns) };
	if (add_joined(lines, position, &parts) != rows_int(&row, 3))
		text_cut(lines, before);
	return lines->length > before;
}

static bool add_parsed(struct store *store, int64_t number, size_t position, struct text *lines)
{
	auto_struct(cell) cell = { 0 };

	if (!read_cell(store, number, position, &cell))
		return false;
	cells_add_line(lines, &cell, !position);
	return true;
}

int cells_read_json(struct store *store, int64_t number, size_t *position, size_t bytes,
		    struct text *lines, struct error *error)
{
	int rc;

	store_begin(store);
	rc = check_unexpired(store, number, error);
	while (!rc && lines->length < bytes &&
	       ((!store->outdated && add_summarised(store, number, *position, lines)) ||
		add_parsed(store, number, *position, lines)))
		++*position;
	return store_conclude(store, rc, error);
}

static void insert_trial(struct store *store, int64_t number, size_t position, bool rerun,
			 struct sql_value record)
{
	sql_run(store, "INSERT INTO trials VALUES (?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(number), SQL_INT(position), SQL_INT(rerun), record));
}

void cells_save_trial(struct store *store, int64_t number, const struct new_trial *new)
{
	if (new->identity)
		sql_run(store, "INSERT INTO cells (sweep, position, identity) VALUES (?, ?, ?)",
			SQL_VALUES(SQL_INT(number), SQL_INT(new->position),
				   SQL_SHAPED(identity, new->identity)));
	insert_trial(store, number, new->position, new->rerun, SQL_SHAPED(trial, new->trial));
}

/* Prints them with commas between. Those of a sweep that ran here were saved as they came. */
static void take_trials(struct store *store, const struct sweep_update *update,
			const struct new_result *new, bool reruns, struct text *list)
{
	text_clear(list);
	list_for_each(trial, reruns ? &new->cell->reruns : &new->cell->trials) {
		size_t start;

		text_add(list, list->length ? "," : "");
		start = list->length;
		text_add_json(list, trial, trial);
		if (update->source.imported)
			insert_trial(store, update->saved.number, new->position, reruns,
				     SQL_TEXT(list->data + start));
	}
}

static void print_cell(struct cell_texts *texts, const struct new_result *new)
{
	const struct environment *environment = &new->result->environment;

	text_clear(&texts->identity);
	text_add_json(&texts->identity, identity, &new->cell->identity);
	text_clear(&texts->outcome);
	text_add_json(&texts->outcome, outcome, &new->result->outcome);
	if (texts->circumstances.length && environment_equal(&texts->environment, environment))
		return;
	text_clear(&texts->circumstances);
	text_add_json(&texts->circumstances, environment, environment);
	environment_free(&texts->environment);
	struct_copy(environment, &texts->environment, environment);
}

static bool keeps_summaries(const struct sweep_update *update)
{
	return update->heading.progress.total >= LARGE_SWEEP;
}

/* Makes texts->line from the other texts, and returns its CRC. */
static int64_t print_line(struct cell_texts *texts, const struct new_result *new)
{
	struct cell_json parts;

	text_clear(&texts->summary);
	cell_print_summary(&texts->summary, &new->cell->trials);
	parts = (struct cell_json){ texts->identity.data, texts->summary.data, texts->outcome.data,
				    text_string(&texts->trials), text_string(&texts->reruns) };
	text_clear(&texts->line);
	return add_joined(&texts->line, new->position, &parts);
}

static void save_trials_and_summary(struct store *store, const struct sweep_update *update,
				    const struct new_result *new, struct cell_texts *texts)
{
	int64_t crc;

	take_trials(store, update, new, false, &texts->trials);
	take_trials(store, update, new, true, &texts->reruns);
	crc = print_line(texts, new);
	if (keeps_summaries(update))
		sql_run(store, "INSERT INTO summaries VALUES (?, ?, ?, ?)",
			SQL_VALUES(SQL_INT(update->saved.number), SQL_INT(new->position),
				   SQL_INT(crc), SQL_TEXT(texts->summary.data)));
}

void cells_save_result(struct store *store, const struct sweep_update *update,
		       const struct new_result *new, int64_t series, struct cell_texts *texts)
{
	print_cell(texts, new);
	sql_run(store,
		update->source.imported
			? "INSERT INTO cells VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
			: "UPDATE cells SET series = ?3, time = ?4, verdict = ?5, sample = ?6,"
			  " circumstances = ?7, outcome = ?8, identity = ?9 WHERE sweep = ?1 AND "
			  "position = ?2",
		SQL_VALUES(SQL_INT(update->saved.number), SQL_INT(new->position), SQL_INT(series),
			   new->in_history ? SQL_INT(update->source.started) : SQL_TEXT(NULL),
			   SQL_TEXT(verdict_names[new->result->outcome.verdict]),
			   SQL_SHAPED(sample, &new->result->sample),
			   SQL_TEXT(texts->circumstances.data), SQL_TEXT(texts->outcome.data),
			   SQL_TEXT(texts->identity.data)));
	if (update->source.imported || keeps_summaries(update))
		save_trials_and_summary(store, update, new, texts);
}

void cell_texts_free(struct cell_texts *texts)
{
	text_free(&texts->identity);
	text_free(&texts->outcome);
	text_free(&texts->summary);
	text_free(&texts->trials);
	text_free(&texts->reruns);
	text_free(&texts->line);
	text_free(&texts->circumstances);
	environment_free(&texts->environment);
}
