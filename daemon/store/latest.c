#include "daemon/store/latest.h"

#include "common/log.h"
#include "daemon/store/sql.h"

/* So many cells of a name stay by their age alone. Beyond that, the largest names give way. */
#define SMALL_SWEEP 50

/* The cell of a row of latest, in the series of its transport. */
#define ITS_SERIES                                                                                 \
	" FROM series CROSS JOIN cells ON cells.series = number AND cells.sweep = latest.sweep"    \
	" WHERE series.path = latest.path AND series.cell = latest.cell"

/* The rows beyond the first ?1 that may be dropped, where ?3 lists the sections. */
#define SURPLUS                                                                                    \
	"SELECT id FROM (SELECT rowid AS id, time,"                                                \
	" row_number() OVER (PARTITION BY name ORDER BY time DESC, rowid) AS place FROM latest"    \
	" WHERE NOT regressed AND name NOT IN (SELECT value FROM json_each(?3)))"                  \
	" ORDER BY max(place, ?2), time DESC, id LIMIT -1 OFFSET ?1"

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
	const struct measure *measure = old_sample_main_measure(sample);

	json_put_bool(numbers, "valid", json_get(sample, "values"));
	json_copy(numbers, result, "throughput_bps");
	json_copy(numbers, result, "latency_seconds");
	json_copy(numbers, result, "loss_ratio");
	json_put_double(numbers, measure->lower_is_better ? "baseline_seconds" : "baseline_bps",
			json_get_double(json_get(findings, measure->name), "baseline"));
	return numbers;
}

/*
 * The numbers of the row that is replaced, if its regression stays: because the new result could
 * not be judged, or because the history says that it stands.
 */
static json_object *standing_numbers(struct store *store, const struct live_sweep *sweep,
				     json_object *identity, enum verdict verdict)
{
	auto_rows struct rows rows = sql_query(
		store,
		"SELECT numbers FROM latest WHERE name = ?1 AND path = ?2 AND cell = ?3"
		" AND regressed AND EXISTS (SELECT 1" ITS_SERIES
		" AND transport = ?4 AND (?5 OR regression IS NOT NULL))",
		SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_TEXT(json_get_string(identity, "path")),
			   SQL_TEXT(json_get_string(identity, "cell")),
			   SQL_TEXT(json_get_string(identity, "transport")),
			   SQL_INT(verdict == VERDICT_NOT_JUDGED)));
	json_object *numbers;

	if (!rows_next(&rows))
		return NULL;
	numbers = rows_json(&rows, 0);
	return numbers ? numbers : json_new_object();
}

void latest_add(struct store *store, const struct live_sweep *sweep, int64_t number,
		json_object *identity, json_object *result)
{
	json_object *outcome = json_get(result, "outcome");
	const struct measure *regressed = old_outcome_regressed_measure(outcome);
	auto_json json_object *numbers = numbers_of(result),
			      *standing =
				      standing_numbers(store, sweep, identity, verdict_of(outcome));

	json_copy(numbers, identity, "peer");
	json_put_bool(numbers, "imported", sweep->import);
	json_put_string(numbers, "regressed_measure",
			regressed ? regressed->name
				  : json_get_string(standing, "regressed_measure"));
	sql_run(store,
		"INSERT INTO latest VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
		" ON CONFLICT (name, path, cell) DO UPDATE"
		" SET sweep = ?4, time = ?5, regressed = ?6, numbers = ?7",
		SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_TEXT(json_get_string(identity, "path")),
			   SQL_TEXT(json_get_string(identity, "cell")), SQL_INT(number),
			   SQL_INT(sweep->started), SQL_INT(regressed || standing),
			   sql_json(numbers)));
}

#define LEFT_OUT                                                                                   \
	" FROM latest WHERE name = ?1 AND sweep != ?2"                                             \
	" AND path IN (SELECT path FROM latest WHERE name = ?1 AND sweep = ?2)"

/* No run of the section could end these any more, and no other name holds them. */
static void end_regressions_left_out(struct store *store, const struct live_sweep *sweep,
				     int64_t number)
{
	sql_run(store,
		"UPDATE series SET regression = NULL WHERE regression IS NOT NULL"
		" AND (path, cell) IN (SELECT path, cell" LEFT_OUT " AND regressed)"
		" AND (path, cell) NOT IN"
		" (SELECT path, cell FROM latest WHERE regressed AND name != ?1)",
		SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_INT(number)));
}

/* A whole sweep replaces what its name had on its paths. Only the config file drops a regression.
 */
static void drop_cells_left_out(struct store *store, const struct live_sweep *sweep, int64_t number)
{
	if (sweep->shard || sweep->import || sweep->excused || sweep->origin == VARIED ||
	    sweep->cells_judged != sweep->cell_count)
		return;
	if (sweep->origin == AS_CONFIGURED)
		end_regressions_left_out(store, sweep, number);
	sql_run(store, "DELETE" LEFT_OUT " AND (?3 OR NOT regressed)",
		SQL_VALUES(SQL_TEXT(sweep_name(sweep)), SQL_INT(number),
			   SQL_INT(sweep->origin == AS_CONFIGURED)));
}

static void drop_surplus(struct store *store, const struct live_sweep *sweep)
{
	auto_json json_object *sections = json_new_array();
	struct rows rows;

	for (size_t i = 0; i < sweep->sections.count; i++)
		json_append(sections, json_object_new_string(sweep->sections.name[i]));
	rows = sql_query(store,
			 "SELECT name, count(*) FROM latest WHERE rowid IN (" SURPLUS
			 ") GROUP BY name",
			 SQL_VALUES(SQL_INT(MAX_LATEST), SQL_INT(SMALL_SWEEP), sql_json(sections)));
	while (rows_next(&rows)) {
		store->cells_dropped += (uint64_t)rows_int(&rows, 1);
		log_sweep(LOG_WARNING, sweep->id,
			  "the metrics drop %jd cells of '%s', which stay in the store: they hold "
			  "%d, "
			  "besides regressions and [sweep] sections",
			  (intmax_t)rows_int(&rows, 1), rows_text(&rows, 0), MAX_LATEST);
	}
	sql_run(store, "DELETE FROM latest WHERE rowid IN (" SURPLUS ")",
		SQL_VALUES(SQL_INT(MAX_LATEST), SQL_INT(SMALL_SWEEP), sql_json(sections)));
}

void latest_conclude(struct store *store, const struct live_sweep *sweep, int64_t number)
{
	drop_cells_left_out(store, sweep, number);
	drop_surplus(store, sweep);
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
		"SELECT name, path, cell, time, regressed, numbers, (SELECT transport" ITS_SERIES
		") FROM latest ORDER BY regressed DESC, time DESC, rowid",
		NULL);
	while (rows_next(&rows)) {
		json_object *entry = json_append(all, json_new_object());
		auto_json json_object *numbers = rows_json(&rows, 5);

		json_put_string(entry, "transport", rows_text(&rows, 6));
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
