#include "daemon/store/latest.h"

#include "common/log.h"
#include "daemon/store/sql.h"

#define LATEST                                                                                     \
	"SELECT name, path, cell, (SELECT transport FROM series CROSS JOIN cells"                  \
	" ON cells.series = number AND cells.sweep = latest.sweep"                                 \
	" WHERE series.path = latest.path AND series.cell = latest.cell),"                         \
	" sweep, time, regressed, numbers FROM latest"

static struct latest_list read_all(struct rows rows)
{
	struct latest_list all = { 0 };

	while (rows_next(&rows)) {
		struct latest *latest = list_append(&all);

		latest->name = must_strdup(rows_text(&rows, 0));
		latest->key = (struct cell_key){ .path = must_strdup(rows_text(&rows, 1)),
						 .name = must_strdup(rows_text(&rows, 2)),
						 .transport = must_strdup(rows_text(&rows, 3)) };
		latest->order = rows_int(&rows, 4);
		latest->time = (uint64_t)rows_int(&rows, 5);
		latest->regressed = rows_int(&rows, 6);
		rows_read(&rows, 7, latest_numbers, &latest->numbers);
	}
	return all;
}

static void save_row(struct store *store, const struct sweep_update *update,
		     const struct new_result *new, const struct latest *previous, bool standing)
{
	auto_struct(latest) latest =
		latest_of(&update->source, new->cell, new->result, previous, standing);

	sql_run(store,
		"INSERT INTO latest VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name, path, "
		"cell)"
		" DO UPDATE SET sweep = ?4, time = ?5, regressed = ?6, numbers = ?7",
		SQL_VALUES(SQL_TEXT(latest.name), SQL_TEXT(latest.key.path),
			   SQL_TEXT(latest.key.name), SQL_INT(update->saved.number),
			   SQL_INT(latest.time), SQL_INT(latest.regressed),
			   SQL_SHAPED(latest_numbers, &latest.numbers)));
}

struct latest_tally latest_begin(struct store *store, const struct sweep_source *source)
{
	if (!source->imported)
		return (struct latest_tally){ .unmet = INT64_MAX };
	return (struct latest_tally){ .unmet = sql_run(store,
						       "SELECT count(*) FROM latest WHERE name = ?",
						       SQL_VALUES(SQL_TEXT(source->name))) };
}

void latest_save(struct store *store, const struct sweep_update *update,
		 const struct new_result *new, bool standing, struct latest_tally *tally)
{
	const struct cell_key *key = &new->cell->identity.key;
	struct latest_list previous = { 0 };

	if (tally->unmet)
		previous = read_all(
			sql_query(store, LATEST " WHERE name = ? AND path = ? AND cell = ?",
				  SQL_VALUES(SQL_TEXT(update->source.name), SQL_TEXT(key->path),
					     SQL_TEXT(key->name))));
	tally->unmet -= previous.count && previous.item->order != update->saved.number;
	if (previous.count || outcome_regressed_measure(&new->result->outcome) ||
	    !latest_is_full(&update->source, tally->added++))
		save_row(store, update, new, previous.item, standing);
	else
		tally->surplus++;
	latest_list_free(&previous);
}

static void report_surplus(struct store *store, const struct latest_list *all,
			   const struct sweep_source *source, size_t unsaved)
{
	struct pairs names = { 0 };

	if (unsaved)
		pairs_set(&names, source->name, "");
	list_for_each(latest, all)
		if (latest->fate == LATEST_SURPLUS)
			pairs_set(&names, latest->name, "");
	list_for_each(name, &names) {
		size_t count = !strcmp(name->name, source->name) ? unsaved : 0;

		list_for_each(latest, all)
			count +=
				latest->fate == LATEST_SURPLUS && !strcmp(latest->name, name->name);
		store->cells_dropped += count;
		log_sweep(LOG_WARNING, source->id,
			  "the metrics drop %zu cells of '%s', which stay in the store: they hold "
			  "%d, "
			  "besides regressions and [sweep] sections",
			  count, name->name, MAX_LATEST);
	}
	pairs_free(&names);
}

void latest_conclude(struct store *store, const struct sweep_update *update,
		     const struct latest_tally *tally)
{
	struct latest_list all = read_all(sql_query(store,
						    "SELECT name, path, cell, '', sweep, time, "
						    "regressed, NULL FROM latest ORDER BY rowid",
						    NULL));

	latest_decide(&all, &update->source, update->saved.number, update->whole);
	list_for_each(latest, &all) {
		const struct sql_value *row =
			SQL_VALUES(SQL_TEXT(latest->key.path), SQL_TEXT(latest->key.name),
				   SQL_TEXT(latest->name));

		if (latest_ends_regression(&all, latest))
			sql_run(store,
				"UPDATE series SET regression = NULL WHERE path = ? AND cell = ?",
				SQL_VALUES(row[0], row[1]));
		if (latest->fate != LATEST_KEPT)
			sql_run(store,
				"DELETE FROM latest WHERE path = ? AND cell = ? AND name = ?", row);
	}
	report_surplus(store, &all, &update->source, tally->surplus);
	latest_list_free(&all);
	store->latest_is_stale = true;
}

static void note_changes(struct store *store)
{
	store->latest_is_stale |= sql_run(store, "SELECT changes()", NULL) > 0;
}

void latest_clear_regressed(struct store *store, int64_t series)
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
	struct latest_list all;

	if (!store->latest_is_stale)
		return;
	store_begin(store);
	all = read_all(sql_query(store, LATEST " ORDER BY regressed DESC, time DESC, rowid", NULL));
	if (store_end(store) < 0) {
		latest_list_free(&all);
		return;
	}
	store->latest = store->latest ? store->latest : must_calloc(1, sizeof(all));
	latest_list_free(store->latest);
	*store->latest = all;
	store->latest_is_stale = false;
}
