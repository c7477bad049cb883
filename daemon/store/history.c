#include "daemon/store/history.h"

#include "daemon/store/archive.h"
#include "daemon/store/latest.h"
#include "daemon/store/sql.h"

/* How far back a pin looks, for a recovery and for the start of a regression. */
#define RECENT_RESULTS 1000

#define KEY_VALUES(key) SQL_TEXT((key)->path), SQL_TEXT((key)->name), SQL_TEXT((key)->transport)
#define PAST_RESULTS "SELECT id, sweep, time, sample, circumstances, outcome, series "

static int64_t find_series(struct store *store, const struct cell_key *key)
{
	return sql_run(store,
		       "SELECT number FROM series WHERE path = ? AND cell = ? AND transport = ?",
		       SQL_VALUES(KEY_VALUES(key)));
}

static struct history load(struct store *store, int64_t series)
{
	auto_rows struct rows rows =
		sql_query(store, "SELECT baseline, regression FROM series WHERE number = ?",
			  SQL_VALUES(SQL_INT(series)));
	struct history history = { 0 };

	if (!rows_next(&rows))
		return history;
	rows_read(&rows, 0, baseline, &history.baseline);
	history.regression = must_calloc(1, sizeof(*history.regression));
	if (rows_read(&rows, 1, regression, history.regression))
		regression_infer_terms(history.regression);
	else
		regression_end(&history.regression);
	return history;
}

static void save(struct store *store, int64_t series, const struct history *history)
{
	if (!history->regression &&
	    sql_run(store, "SELECT regression IS NOT NULL FROM series WHERE number = ?",
		    SQL_VALUES(SQL_INT(series))))
		latest_clear_regressed(store, series);
	sql_run(store, "UPDATE series SET baseline = ?, regression = ? WHERE number = ?",
		SQL_VALUES(SQL_SHAPED(baseline, &history->baseline),
			   SQL_SHAPED(regression, history->regression), SQL_INT(series)));
}

static struct past_result past_result_in(const struct rows *rows)
{
	struct past_result result = { .sweep = must_strdup(rows_text(rows, 0)),
				      .order = rows_int(rows, 1),
				      .time = (uint64_t)rows_int(rows, 2) };

	rows_read(rows, 3, sample, &result.sample);
	rows_read(rows, 4, environment, &result.environment);
	rows_read(rows, 5, outcome, &result.outcome);
	return result;
}

static struct past_results read_past_results(struct rows rows)
{
	struct past_results results = { 0 };

	while (rows_next(&rows))
		*list_append(&results) = past_result_in(&rows);
	return results;
}

static struct history load_with_pins(struct store *store, int64_t series)
{
	struct history history = load(store, series);

	history.pins = read_past_results(sql_query(
		store,
		PAST_RESULTS "FROM sweeps CROSS JOIN cells"
			     " WHERE pinned AND series = ? AND sweep = number ORDER BY number DESC",
		SQL_VALUES(SQL_INT(series))));
	return history;
}

struct series_row history_load(struct store *store, const struct cell_key *key, bool with_pins)
{
	struct series_row series = { .number = find_series(store, key) };

	if (series.number)
		series.history = (with_pins ? load_with_pins : load)(store, series.number);
	return series;
}

void history_recall(struct store *store, const struct cell_key *key, struct assessment *assessment)
{
	struct series_row series;

	store_begin(store);
	series = history_load(store, key, true);
	history_inform(&series.history, assessment);
	history_free(&series.history);
	assessment->baseline_unreadable = store_end(store) < 0;
}

static int64_t add_series(struct store *store, const struct sweep_source *source,
			  const struct new_result *new, const struct history *history)
{
	const struct identity *identity = &new->cell->identity;
	struct identity anywhere = *identity;

	anywhere.position.known = false;
	sql_run(store,
		"INSERT INTO series (path, cell, transport, seen, identity, baseline, regression)"
		" VALUES (?, ?, ?, ?, ?, ?, ?)",
		SQL_VALUES(KEY_VALUES(&identity->key),
			   SQL_INT(new->in_history ? source->started : 0),
			   SQL_SHAPED(identity, &anywhere),
			   SQL_SHAPED(baseline, new->in_history ? &history->baseline : NULL),
			   SQL_SHAPED(regression, history->regression)));
	return store->failed ? 0 : sqlite3_last_insert_rowid(store->db);
}

void history_add(struct store *store, const struct sweep_source *source,
		 const struct new_result *new, struct series_row *series)
{
	if (new->in_history)
		history_take(&series->history, source, new->result);
	if (!series->number) {
		series->number = add_series(store, source, new, &series->history);
	} else if (new->in_history) {
		save(store, series->number, &series->history);
		sql_run(store, "UPDATE series SET seen = ? WHERE number = ?",
			SQL_VALUES(SQL_INT(source->started), SQL_INT(series->number)));
	}
}

static struct digest read_digest(struct store *store, int64_t number, const char *id)
{
	struct rows rows = sql_query(
		store, "SELECT identity, sample, circumstances FROM cells WHERE sweep = ?",
		SQL_VALUES(SQL_INT(number)));
	struct digest digest = { .id = must_strdup(id) };

	while (rows_next(&rows)) {
		auto_struct(identity) identity = { 0 };
		auto_struct(sample) sample = { 0 };
		auto_struct(environment) environment = { 0 };

		rows_read(&rows, 0, identity, &identity);
		rows_read(&rows, 1, sample, &sample);
		rows_read(&rows, 2, environment, &environment);
		digest_add(&digest, &identity, &sample, &environment);
	}
	return digest;
}

int history_resolve_baselines(struct store *store, struct digests *baselines, struct error *error)
{
	int64_t number;
	int rc = 0;

	store_begin(store);
	list_for_each(digest, baselines)
		if (!rc && digest->only_named &&
		    !(rc = archive_look_up(store, digest->id, &number, error)))
			digest_replace(digest, read_digest(store, number, digest->id));
	rc = store_conclude(store, rc, error);
	return rc < 0 ? error_blame(error, rc, "baseline") : 0;
}

static void take_pin(struct store *store, int64_t series, const struct past_result *pin)
{
	auto_struct(history) history = load_with_pins(store, series);
	struct past_results recent;

	if (!history_minds_pin(&history, pin))
		return;
	recent = read_past_results(sql_query(
		store,
		PAST_RESULTS "FROM cells CROSS JOIN sweeps ON number = sweep WHERE series = ?"
			     " AND time IS NOT NULL AND verdict != 'not_judged'"
			     " ORDER BY sweep DESC LIMIT ?",
		SQL_VALUES(SQL_INT(series), SQL_INT(RECENT_RESULTS))));
	history_take_pin(&history, pin, &recent);
	save(store, series, &history);
	past_results_free(&recent);
}

static void take_pins(struct store *store, int64_t number)
{
	struct rows rows = sql_query(store,
				     PAST_RESULTS "FROM sweeps CROSS JOIN cells ON number = sweep"
						  " WHERE number = ? AND series IS NOT NULL",
				     SQL_VALUES(SQL_INT(number)));

	while (rows_next(&rows)) {
		auto_struct(past_result) pin = past_result_in(&rows);

		take_pin(store, rows_int(&rows, 6), &pin);
	}
}

static bool has_clean_sample(struct store *store, int64_t number)
{
	auto_rows struct rows rows = sql_query(store, "SELECT sample FROM cells WHERE sweep = ?",
					       SQL_VALUES(SQL_INT(number)));

	while (rows_next(&rows)) {
		auto_struct(sample) sample = { 0 };

		if (rows_read(&rows, 0, sample, &sample) && sample_is_clean(&sample))
			return true;
	}
	return false;
}

static int check_pinnable(struct store *store, int64_t number, struct error *error)
{
	if (sql_run(store, "SELECT state IN ('queued', 'running') FROM sweeps WHERE number = ?",
		    SQL_VALUES(SQL_INT(number))))
		return error_set(error, EPERM, "that sweep has not ended yet");
	if (!has_clean_sample(store, number))
		return error_set(error, EPERM,
				 "that sweep has no cell that can be a baseline: each was left "
				 "unfinished, is not_judged, or has a fault of the link among its "
				 "flags");
	return 0;
}

int history_check_pin(struct store *store, int64_t number, struct error *error)
{
	store_begin(store);
	return store_conclude(store, check_pinnable(store, number, error), error);
}

int history_pin(struct store *store, const char *id, bool pinned, struct error *error)
{
	int64_t number;
	int rc;

	store_begin_writing(store);
	rc = archive_look_up(store, id, &number, error);
	if (!rc && pinned)
		rc = check_pinnable(store, number, error);
	if (!rc)
		sql_run(store, "UPDATE sweeps SET pinned = ?1 WHERE number = ?2 AND pinned != ?1",
			SQL_VALUES(SQL_INT(pinned), SQL_INT(number)));
	if (!rc && sql_run(store, "SELECT changes()", NULL))
		take_pins(store, number);
	store->cells_were_judged |= !rc;
	return store_conclude(store, rc, error);
}

int64_t history_expire(struct store *store, uint64_t cutoff, int64_t limit)
{
	int64_t removed;

	sql_run(store,
		"DELETE FROM series WHERE number IN (SELECT number FROM series WHERE seen < ?"
		" AND NOT EXISTS (SELECT 1 FROM cells WHERE series = number) LIMIT ?)",
		SQL_VALUES(SQL_INT(cutoff), SQL_INT(limit)));
	removed = sql_run(store, "SELECT changes()", NULL);
	store->standing_is_stale |= removed > 0;
	return removed;
}
