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

int series_list_paths(struct store *store, struct names *paths, struct error *error)
{
	store_begin(store);
	for (struct rows rows = sql_query(store, "SELECT DISTINCT path FROM series", NULL);
	     rows_next(&rows);)
		names_add(paths, rows_text(&rows, 0));
	return store_conclude(store, 0, error);
}

#define REGRESSIONS "SELECT identity, path, cell, transport, regression"

static void pass_regression(const struct rows *rows, regressed_fn *take, void *context)
{
	auto_struct(regression) regression = { 0 };
	auto_struct(identity) identity = identity_in(rows);
	const struct measure *measure;

	if (!rows_read(rows, 4, regression, &regression))
		return;
	measure = outcome_regressed_measure(&regression.report.outcome);
	take(context, &(struct regressed_cell){ identity, regression.report,
						measure ? measure_id(measure) : MEASURE_NONE,
						sample_is_clean(&regression.sample) });
}

int series_for_each_regressed(struct store *store, regressed_fn *take, void *context,
			      struct error *error)
{
	struct rows rows;

	store_begin(store);
	rows = sql_query(
		store, REGRESSIONS " FROM series WHERE regression IS NOT NULL ORDER BY path, cell",
		NULL);
	while (rows_next(&rows))
		pass_regression(&rows, take, context);
	return store_conclude(store, 0, error);
}

enum result_column { SWEEP, TIME, PINNED, SAMPLE, OUTCOME, ENVIRONMENT };

struct series_reader {
	struct series *series;
	struct baseline baseline;
	uint64_t measures;

	/* Of the last point. It seldom changes, so it is parsed only when its text does. */
	struct environment environment;
	struct text environment_text;
};

static struct host_changes changes_at_point(struct series_reader *reader, const struct rows *rows)
{
	auto_struct(environment) before = { 0 };

	if (!strcmp(text_string(&reader->environment_text), rows_text(rows, ENVIRONMENT)))
		return (struct host_changes){ 0 };
	before = reader->environment;
	rows_read(rows, ENVIRONMENT, environment, &reader->environment);
	text_clear(&reader->environment_text);
	text_add(&reader->environment_text, rows_text(rows, ENVIRONMENT));
	return environment_changes(&before, &reader->environment);
}

static void add_point(struct series_reader *reader, const struct rows *rows,
		      const struct sample *sample)
{
	const struct measure *measure = &measure_table[reader->series->measure];
	const struct names *accepted = &reader->baseline.accepted;
	const struct measure_finding *finding;
	auto_struct(outcome) outcome = { 0 };

	if (isnan(sample_value(sample, measure)))
		return;
	rows_read(rows, OUTCOME, outcome, &outcome);
	finding = outcome_finding(&outcome, measure);
	*list_append(&reader->series->points) = (struct series_point){
		.sweep = must_strdup(rows_text(rows, SWEEP)),
		.time = (uint64_t)rows_int(rows, TIME),
		.value = sample_value(sample, measure),
		.verdict = outcome.verdict,
		.flags = sample->flags,
		.host_changes = changes_at_point(reader, rows),
		.pinned = rows_int(rows, PINNED),
		.accepted = names_find(accepted, rows_text(rows, SWEEP)) < accepted->count,
		.measure_verdict = finding->verdict,
		.baseline = finding->baseline,
		.limit = finding->limit,
	};
}

/* Trials that failed name no ports, so a fact that is missing here has not changed. */
static void add_gap(struct series_reader *reader, const struct rows *rows, const char *reason)
{
	auto_struct(environment) environment = { 0 };
	struct host_changes changes;
	size_t kept = 0;

	rows_read(rows, ENVIRONMENT, environment, &environment);
	changes = environment_changes(&reader->environment, &environment);
	list_for_each(change, &changes) {
		if (change->after)
			changes.item[kept++] = *change;
		else
			host_change_free(change);
	}
	changes.count = kept;
	*list_append(&reader->series->gaps) =
		(struct series_gap){ must_strdup(rows_text(rows, SWEEP)),
				     (uint64_t)rows_int(rows, TIME), must_strdup(reason), changes };
}

static void add_result(struct series_reader *reader, const struct rows *rows)
{
	auto_struct(sample) sample = { 0 };

	rows_read(rows, SAMPLE, sample, &sample);
	reader->measures |= sample.values.known;
	if (sample.refusal)
		add_gap(reader, rows, sample.refusal);
	else
		add_point(reader, rows, &sample);
}

static void keep_regression(void *context, const struct regressed_cell *cell)
{
	struct series *series = context;

	series->regression = must_calloc(1, sizeof(*series->regression));
	struct_copy(regressed_cell, series->regression, cell);
}

/* Returns the cell's number, or 0. */
static int64_t read_standing(struct store *store, const struct cell_key *key,
			     struct series_reader *reader)
{
	auto_rows struct rows rows = sql_query(
		store,
		REGRESSIONS ", baseline, number FROM series"
			    " WHERE path = ? AND cell = ? AND transport = ?",
		SQL_VALUES(SQL_TEXT(key->path), SQL_TEXT(key->name), SQL_TEXT(key->transport)));

	if (!rows_next(&rows))
		return 0;
	pass_regression(&rows, keep_regression, reader->series);
	rows_read(&rows, 5, baseline, &reader->baseline);
	return rows_int(&rows, 6);
}

int series_read(struct store *store, const struct cell_key *key, size_t limit,
		struct series *series, struct error *error)
{
	struct series_reader reader = { .series = series };
	int64_t number, left_out;
	struct rows rows;

	store_begin(store);
	number = read_standing(store, key, &reader);
	left_out = sql_run(store,
			   "SELECT sweep FROM cells WHERE series = ? AND time IS NOT NULL"
			   " ORDER BY sweep DESC LIMIT 1 OFFSET ?",
			   SQL_VALUES(SQL_INT(number), SQL_INT(limit)));
	rows = sql_query(store,
			 "SELECT id, time, pinned, sample, outcome, circumstances"
			 " FROM cells CROSS JOIN sweeps ON number = sweep"
			 " WHERE series = ? AND time IS NOT NULL AND sweep > ? ORDER BY sweep",
			 SQL_VALUES(SQL_INT(number), SQL_INT(left_out)));
	while (rows_next(&rows))
		add_result(&reader, &rows);
	series->more_points = left_out;
	for_each_judged_measure(measure)
		if (reader.measures & measure_bit(measure))
			names_add(&series->measures, measure->name);
	baseline_free(&reader.baseline);
	environment_free(&reader.environment);
	text_free(&reader.environment_text);
	return store_conclude(store, 0, error);
}
