#include "daemon/store/history.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/store/archive.h"
#include "daemon/store/latest.h"
#include "daemon/store/sql.h"

#define SERIES_OF(identity)                                                                        \
	SQL_TEXT(json_get_string(identity, "path")), SQL_TEXT(json_get_string(identity, "cell")),  \
		SQL_TEXT(json_get_string(identity, "transport"))

struct series {
	int64_t number; /* 0 if the cell is new */
	json_object *baseline, *regression;
};

static struct series find_series(struct store *store, json_object *identity)
{
	auto_rows struct rows rows = sql_query(store,
					       "SELECT number, baseline, regression FROM series "
					       "WHERE path = ? AND cell = ? AND transport = ?",
					       SQL_VALUES(SERIES_OF(identity)));

	if (!rows_next(&rows))
		return (struct series){ 0 };
	return (struct series){ rows_int(&rows, 0), rows_json(&rows, 1), rows_json(&rows, 2) };
}

/* A pin in which the cell had moved sets aside the older ones, unless they show the same move. */
static bool sets_aside(json_object *newer, json_object *older)
{
	json_object *a = json_get(newer, "sample"), *b = json_get(older, "sample");
	enum verdict verdict = verdict_of(json_get(newer, "outcome"));

	if (verdict != VERDICT_REGRESSED && verdict != VERDICT_IMPROVED)
		return false;
	return verdict_of(json_get(older, "outcome")) != verdict || sample_is_worse(a, b) ||
	       sample_is_worse(b, a);
}

/* Newest first. */
static void gather_pins(struct store *store, int64_t series, json_object *pins)
{
	auto_rows struct rows rows =
		sql_query(store,
			  "SELECT id, sample, circumstances, outcome FROM sweeps CROSS JOIN cells"
			  " WHERE pinned AND series = ? AND sweep = number ORDER BY number DESC",
			  SQL_VALUES(SQL_INT(series)));

	while (json_length(pins) < BASELINE_SAMPLES && rows_next(&rows)) {
		auto_json json_object *pin = json_new_object();

		json_put_string(pin, "id", rows_text(&rows, 0));
		json_put(pin, "sample", rows_json(&rows, 1));
		json_put(pin, "circumstances", rows_json(&rows, 2));
		json_put(pin, "outcome", rows_json(&rows, 3));
		if (!sample_is_clean(json_get(pin, "sample")))
			continue;
		if (json_length(pins) && sets_aside(json_at(pins, json_length(pins) - 1), pin))
			return;
		json_append(pins, json_object_get(pin));
	}
}

int history_baseline(struct store *store, json_object *identity, json_object **baseline,
		     bool *regressed)
{
	auto_json json_object *pins = json_new_array();
	struct series series;

	store_begin(store);
	series = find_series(store, identity);
	gather_pins(store, series.number, pins);
	*regressed = series.regression;
	*baseline =
		json_length(pins) ? baseline_create("pinned") : json_object_get(series.baseline);
	for (size_t i = json_length(pins); i--;)
		baseline_add(*baseline, json_get(json_at(pins, i), "sample"),
			     json_get_string(json_at(pins, i), "id"),
			     json_get(json_at(pins, i), "circumstances"));
	json_unref(&series.baseline);
	json_unref(&series.regression);
	return store_end(store);
}

static void gather_digest(struct store *store, int64_t number, json_object *digest)
{
	auto_rows struct rows rows = sql_query(
		store, "SELECT identity, sample, circumstances FROM cells WHERE sweep = ?",
		SQL_VALUES(SQL_INT(number)));

	while (rows_next(&rows)) {
		auto_json json_object *identity = rows_json(&rows, 0),
				      *sample = rows_json(&rows, 1),
				      *circumstances = rows_json(&rows, 2);

		digest_add(digest, identity, sample, circumstances);
	}
}

int history_digest(struct store *store, const char *id, json_object **digest, struct error *error)
{
	auto_json json_object *made = json_new_object();
	int64_t number;
	int rc;

	json_put_string(made, "id", id);
	store_begin(store);
	rc = archive_look_up(store, id, &number, error);
	gather_digest(store, number, made);
	rc = store_conclude(store, rc, error);
	if (!rc)
		*digest = json_object_get(made);
	return rc;
}

/*
 * A regression is accepted if the cell is now no worse than in the pinned sweep. Its history begins
 * anew too, or the regression would be back once the pin is gone.
 */
static void accept_levels(struct store *store, int64_t number, const char *id)
{
	auto_rows struct rows rows = sql_query(
		store,
		"SELECT series, sample, circumstances, regression FROM cells CROSS JOIN series"
		" ON series = number WHERE sweep = ? AND regression IS NOT NULL",
		SQL_VALUES(SQL_INT(number)));

	while (rows_next(&rows)) {
		auto_json json_object *baseline = baseline_create("history"),
				      *sample = rows_json(&rows, 1),
				      *circumstances = rows_json(&rows, 2),
				      *regression = rows_json(&rows, 3);

		if (!sample_is_clean(sample) ||
		    sample_is_worse(json_get(regression, "sample"), sample))
			continue;
		baseline_add(baseline, sample, id, circumstances);
		sql_run(store, "UPDATE series SET baseline = ?, regression = NULL WHERE number = ?",
			SQL_VALUES(sql_json(baseline), SQL_INT(rows_int(&rows, 0))));
		latest_pardon(store, rows_int(&rows, 0));
	}
}

static int check_pinnable(struct store *store, int64_t number, struct error *error)
{
	auto_json json_object *digest = json_new_object();

	gather_digest(store, number, digest);
	if (sql_run(store, "SELECT state IN ('queued', 'running') FROM sweeps WHERE number = ?",
		    SQL_VALUES(SQL_INT(number))))
		return error_set(error, EPERM, "that sweep has not ended yet");
	if (!json_object_object_length(json_members(json_get(digest, "samples"))))
		return error_set(error, EPERM,
				 "that sweep has no cell that can be a baseline: each was left "
				 "unfinished, is "
				 "not_judged, or has a fault of the link among its flags");
	return 0;
}

int history_pin(struct store *store, const char *id, bool pinned, struct error *error)
{
	int64_t number;
	int rc;

	store_begin(store);
	rc = archive_look_up(store, id, &number, error);
	if (!rc && pinned)
		rc = check_pinnable(store, number, error);
	if (!rc)
		sql_run(store, "UPDATE sweeps SET pinned = ?1 WHERE number = ?2 AND pinned != ?1",
			SQL_VALUES(SQL_INT(pinned), SQL_INT(number)));
	if (!rc && pinned && sql_run(store, "SELECT changes()", NULL))
		accept_levels(store, number, id);
	rc = store_conclude(store, rc, error);
	latest_refresh(store);
	return rc;
}

static void note_regression(struct series *series, const struct sweep *sweep, json_object *result)
{
	if (!series->regression) {
		series->regression = json_new_object();
		json_put_string(series->regression, "first_sweep", sweep->id);
		json_put_time(series->regression, "since", sweep->started);
	}
	json_put_string(series->regression, "sweep", sweep->id);
	json_put_time(series->regression, "time", sweep->started);
	json_object_object_del(series->regression, "name");
	json_put_string(series->regression, "name", sweep_name(sweep));
	json_put_bool(series->regression, "imported", sweep->import);
	json_copy_all(series->regression, json_get(result, "outcome"));
	json_copy(series->regression, result, "sample");
}

/*
 * A request with a wider tolerance can call a regressed cell ok, and must not end the regression by
 * that. The config file may. A sweep that brings its own baselines says nothing about this host's.
 */
static void take_result(struct series *series, const struct sweep *sweep, json_object *result)
{
	enum verdict verdict = verdict_of(json_get(result, "outcome"));
	json_object *sample = json_get(result, "sample");

	if (verdict == VERDICT_NOT_JUDGED || sweep->baselines)
		return;
	if (verdict == VERDICT_REGRESSED) {
		note_regression(series, sweep, result);
		return;
	}
	if (sample_has_recovered(sample, series->regression) ||
	    (sweep->origin == AS_CONFIGURED && verdict != VERDICT_TOO_NOISY))
		json_unref(&series->regression);
	if (!series->regression && !json_get_bool(result, "disproved"))
		baseline_add(series->baseline, sample, sweep->id,
			     json_get(result, "circumstances"));
}

int64_t history_add(struct store *store, const struct sweep *sweep, json_object *identity,
		    json_object *result)
{
	struct series series = find_series(store, identity);

	if (!series.number) {
		json_object_object_del(identity, "position");
		sql_run(store,
			"INSERT INTO series (path, cell, transport, seen, identity) VALUES (?, ?, "
			"?, 0, ?)",
			SQL_VALUES(SERIES_OF(identity), sql_json(identity)));
		series.number = sql_run(store, "SELECT last_insert_rowid()", NULL);
	}
	series.baseline = series.baseline ? series.baseline : baseline_create("history");
	take_result(&series, sweep, result);
	sql_run(store, "UPDATE series SET seen = ?, baseline = ?, regression = ? WHERE number = ?",
		SQL_VALUES(SQL_INT(sweep->started), sql_json(series.baseline),
			   sql_json(series.regression), SQL_INT(series.number)));
	json_unref(&series.baseline);
	json_unref(&series.regression);
	return series.number;
}

void history_expire(struct store *store, uint64_t cutoff)
{
	sql_run(store,
		"DELETE FROM series WHERE seen < ? AND NOT EXISTS (SELECT 1 FROM cells WHERE "
		"series = number)",
		SQL_VALUES(SQL_INT(cutoff)));
}
