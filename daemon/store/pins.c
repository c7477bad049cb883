#include "daemon/store/pins.h"

#include "daemon/store/archive.h"
#include "daemon/store/history.h"
#include "daemon/store/sql.h"
#include "results/old/regression.h"

/* A cell of the sweep whose pin changes. */
struct pin {
	const char *id;
	bool pinned;
	json_object *sample, *circumstances, *outcome;
};

/* Newest first. */
static struct rows select_points(struct store *store, int64_t series)
{
	return sql_query(store,
			 "SELECT sample, id, time, circumstances"
			 " FROM cells CROSS JOIN sweeps ON number = sweep WHERE series = ?"
			 " AND time IS NOT NULL AND verdict != 'not_judged' ORDER BY sweep DESC",
			 SQL_VALUES(SQL_INT(series)));
}

/* An old dip that is pinned is not where the cell stands now. */
static bool accepts_level(struct store *store, const struct old_history *history,
			  const struct pin *pin)
{
	auto_rows struct rows rows = select_points(store, history->series);
	auto_json json_object *newest = rows_next(&rows) ? rows_json(&rows, 0) : NULL;

	if (!pin->pinned || !old_sample_is_clean(pin->sample))
		return false;
	if (history->regression)
		return old_regression_includes(history->regression, pin->sample);
	return old_outcome_fell(pin->outcome) && !old_sample_is_worse(pin->sample, newest);
}

/* All that knows the better level goes, or the regression would be back once this pin is gone. */
static void begin_anew(struct store *store, struct old_history *history, const struct pin *pin)
{
	json_object *set_aside = json_new_object();
	auto_rows struct rows rows = sql_query(store,
					       "SELECT id, sample FROM sweeps CROSS JOIN cells"
					       " WHERE pinned AND series = ? AND sweep = number",
					       SQL_VALUES(SQL_INT(history->series)));

	while (rows_next(&rows)) {
		auto_json json_object *other = rows_json(&rows, 1);

		if (old_sample_is_worse(pin->sample, other))
			json_put_bool(set_aside, rows_text(&rows, 0), true);
	}
	json_unref(&history->baseline);
	history->baseline = baseline_create("history");
	json_put(history->baseline, "set_aside", set_aside);
	old_baseline_add(history->baseline, pin->sample, pin->id, pin->circumstances);
}

/* What is left of a regression after a level was accepted began when the cell fell from that. */
static void redate(struct store *store, struct old_history *history)
{
	auto_rows struct rows rows = select_points(store, history->series);
	bool met = false;

	while (history->regression && rows_next(&rows)) {
		auto_json json_object *sample = rows_json(&rows, 0);

		if (!old_regression_includes(history->regression, sample)) {
			if (met)
				return;
			continue;
		}
		met = true;
		json_put_string(history->regression, "first_sweep", rows_text(&rows, 1));
		json_put_time(history->regression, "since", (uint64_t)rows_int(&rows, 2));
	}
}

static json_object *circumstances_of_regression(struct store *store,
						const struct old_history *history)
{
	auto_rows struct rows rows =
		sql_query(store,
			  "SELECT circumstances FROM sweeps CROSS JOIN cells"
			  " WHERE id = ? AND series = ? AND sweep = number",
			  SQL_VALUES(SQL_TEXT(json_get_string(history->regression, "sweep")),
				     SQL_INT(history->series)));

	return rows_next(&rows) ? rows_json(&rows, 0) : NULL;
}

static void revise_cell(struct store *store, int64_t series, const struct pin *pin)
{
	auto_history struct old_history history = history_load(store, series);
	auto_json json_object *baseline = NULL,
			      *circumstances = circumstances_of_regression(store, &history);
	bool accepted = accepts_level(store, &history, pin);

	json_object_object_del(json_members(json_get(history.baseline, "set_aside")), pin->id);
	if (accepted)
		begin_anew(store, &history, pin);
	baseline = history_baseline(store, &history);
	old_regression_rebase(&history.regression, baseline, circumstances, accepted);
	if (accepted)
		redate(store, &history);
	history_save(store, &history);
}

/* A sweep may have thousands of cells, and to most of them a pin is only one more sample. */
static void revise_cells(struct store *store, int64_t number, const char *id, bool pinned)
{
	auto_rows struct rows rows =
		sql_query(store,
			  "SELECT series, sample, circumstances, outcome"
			  " FROM cells CROSS JOIN series ON series = number WHERE sweep = ?"
			  " AND (regression IS NOT NULL OR verdict IN ('regressed', 'too_noisy')"
			  " OR instr(baseline, '\"set_aside\"'))",
			  SQL_VALUES(SQL_INT(number)));

	while (rows_next(&rows)) {
		auto_json json_object *sample = rows_json(&rows, 1),
				      *circumstances = rows_json(&rows, 2),
				      *outcome = rows_json(&rows, 3);

		revise_cell(store, rows_int(&rows, 0),
			    &(struct pin){ id, pinned, sample, circumstances, outcome });
	}
}

static int check_pinnable(struct store *store, int64_t number, struct error *error)
{
	auto_json json_object *digest = json_new_object();

	history_gather_digest(store, number, digest);
	if (sql_run(store, "SELECT state IN ('queued', 'running') FROM sweeps WHERE number = ?",
		    SQL_VALUES(SQL_INT(number))))
		return error_set(error, EPERM, "that sweep has not ended yet");
	if (!json_object_object_length(json_members(json_get(digest, "samples"))))
		return error_set(error, EPERM,
				 "that sweep has no cell that can be a baseline: each was left "
				 "unfinished, is not_judged, or has a fault of the link among its "
				 "flags");
	return 0;
}

int pins_set(struct store *store, const char *id, bool pinned, struct error *error)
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
		revise_cells(store, number, id, pinned);
	return store_conclude(store, rc, error);
}
