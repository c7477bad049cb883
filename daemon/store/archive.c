#include "daemon/store/archive.h"

#include "common/clock.h"
#include "daemon/store/sql.h"

/* Rows in a transaction. Few, so that other jobs get their turn and SQLite needs little memory. */
#define EXPIRED_AT_ONCE 500
#define ROWS_FOR_A_HEADING 20

struct result_saver archive_begin(struct store *store, struct sweep_update *update)
{
	const struct sweep_source *source = &update->source;
	struct saved *saved = &update->saved;

	if (!saved->number) {
		sql_run(store, "DELETE FROM sweeps WHERE id = ?", SQL_VALUES(SQL_TEXT(source->id)));
		sql_run(store,
			"INSERT INTO sweeps (id, name, state, saved, heading) VALUES (?, ?, '', 0, "
			"'')",
			SQL_VALUES(SQL_TEXT(source->id), SQL_TEXT(source->name)));
		saved->number = sql_run(store, "SELECT last_insert_rowid()", NULL);
		saved->generation = store->generation;
	}
	return (struct result_saver){ store, update, .tally = latest_begin(store, source) };
}

void archive_add_result(struct result_saver *saver, const struct new_result *new,
			struct series_row series)
{
	history_add(saver->store, &saver->update->source, new, &series);
	cells_save_result(saver->store, saver->update, new, series.number, &saver->texts);
	if (new->in_metrics)
		latest_save(saver->store, saver->update, new, series.history.regression,
			    &saver->tally);
	history_free(&series.history);
}

static void save_heading(struct store *store, const struct sweep_update *update)
{
	sql_run(store, "UPDATE sweeps SET state = ?, saved = ?, heading = ? WHERE number = ?",
		SQL_VALUES(SQL_TEXT(sweep_state_names[update->heading.state]),
			   SQL_INT(clock_read(CLOCK_REALTIME)),
			   SQL_SHAPED(sweep_heading, &update->heading),
			   SQL_INT(update->saved.number)));
	if (update->details)
		sql_run(store, "REPLACE INTO details VALUES (?, ?)",
			SQL_VALUES(SQL_INT(update->saved.number),
				   SQL_SHAPED(sweep_details, update->details)));
}

void archive_end(struct result_saver *saver)
{
	const struct sweep_update *update = saver->update;

	save_heading(saver->store, update);
	saver->store->cells_were_judged |= sweep_state_is_final(update->heading.state);
	if (sweep_state_is_final(update->heading.state) && *update->source.name)
		latest_conclude(saver->store, update, &saver->tally);
	cell_texts_free(&saver->texts);
}

int archive_save(struct store *store, struct sweep_update *update, struct error *error)
{
	struct result_saver saver;

	store_begin_writing(store);
	if (update->saved.number && update->saved.generation != store->generation)
		return store_conclude(store, -ESTALE, error);
	saver = archive_begin(store, update);
	list_for_each(trial, &update->trials)
		if (!store->failed)
			cells_save_trial(store, update->saved.number, trial);
	list_for_each(new, &update->results)
		if (!store->failed)
			archive_add_result(&saver, new,
					   history_load(store, &new->cell->identity.key, false));
	archive_end(&saver);
	return store_conclude(store, 0, error);
}

int archive_look_up(struct store *store, const char *id, int64_t *number, struct error *error)
{
	*number = sql_run(store, "SELECT number FROM sweeps WHERE id = ? AND saved >= 0",
			  SQL_VALUES(SQL_TEXT(id)));
	return *number ? 0 : error_set(error, ENOENT, "there is no sweep '%.64s'", id);
}

#define HEADINGS "SELECT heading, state, pinned, id, name, saved FROM sweeps WHERE +saved >= 0 "

/* The state and the pin can change after the daemon has let go of the sweep. */
static struct sweep_heading heading_in(const struct rows *rows)
{
	struct sweep_heading heading;

	/* Its cells may be whole, so the sweep stays in reach. */
	if (!rows_read(rows, 0, sweep_heading, &heading)) {
		string_set(&heading.id, rows_text(rows, 3));
		string_set(&heading.name, rows_text(rows, 4));
		string_set(&heading.store_error, "the sweep's heading " UNREADABLE);
		heading.created = (uint64_t)rows_int(rows, 5);
		heading.estimated_seconds = 0;
	}
	for (enum sweep_state state = 0; state < SWEEP_STATE_COUNT; state++)
		if (!strcmp(rows_text(rows, 1), sweep_state_names[state]))
			heading.state = state;
	heading.pinned = rows_int(rows, 2);
	return heading;
}

static void read_head(struct store *store, int64_t number, bool details, struct sweep *head)
{
	auto_rows struct rows heading =
		sql_query(store, HEADINGS "AND number = ?", SQL_VALUES(SQL_INT(number)));
	auto_rows struct rows body = sql_query(store, "SELECT body FROM details WHERE sweep = ?",
					       SQL_VALUES(SQL_INT(number)));

	struct_init(sweep, head);
	if (rows_next(&heading))
		head->heading = heading_in(&heading);
	if (details && !(rows_next(&body) && rows_read(&body, 0, sweep_details, &head->details)))
		string_set(&head->heading.store_error, "the sweep's request and host " UNREADABLE);
}

int archive_read(struct store *store, const char *id, bool details, int64_t *number,
		 struct sweep *head, struct error *error)
{
	int rc;

	store_begin(store);
	rc = archive_look_up(store, id, number, error);
	if (!rc)
		read_head(store, *number, details, head);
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

int archive_list(struct store *store, const struct selection *selection,
		 struct sweep_headings *headings, struct error *error)
{
	int64_t before = INT64_MAX;
	struct rows rows;
	int rc = 0;

	store_begin(store);
	if (selection->before)
		rc = archive_look_up(store, selection->before, &before, error);
	for (rows = select_headings(store, selection, before); rows_next(&rows);)
		*list_append(headings) = heading_in(&rows);
	return store_conclude(store, rc, error);
}

#define DELETE_SOME(table)                                                                         \
	"DELETE FROM " table " WHERE rowid IN (SELECT rowid FROM " table " WHERE sweep = ? LIMIT " \
	"?)"

/* Hides the sweep, and removes up to @budget of its rows. Returns what is left of that. */
static int64_t expire_sweep(struct store *store, int64_t number, int64_t budget)
{
	static const char *const deletions[] = {
		DELETE_SOME("cells"),
		DELETE_SOME("summaries"),
		DELETE_SOME("trials"),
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
