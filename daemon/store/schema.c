#include "daemon/store/schema.h"

/*
 * Times are nanoseconds since 1970. What is only ever shown is JSON, as the API has it. A format
 * that has been released never changes: add another.
 */
/* clang-format off */
static const char format_1[] =
	/* saved is -1 while expiry removes the sweep's rows, and nobody sees the sweep then. */
	"CREATE TABLE sweeps ("
	"  number INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  id TEXT NOT NULL UNIQUE,"
	"  name TEXT NOT NULL,"
	"  state TEXT NOT NULL,"
	"  pinned INTEGER NOT NULL DEFAULT 0,"
	"  saved INTEGER NOT NULL,"
	"  heading TEXT NOT NULL);"
	"CREATE INDEX sweeps_by_name ON sweeps (name);"
	"CREATE INDEX sweeps_to_expire ON sweeps (saved) WHERE NOT pinned;"
	"CREATE INDEX sweeps_pinned ON sweeps (number) WHERE pinned;"
	"CREATE INDEX sweeps_unfinished ON sweeps (number) WHERE state IN ('queued', 'running');"

	/* Apart, because the row above is written again after every trial. */
	"CREATE TABLE details ("
	"  sweep INTEGER PRIMARY KEY REFERENCES sweeps ON DELETE CASCADE,"
	"  body TEXT NOT NULL);"

	"CREATE TABLE trials ("
	"  sweep INTEGER NOT NULL REFERENCES sweeps ON DELETE CASCADE,"
	"  cell INTEGER NOT NULL,"
	"  rerun INTEGER NOT NULL,"
	"  record TEXT NOT NULL);"
	"CREATE INDEX trials_by_cell ON trials (sweep, cell);"

	/* A cell through all sweeps. Its baseline outlives the sweeps that made it. */
	"CREATE TABLE series ("
	"  number INTEGER PRIMARY KEY,"
	"  path TEXT NOT NULL,"
	"  cell TEXT NOT NULL,"
	"  transport TEXT NOT NULL,"
	"  seen INTEGER NOT NULL,"
	"  identity TEXT NOT NULL,"
	"  baseline TEXT,"
	"  regression TEXT,"
	"  UNIQUE (path, cell, transport));"
	"CREATE INDEX series_by_age ON series (seen);"
	"CREATE INDEX series_regressed ON series (path, cell) WHERE regression IS NOT NULL;"

	/* The columns from series on are NULL until the cell is judged. One with no time is in no history. */
	"CREATE TABLE cells ("
	"  sweep INTEGER NOT NULL REFERENCES sweeps ON DELETE CASCADE,"
	"  position INTEGER NOT NULL,"
	"  series INTEGER REFERENCES series,"
	"  time INTEGER,"
	"  verdict TEXT,"
	"  sample TEXT,"
	"  circumstances TEXT,"
	"  outcome TEXT,"
	"  identity TEXT NOT NULL,"
	"  UNIQUE (sweep, position));"
	"CREATE INDEX cells_by_series ON cells (series, sweep);"

	/* For the metrics of named sweeps. */
	"CREATE TABLE latest ("
	"  name TEXT NOT NULL,"
	"  path TEXT NOT NULL,"
	"  cell TEXT NOT NULL,"
	"  sweep INTEGER NOT NULL,"
	"  time INTEGER NOT NULL,"
	"  regressed INTEGER NOT NULL,"
	"  numbers TEXT NOT NULL,"
	"  UNIQUE (name, path, cell));"

	"CREATE TABLE schedules (name TEXT PRIMARY KEY, fired INTEGER NOT NULL);";

static const char format_2[] =
	/* In these two, ended is NULL while the row is open. */
	"CREATE TABLE incidents ("
	"  number INTEGER PRIMARY KEY,"
	"  id TEXT NOT NULL UNIQUE,"
	"  kind TEXT NOT NULL,"
	"  path TEXT NOT NULL,"
	"  peer TEXT NOT NULL,"
	"  device TEXT NOT NULL,"
	"  began INTEGER NOT NULL,"
	"  ended INTEGER,"
	"  body TEXT NOT NULL);"
	"CREATE INDEX incidents_by_start ON incidents (began, id);"
	"CREATE INDEX incidents_by_end ON incidents (ended);"

	"CREATE TABLE events ("
	"  number INTEGER PRIMARY KEY,"
	"  id TEXT NOT NULL UNIQUE,"
	"  began INTEGER NOT NULL,"
	"  ended INTEGER,"
	"  body TEXT NOT NULL);"
	"CREATE INDEX events_by_start ON events (began);"

	/* What the detectors have learnt to be usual. */
	"CREATE TABLE levels (subject TEXT PRIMARY KEY, saved INTEGER NOT NULL, body TEXT NOT NULL);"

	/* A path, port or core that has blocks. None of them ends after until. */
	"CREATE TABLE timeseries ("
	"  number INTEGER PRIMARY KEY AUTOINCREMENT,"
	"  kind INTEGER NOT NULL,"
	"  name TEXT NOT NULL,"
	"  scope TEXT NOT NULL,"
	"  until INTEGER NOT NULL,"
	"  UNIQUE (kind, name, scope));"

	/* See watch/timeseries.h. The index is by time, so that a save writes few of its pages. */
	"CREATE TABLE blocks ("
	"  tier INTEGER NOT NULL,"
	"  start INTEGER NOT NULL,"
	"  timeseries INTEGER NOT NULL,"
	"  tag INTEGER NOT NULL,"
	"  steps BLOB NOT NULL,"
	"  UNIQUE (tier, start, timeseries, tag));";

static const char format_3[] =
	/* Only saves time: see cells.c. A release that summarises otherwise must empty it. */
	"CREATE TABLE summaries ("
	"  sweep INTEGER NOT NULL REFERENCES sweeps ON DELETE CASCADE,"
	"  cell INTEGER NOT NULL,"
	"  crc INTEGER NOT NULL,"
	"  summary TEXT NOT NULL,"
	"  UNIQUE (sweep, cell));";
/* clang-format on */

const char *const store_migrations[STORE_FORMAT] = { format_1, format_2, format_3 };
