#include "daemon/store/latest.h"

#include "daemon/store/sql.h"

#define MOST_TELLING_FIRST " ORDER BY regressed DESC, time DESC, rowid"

static void note_changes(struct store *store)
{
	store->latest_is_stale |= sql_run(store, "SELECT changes()", NULL) > 0;
}

/* Of a search, the throughput is the loss-free rate. */
static json_object *numbers_of(json_object *result)
{
	json_object *sample = json_get(result, "sample"), *numbers = json_new_object();
	json_object *findings =
		json_get(json_get(json_get(result, "outcome"), "comparison"), "measures");
	const struct measure *measure = sample_main_measure(sample);

	json_put_bool(numbers, "valid", json_get(sample, "values"));
	json_copy(numbers, result, "throughput_bps");
	json_copy(numbers, result, "latency_seconds");
	json_copy(numbers, result, "loss_ratio");
	json_put_double(numbers, measure->lower_is_better ? "baseline_seconds" : "baseline_bps",
			json_get_double(json_get(findings, measure->name), "baseline"));
	return numbers;
}

/* A regression stays if the result could not be judged, or if the history says that it stands. */
void latest_add(struct store *store, const struct sweep *sweep, int64_t number,
		json_object *identity, json_object *result)
{
	enum verdict verdict = verdict_of(json_get(result, "outcome"));
	auto_json json_object *numbers = numbers_of(result);

	json_copy(numbers, identity, "peer");
	json_put_bool(numbers, "imported", sweep->import);
	sql_run(store,
		"INSERT INTO latest VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
		" ON CONFLICT (name, path, cell) DO UPDATE SET sweep = ?4, time = ?5,"
		" numbers = ?7, regressed = ?6 OR (regressed AND (?8 OR EXISTS"
		" (SELECT 1 FROM series WHERE series.path = ?2 AND series.cell = ?3"
		" AND transport = ?9 AND regression IS NOT NULL)))",
		SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_TEXT(json_get_string(identity, "path")),
			   SQL_TEXT(json_get_string(identity, "cell")), SQL_INT(number),
			   SQL_INT(sweep->started), SQL_INT(verdict == VERDICT_REGRESSED),
			   sql_json(numbers), SQL_INT(verdict == VERDICT_NOT_JUDGED),
			   SQL_TEXT(json_get_string(identity, "transport"))));
}

/*
 * A whole sweep replaces what its name had on its paths, or cells that it has dropped would stay.
 * Only the config file can drop one that is regressed.
 */
void latest_conclude(struct store *store, const struct sweep *sweep, int64_t number)
{
	if (!sweep->shard && !sweep->import && !sweep->excused && sweep->origin != VARIED &&
	    sweep->cells_judged == sweep->cell_count)
		sql_run(store,
			"DELETE FROM latest WHERE name = ?1 AND sweep != ?2"
			" AND (?3 OR NOT regressed)"
			" AND path IN (SELECT path FROM latest WHERE name = ?1 AND sweep = ?2)",
			SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_INT(number),
				   SQL_INT(sweep->origin == AS_CONFIGURED)));
	sql_run(store,
		"DELETE FROM latest WHERE rowid IN"
		" (SELECT rowid FROM latest" MOST_TELLING_FIRST " LIMIT -1 OFFSET ?)",
		SQL_VALUES(SQL_INT(MAX_LATEST)));
	store->latest_is_stale = true;
}

void latest_pardon(struct store *store, int64_t series)
{
	sql_run(store,
		"UPDATE latest SET regressed = 0"
		" WHERE (path, cell) = (SELECT path, cell FROM series WHERE number = ?)",
		SQL_VALUES(SQL_INT(series)));
	note_changes(store);
}

void latest_expire(struct store *store, uint64_t cutoff)
{
	sql_run(store, "DELETE FROM latest WHERE time < ?", SQL_VALUES(SQL_INT(cutoff)));
	note_changes(store);
}

void latest_refresh(struct store *store)
{
	auto_json json_object *all = NULL;
	struct rows rows;

	if (!store->latest_is_stale)
		return;
	all = json_new_array();
	store_begin(store);
	rows = sql_query(
		store,
		"SELECT name, path, cell, time, regressed, numbers FROM latest" MOST_TELLING_FIRST
		" LIMIT ?",
		SQL_VALUES(SQL_INT(MAX_LATEST)));
	while (rows_next(&rows)) {
		json_object *entry = json_append(all, json_new_object());
		auto_json json_object *numbers = rows_json(&rows, 5);

		json_put_string(entry, "name", rows_text(&rows, 0));
		json_put_string(entry, "path", rows_text(&rows, 1));
		json_put_string(entry, "cell", rows_text(&rows, 2));
		json_put_int(entry, "time", rows_int(&rows, 3));
		json_put_bool(entry, "regressed", rows_int(&rows, 4));
		json_copy_all(entry, numbers);
	}
	if (store_end(store) < 0)
		return;
	json_unref(&store->latest);
	store->latest = json_object_get(all);
	store->latest_is_stale = false;
}
