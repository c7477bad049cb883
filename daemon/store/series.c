#include "daemon/store/series.h"

#include <math.h>
#include <string.h>

#include "daemon/store/sql.h"
#include "results/old/circumstances.h"
#include "results/old/regression.h"
#include "results/old/sample.h"

/* SQLite fails the whole statement for a row that is no JSON. */
#define MATCHING                                                                                   \
	"SELECT identity, path, cell, transport FROM series WHERE (?1 IS NULL OR cell = ?1)"       \
	" AND (?2 IS NULL OR CASE WHEN json_valid(identity)"                                       \
	" THEN ifnull(json_extract(identity, '$.peer'), '') END = ?2 COLLATE NOCASE)"

/* The three columns after it say enough to find the cell by. */
static json_object *identity_in(const struct rows *rows)
{
	json_object *identity = rows_json(rows, 0);

	if (identity)
		return identity;
	identity = json_new_object();
	json_put_string(identity, "path", rows_text(rows, 1));
	json_put_string(identity, "cell", rows_text(rows, 2));
	json_put_string(identity, "transport", rows_text(rows, 3));
	json_put(identity, "settings", json_new_object());
	return identity;
}

static struct rows select_series(struct store *store, struct series_filter filter, size_t limit)
{
	if (!filter.path)
		return sql_query(
			store, MATCHING " ORDER BY seen DESC LIMIT ?3",
			SQL_VALUES(SQL_TEXT(filter.cell), SQL_TEXT(filter.peer), SQL_INT(limit)));
	return sql_query(store, MATCHING " AND path = ?4 ORDER BY seen DESC, number LIMIT ?3",
			 SQL_VALUES(SQL_TEXT(filter.cell), SQL_TEXT(filter.peer), SQL_INT(limit),
				    SQL_TEXT(filter.path)));
}

int series_list(struct store *store, struct series_filter filter, size_t limit,
		json_object *identities, struct error *error)
{
	store_begin(store);
	for (struct rows rows = select_series(store, filter, limit); rows_next(&rows);)
		json_append(identities, identity_in(&rows));
	return store_conclude(store, 0, error);
}

/* The rows come newest first, so a change is found from the point before it. */
struct walk {
	json_object *later, *its_circumstances;
	struct text their_text;
};

static void note_changes(struct walk *walk, const struct rows *rows, int column)
{
	auto_json json_object *changes = NULL;
	json_object *circumstances;

	if (!strcmp(text_string(&walk->their_text), rows_text(rows, column)))
		return;
	circumstances = rows_json(rows, column);
	changes = circumstances_changes(circumstances, walk->its_circumstances);
	if (json_length(changes))
		json_put(walk->later, "host_changes", json_object_get(changes));
	json_unref(&walk->its_circumstances);
	walk->its_circumstances = circumstances;
	text_clear(&walk->their_text);
	text_add(&walk->their_text, rows_text(rows, column));
}

static void gather_points(struct rows *rows, const struct measure *measure, json_object *points)
{
	struct walk walk = { 0 };

	while (rows_next(rows)) {
		auto_json json_object *sample = rows_json(rows, 3);

		if (isnan(old_sample_value(sample, measure)))
			continue;
		note_changes(&walk, rows, 4);
		walk.later = json_append(points, json_new_object());
		json_put_string(walk.later, "sweep", rows_text(rows, 0));
		json_put_time(walk.later, "time", (uint64_t)rows_int(rows, 1));
		json_put_double(walk.later, "value", old_sample_value(sample, measure));
		json_put_string(walk.later, "verdict", rows_text(rows, 2));
		json_copy(walk.later, sample, "flags");
	}
	json_unref(&walk.its_circumstances);
	text_free(&walk.their_text);
}

int series_points(struct store *store, json_object *identity, const struct measure *measure,
		  size_t limit, json_object *points, struct error *error)
{
	auto_json json_object *backwards = json_new_array();
	struct rows rows;

	store_begin(store);
	rows = sql_query(
		store,
		"SELECT id, time, verdict, sample, circumstances"
		" FROM cells CROSS JOIN sweeps ON number = sweep WHERE series ="
		" (SELECT number FROM series WHERE path = ? AND cell = ? AND transport = ?)"
		" AND time IS NOT NULL ORDER BY sweep DESC LIMIT ?",
		SQL_VALUES(SQL_TEXT(json_get_string(identity, "path")),
			   SQL_TEXT(json_get_string(identity, "cell")),
			   SQL_TEXT(json_get_string(identity, "transport")), SQL_INT(limit)));
	gather_points(&rows, measure, backwards);
	for (size_t i = json_length(backwards); i--;)
		json_append(points, json_object_get(json_at(backwards, i)));
	return store_conclude(store, 0, error);
}

int series_regressed(struct store *store, json_object *regressions, struct error *error)
{
	struct rows rows;

	store_begin(store);
	rows = sql_query(store,
			 "SELECT identity, path, cell, transport, regression FROM series"
			 " WHERE regression IS NOT NULL ORDER BY path, cell",
			 NULL);
	while (rows_next(&rows)) {
		auto_json json_object *regression = rows_json(&rows, 4);

		if (regression)
			old_regression_show(regression,
					    json_append(regressions, identity_in(&rows)));
	}
	return store_conclude(store, 0, error);
}
