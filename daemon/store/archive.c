#include "daemon/store/archive.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/store/history.h"
#include "daemon/store/latest.h"
#include "daemon/store/sql.h"
#include "daemon/sweeps/record.h"
#include "results/old/summary.h"

/* Rows in one transaction. Few, so that other jobs get their turn and SQLite needs little memory.
 */
#define EXPIRED_AT_ONCE 500
#define ROWS_FOR_A_HEADING 20

static void save_heading(struct store *store, struct sweep_update *update)
{
	const struct live_sweep *sweep = &update->outline;
	struct saved *saved = &update->saved;

	if (!saved->number) {
		sql_run(store, "DELETE FROM sweeps WHERE id = ?", SQL_VALUES(SQL_TEXT(sweep->id)));
		sql_run(store,
			"INSERT INTO sweeps (id, name, state, saved, heading) VALUES (?, ?, '', 0, "
			"'')",
			SQL_VALUES(SQL_TEXT(sweep->id), SQL_TEXT(sweep_name(sweep))));
		saved->number = sql_run(store, "SELECT last_insert_rowid()", NULL);
		saved->generation = store->generation;
	}
	sql_run(store, "UPDATE sweeps SET state = ?, saved = ?, heading = ? WHERE number = ?",
		SQL_VALUES(SQL_TEXT(sweep_state_names[sweep->state]),
			   SQL_INT(clock_read(CLOCK_REALTIME)), SQL_TEXT(update->heading),
			   SQL_INT(saved->number)));
	if (update->details)
		sql_run(store, "REPLACE INTO details VALUES (?, ?)",
			SQL_VALUES(SQL_INT(saved->number), SQL_TEXT(update->details)));
}

static void save_trial(struct store *store, int64_t number, const struct new_trial *new)
{
	if (new->identity)
		sql_run(store, "INSERT INTO cells (sweep, position, identity) VALUES (?, ?, ?)",
			SQL_VALUES(SQL_INT(number), SQL_INT(new->trial.cell),
				   SQL_TEXT(new->identity)));
	sql_run(store, "INSERT INTO trials VALUES (?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(number), SQL_INT(new->trial.cell), SQL_INT(new->trial.rerun),
			   SQL_TEXT(new->trial.record)));
}

static void save_result(struct store *store, const struct live_sweep *sweep, int64_t number,
			const struct new_result *cell)
{
	auto_json json_object *identity = json_from_own(cell->identity);
	auto_json json_object *result = json_from_own(cell->result);
	json_object *outcome = json_get(result, "outcome");
	bool apart = cell->foreign || cell->one_off;
	int64_t series = history_add(store, sweep, identity, apart ? NULL : result);

	sql_run(store,
		"UPDATE cells SET series = ?, time = ?, verdict = ?, sample = ?, circumstances = ?,"
		" outcome = ? WHERE sweep = ? AND position = ?",
		SQL_VALUES(SQL_INT(series), apart ? SQL_TEXT(NULL) : SQL_INT(sweep->started),
			   SQL_TEXT(verdict_names[verdict_of(outcome)]),
			   sql_json(json_get(result, "sample")),
			   sql_json(json_get(result, "circumstances")), sql_json(outcome),
			   SQL_INT(number), SQL_INT(cell->position)));
	if (*sweep_name(sweep) && !cell->excused && !cell->foreign)
		latest_add(store, sweep, number, identity, result);
}

int archive_save(struct store *store, struct sweep_update *update, struct error *error)
{
	const struct live_sweep *sweep = &update->outline;

	store_begin_writing(store);
	if (update->saved.number && update->saved.generation != store->generation)
		return store_conclude(store, -ESTALE, error);
	save_heading(store, update);
	list_for_each(trial, &update->trials)
		save_trial(store, update->saved.number, trial);
	list_for_each(result, &update->results)
		if (!store->failed)
			save_result(store, sweep, update->saved.number, result);
	if (sweep_is_over(sweep) && *sweep_name(sweep))
		latest_conclude(store, sweep, update->saved.number);
	return store_conclude(store, 0, error);
}

int archive_look_up(struct store *store, const char *id, int64_t *number, struct error *error)
{
	*number = sql_run(store, "SELECT number FROM sweeps WHERE id = ? AND saved >= 0",
			  SQL_VALUES(SQL_TEXT(id)));
	return *number ? 0 : error_set(error, ENOENT, "there is no sweep '%.64s'", id);
}

#define HEADINGS "SELECT heading, state, pinned, id, name, saved FROM sweeps WHERE +saved >= 0 "

#define UNREADABLE "cannot be read from the store"

/* Its cells may be whole, so the sweep stays in reach. */
static json_object *heading_in_outline(const struct rows *rows)
{
	json_object *heading = json_from_own("{\"labels\": {}, \"verdicts\": {},"
					     "\"progress\": {\"done\": 0, \"total\": 0},"
					     "\"estimated_seconds\": 0}");

	json_put_string(heading, "id", rows_text(rows, 3));
	json_put_string(heading, "name", rows_text(rows, 4));
	json_put_time(heading, "created", (uint64_t)rows_int(rows, 5));
	json_put_string(heading, "store_error", "the sweep's heading " UNREADABLE);
	return heading;
}

/* The two columns can change after the daemon has let go of the sweep. */
static json_object *heading_in(const struct rows *rows)
{
	json_object *heading = rows_json(rows, 0);

	heading = heading ? heading : heading_in_outline(rows);
	json_put_string(heading, "state", rows_text(rows, 1));
	json_put_bool(heading, "pinned", rows_int(rows, 2));
	return heading;
}

static void read_details(struct store *store, int64_t number, json_object *head)
{
	auto_rows struct rows rows = sql_query(store, "SELECT body FROM details WHERE sweep = ?",
					       SQL_VALUES(SQL_INT(number)));
	auto_json json_object *body = rows_next(&rows) ? rows_json(&rows, 0) : NULL;

	if (body)
		json_copy_all(head, body);
	else
		json_put_string(head, "store_error", "the sweep's request and host " UNREADABLE);
}

static json_object *read_head(struct store *store, int64_t number, bool details)
{
	auto_rows struct rows rows =
		sql_query(store, HEADINGS "AND number = ?", SQL_VALUES(SQL_INT(number)));
	json_object *head = rows_next(&rows) ? heading_in(&rows) : NULL;

	if (head && details)
		read_details(store, number, head);
	return head;
}

int archive_read(struct store *store, const char *id, bool details, int64_t *number,
		 json_object **head, struct error *error)
{
	int rc;

	store_begin(store);
	rc = archive_look_up(store, id, number, error);
	if (!rc)
		*head = read_head(store, *number, details);
	return store_conclude(store, rc, error);
}

/* The row has a copy of it for the cell, and another for the cell's series. */
static json_object *identity_in(const struct rows *row)
{
	json_object *identity = rows_json(row, 0);

	identity = identity ? identity : rows_json(row, 2);
	return identity ? identity
			: json_from_own("{\"path\": \"unknown\", \"transport\": \"unknown\","
					"\"cell\": \"unknown\", \"settings\": {}}");
}

/* One that is lost counts as failed, so that the rest do not pass for the whole. */
static json_object *trial_in(const struct rows *rows)
{
	json_object *trial = rows_json(rows, 1);

	return trial ? trial : record_failure("its record " UNREADABLE, false);
}

static json_object *read_cell(struct store *store, int64_t number, size_t position)
{
	const struct sql_value *place = SQL_VALUES(SQL_INT(number), SQL_INT(position));
	auto_rows struct rows row =
		sql_query(store,
			  "SELECT cells.identity, outcome, series.identity FROM cells"
			  " LEFT JOIN series ON series = number WHERE sweep = ? AND position = ?",
			  place);
	auto_rows struct rows trials = sql_query(
		store,
		"SELECT rerun, record FROM trials WHERE sweep = ? AND cell = ? ORDER BY rowid",
		place);
	auto_json json_object *outcome = NULL;
	json_object *cell;

	if (!rows_next(&row))
		return NULL;
	cell = identity_in(&row);
	outcome = rows_json(&row, 1);
	if (!outcome && *rows_text(&row, 1))
		outcome = json_from_own("{\"comparison\": {\"summary\": \"Its verdict " UNREADABLE
					".\"}}");
	while (rows_next(&trials))
		json_append(json_provide(cell, rows_int(&trials, 0) ? "reruns" : "trials",
					 json_new_array),
			    trial_in(&trials));
	summarise(cell, outcome);
	return cell;
}

int archive_read_cell(struct store *store, int64_t number, size_t position, json_object **cell,
		      struct error *error)
{
	int rc = 0;

	store_begin(store);
	if (sql_run(store, "SELECT saved >= 0 FROM sweeps WHERE number = ?",
		    SQL_VALUES(SQL_INT(number))))
		*cell = read_cell(store, number, position);
	else
		rc = error_set(error, EIO, "the sweep expired while it was being read");
	return store_conclude(store, rc, error);
}

#define NEWEST_FIRST " ORDER BY number DESC LIMIT ?2"

static struct rows select_headings(struct store *store, const struct selection *selection,
				   int64_t before)
{
	const struct sql_value *range = SQL_VALUES(SQL_INT(before), SQL_INT(selection->limit));

	if (selection->pinned)
		return sql_query(store, HEADINGS "AND number < ?1 AND pinned" NEWEST_FIRST, range);
	if (!selection->name)
		return sql_query(store, HEADINGS "AND number < ?1" NEWEST_FIRST, range);
	return sql_query(store, HEADINGS "AND number < ?1 AND name = ?3" NEWEST_FIRST,
			 SQL_VALUES(range[0], range[1], SQL_TEXT(selection->name)));
}

int archive_list(struct store *store, const struct selection *selection, json_object *headings,
		 struct error *error)
{
	int64_t before = INT64_MAX;
	struct rows rows;
	int rc = 0;

	store_begin(store);
	if (selection->before)
		rc = archive_look_up(store, selection->before, &before, error);
	for (rows = select_headings(store, selection, before); rows_next(&rows);)
		json_append(headings, heading_in(&rows));
	return store_conclude(store, rc, error);
}

/* Hides the sweep, and removes up to @budget of its rows. Returns what is left of that. */
static int64_t expire_sweep(struct store *store, int64_t number, int64_t budget)
{
	static const char *const deletions[] = {
		"DELETE FROM cells WHERE rowid IN (SELECT rowid FROM cells WHERE sweep = ? LIMIT "
		"?)",
		"DELETE FROM trials WHERE rowid IN (SELECT rowid FROM trials WHERE sweep = ? LIMIT "
		"?)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(deletions); i++) {
		sql_run(store, deletions[i], SQL_VALUES(SQL_INT(number), SQL_INT(budget)));
		budget -= sql_run(store, "SELECT changes()", NULL);
	}
	sql_run(store,
		budget ? "DELETE FROM sweeps WHERE number = ?"
		       : "UPDATE sweeps SET saved = -1 WHERE number = ?",
		SQL_VALUES(SQL_INT(number)));
	return budget - ROWS_FOR_A_HEADING;
}

bool archive_expire(struct store *store, uint64_t cutoff)
{
	int64_t budget = EXPIRED_AT_ONCE, number;

	store_begin_writing(store);
	while (budget > 0 &&
	       (number = sql_run(store,
				 "SELECT number FROM sweeps WHERE NOT pinned AND saved < ?"
				 " AND state NOT IN ('queued', 'running') ORDER BY saved LIMIT 1",
				 SQL_VALUES(SQL_INT(cutoff)))))
		budget = expire_sweep(store, number, budget);
	if (budget > 0) {
		latest_expire(store, cutoff);
		budget -= history_expire(store, cutoff, budget);
	}
	return !store_end(store) && budget <= 0;
}
