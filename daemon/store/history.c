#include "daemon/store/history.h"

#include "daemon/store/archive.h"
#include "daemon/store/latest.h"
#include "daemon/store/sql.h"
#include "results/old/regression.h"

#define SERIES_OF(identity)                                                                        \
	SQL_TEXT(json_get_string(identity, "path")), SQL_TEXT(json_get_string(identity, "cell")),  \
		SQL_TEXT(json_get_string(identity, "transport"))

static int64_t find_series(struct store *store, json_object *identity)
{
	return sql_run(store,
		       "SELECT number FROM series WHERE path = ? AND cell = ? AND transport = ?",
		       SQL_VALUES(SERIES_OF(identity)));
}

struct old_history history_load(struct store *store, int64_t series)
{
	auto_rows struct rows rows =
		sql_query(store, "SELECT baseline, regression FROM series WHERE number = ?",
			  SQL_VALUES(SQL_INT(series)));
	struct old_history history = { .series = series };

	if (rows_next(&rows)) {
		history.baseline = rows_json(&rows, 0);
		history.regression = rows_json(&rows, 1);
	}
	history.baseline = history.baseline ? history.baseline : baseline_create("history");
	return history;
}

void history_save(struct store *store, const struct old_history *history)
{
	if (!history->regression &&
	    sql_run(store, "SELECT regression IS NOT NULL FROM series WHERE number = ?",
		    SQL_VALUES(SQL_INT(history->series))))
		latest_pardon(store, history->series);
	sql_run(store, "UPDATE series SET baseline = ?, regression = ? WHERE number = ?",
		SQL_VALUES(sql_json(history->baseline), sql_json(history->regression),
			   SQL_INT(history->series)));
}

void old_history_free(struct old_history *history)
{
	json_unref(&history->baseline);
	json_unref(&history->regression);
}

/* A pin in which the cell had moved sets aside the older ones, unless they show the same move. */
static bool sets_aside(json_object *newer, json_object *older)
{
	json_object *a = json_get(newer, "sample"), *b = json_get(older, "sample");
	enum verdict verdict = verdict_of(json_get(newer, "outcome"));

	if (verdict != VERDICT_REGRESSED && verdict != VERDICT_IMPROVED)
		return false;
	return verdict_of(json_get(older, "outcome")) != verdict || old_sample_is_worse(a, b) ||
	       old_sample_is_worse(b, a);
}

/* Newest first. */
static void gather_pins(struct store *store, const struct old_history *history, json_object *pins)
{
	json_object *set_aside = json_get(history->baseline, "set_aside");
	auto_rows struct rows rows =
		sql_query(store,
			  "SELECT id, sample, circumstances, outcome FROM sweeps CROSS JOIN cells"
			  " WHERE pinned AND series = ? AND sweep = number ORDER BY number DESC",
			  SQL_VALUES(SQL_INT(history->series)));

	while (json_length(pins) < BASELINE_SAMPLES && rows_next(&rows)) {
		auto_json json_object *pin = json_new_object();

		json_put_string(pin, "id", rows_text(&rows, 0));
		json_put(pin, "sample", rows_json(&rows, 1));
		json_put(pin, "circumstances", rows_json(&rows, 2));
		json_put(pin, "outcome", rows_json(&rows, 3));
		if (!old_sample_is_clean(json_get(pin, "sample")) ||
		    json_get(set_aside, rows_text(&rows, 0)))
			continue;
		if (json_length(pins) && sets_aside(json_at(pins, json_length(pins) - 1), pin))
			return;
		json_append(pins, json_object_get(pin));
	}
}

json_object *history_baseline(struct store *store, const struct old_history *history)
{
	auto_json json_object *pins = json_new_array();
	json_object *baseline;

	gather_pins(store, history, pins);
	if (!json_length(pins))
		return json_object_get(history->baseline);
	baseline = baseline_create("pinned");
	for (size_t i = json_length(pins); i--;)
		old_baseline_add(baseline, json_get(json_at(pins, i), "sample"),
				 json_get_string(json_at(pins, i), "id"),
				 json_get(json_at(pins, i), "circumstances"));
	return baseline;
}

void history_recall(struct store *store, json_object *identity, struct hearing *hearing)
{
	auto_history struct old_history history = { 0 };

	store_begin(store);
	history = history_load(store, find_series(store, identity));
	hearing->baseline = history_baseline(store, &history);
	hearing->lasting = old_regression_lasting(history.regression, hearing);
	hearing->forgetful = store_end(store) < 0;
}

void history_gather_digest(struct store *store, int64_t sweep, json_object *digest)
{
	auto_rows struct rows rows = sql_query(
		store, "SELECT identity, sample, circumstances FROM cells WHERE sweep = ?",
		SQL_VALUES(SQL_INT(sweep)));

	while (rows_next(&rows)) {
		auto_json json_object *identity = rows_json(&rows, 0),
				      *sample = rows_json(&rows, 1),
				      *circumstances = rows_json(&rows, 2);

		old_digest_add(digest, identity, sample, circumstances);
	}
}

static int read_digest(struct store *store, const char *id, json_object **digest,
		       struct error *error)
{
	auto_json json_object *made = json_new_object();
	int64_t number;
	int rc;

	json_put_string(made, "id", id);
	store_begin(store);
	rc = archive_look_up(store, id, &number, error);
	history_gather_digest(store, number, made);
	rc = store_conclude(store, rc, error);
	if (!rc)
		*digest = json_object_get(made);
	return rc;
}

int history_resolve_baselines(struct store *store, json_object *baselines, struct error *error)
{
	for (size_t i = 0; i < json_length(baselines); i++) {
		json_object *digest = NULL;
		int rc;

		if (json_object_is_type(json_at(baselines, i), json_type_object))
			continue;
		rc = read_digest(store, json_scalar(json_at(baselines, i)), &digest, error);
		if (rc < 0)
			return error_blame(error, rc, "baseline");
		json_object_array_put_idx(baselines, i, digest);
	}
	return 0;
}

static int64_t provide_series(struct store *store, json_object *identity)
{
	int64_t series = find_series(store, identity);

	if (series)
		return series;
	json_object_object_del(identity, "position");
	sql_run(store,
		"INSERT INTO series (path, cell, transport, seen, identity) VALUES (?, ?, ?, 0, ?)",
		SQL_VALUES(SERIES_OF(identity), sql_json(identity)));
	return sql_run(store, "SELECT last_insert_rowid()", NULL);
}

int64_t history_add(struct store *store, const struct live_sweep *sweep, json_object *identity,
		    json_object *result)
{
	auto_history struct old_history history =
		history_load(store, provide_series(store, identity));

	if (result)
		sql_run(store, "UPDATE series SET seen = ? WHERE number = ?",
			SQL_VALUES(SQL_INT(sweep->started), SQL_INT(history.series)));
	if (verdict_of(json_get(result, "outcome")) == VERDICT_NOT_JUDGED)
		return history.series;
	old_regression_update(&history.regression, sweep, result);
	if (!history.regression && !json_get_bool(result, "disproved"))
		old_baseline_add(history.baseline, json_get(result, "sample"), sweep->id,
				 json_get(result, "circumstances"));
	history_save(store, &history);
	return history.series;
}

int64_t history_expire(struct store *store, uint64_t cutoff, int64_t limit)
{
	sql_run(store,
		"DELETE FROM series WHERE number IN (SELECT number FROM series WHERE seen < ?"
		" AND NOT EXISTS (SELECT 1 FROM cells WHERE series = number) LIMIT ?)",
		SQL_VALUES(SQL_INT(cutoff), SQL_INT(limit)));
	return sql_run(store, "SELECT changes()", NULL);
}
