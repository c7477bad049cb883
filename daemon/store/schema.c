#include "daemon/store/schema.h"

/*
 * Times are nanoseconds since 1970. What is only ever shown is JSON, as the API has it. A change
 * here needs a new STORE_FORMAT, and a migration from each older one.
 */
/* clang-format off */
const char store_schema[] =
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
/* clang-format on */
