#include "daemon/store/series.h"

#include "daemon/store/sql.h"

/* SQLite fails the whole statement for a row that is no JSON. */
#define MATCHING                                                                                   \
	"SELECT identity, path, cell, transport FROM series WHERE (?1 IS NULL OR cell = ?1)"       \
	" AND (?2 IS NULL OR CASE WHEN json_valid(identity)"                                       \
	" THEN ifnull(json_extract(identity, '$.peer'), '') END = ?2 COLLATE NOCASE)"

/* The three columns after it say enough to find the cell by. */
static struct identity identity_in(const struct rows *rows)
{
	struct identity identity;

	if (rows_read(rows, 0, identity, &identity))
		return identity;
	identity_free(&identity);
	return identity_make(rows_text(rows, 1), rows_text(rows, 3), rows_text(rows, 2));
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
		struct identities *identities, struct error *error)
{
	store_begin(store);
	for (struct rows rows = select_series(store, filter, limit); rows_next(&rows);)
		*list_append(identities) = identity_in(&rows);
	return store_conclude(store, 0, error);
}

/* It seldom changes, so it is parsed only when its text does. */
struct last_environment {
	struct environment environment;
	struct text text;
};

static struct host_changes changes_since(struct last_environment *last, const struct rows *rows,
					 int column)
{
	auto_struct(environment) before = { 0 };

	if (!strcmp(text_string(&last->text), rows_text(rows, column)))
		return (struct host_changes){ 0 };
	before = last->environment;
	rows_read(rows, column, environment, &last->environment);
	text_clear(&last->text);
	text_add(&last->text, rows_text(rows, column));
	return environment_changes(&before, &last->environment);
}

static void add_point(struct series *series, const struct rows *rows, struct last_environment *last)
{
	auto_struct(sample) sample = { 0 };
	enum verdict verdict = 0;
	double value;

	rows_read(rows, 3, sample, &sample);
	value = sample_value(&sample, &measure_table[series->measure]);
	while (verdict < VERDICT_NOT_JUDGED &&
	       strcmp(verdict_names[verdict], rows_text(rows, 2)) != 0)
		verdict++;
	if (!isnan(value))
		*list_append(&series->points) =
			(struct series_point){ must_strdup(rows_text(rows, 0)),
					       (uint64_t)rows_int(rows, 1),
					       value,
					       verdict,
					       sample.flags,
					       changes_since(last, rows, 4) };
}

int series_read(struct store *store, const struct cell_key *key, size_t limit,
		struct series *series, struct error *error)
{
	struct last_environment last = { 0 };
	struct rows rows;

	store_begin(store);
	rows = sql_query(
		store,
		"WITH own AS (SELECT number FROM series WHERE path = ? AND cell = ? AND transport "
		"= ?)"
		" SELECT id, time, verdict, sample, circumstances"
		" FROM cells CROSS JOIN sweeps ON number = sweep"
		" WHERE series = (SELECT number FROM own) AND time IS NOT NULL AND sweep >= ifnull("
		" (SELECT sweep FROM cells WHERE series = (SELECT number FROM own)"
		" AND time IS NOT NULL ORDER BY sweep DESC LIMIT 1 OFFSET ? - 1), 0) ORDER BY "
		"sweep",
		SQL_VALUES(SQL_TEXT(key->path), SQL_TEXT(key->name), SQL_TEXT(key->transport),
			   SQL_INT(limit)));
	while (rows_next(&rows))
		add_point(series, &rows, &last);
	environment_free(&last.environment);
	text_free(&last.text);
	return store_conclude(store, 0, error);
}

int series_for_each_regressed(struct store *store, regressed_fn *take, void *context,
			      struct error *error)
{
	struct rows rows;

	store_begin(store);
	rows = sql_query(store,
			 "SELECT identity, path, cell, transport, regression FROM series"
			 " WHERE regression IS NOT NULL ORDER BY path, cell",
			 NULL);
	while (rows_next(&rows)) {
		auto_struct(regression) regression = { 0 };
		auto_struct(identity) identity = identity_in(&rows);
		const struct measure *measure;

		if (!rows_read(&rows, 4, regression, &regression))
			continue;
		measure = outcome_regressed_measure(&regression.report.outcome);
		take(context,
		     &(struct regressed_cell){ identity, regression.report,
					       measure ? measure_id(measure) : MEASURE_NONE });
	}
	return store_conclude(store, 0, error);
}
