/*
 * The store: one SQLite file in the state directory. While it cannot be used, every transaction
 * fails, @trouble says why, and the next one tries again. For the store's thread only.
 */
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "config/config.h"
#include "daemon/loop/job.h"
#include "results/latest.h"
#include "watch/regressed.h"

#define STORE_FILE "warmwire.db"
#define STORE_FORMAT 3

/* Longer than an unsaved sweep takes to try again, since that is the better test. */
#define STORE_CHECK_INTERVAL (3 * SECOND)

struct standing {
	bool known;
	bool judged; /* they differ from the last only by what a sweep or a pin has decided */
	standing_list cells;
};

struct store {
	char directory[DIRECTORY_SIZE]; /* empty for one that is only in memory */
	char file[DIRECTORY_SIZE + sizeof(STORE_FILE)];
	int lock;
	sqlite3 *db;
	uint64_t generation; /* how often it has been opened */
	bool outdated;       /* it has an older format, and can be read but not yet migrated */
	bool log_is_long;    /* it is time for store_checkpoint() */
	LIST_OF(struct statement) statements;

	struct error trouble; /* empty if all is well */
	bool failed;          /* the transaction in progress has */
	bool refused; /* the file is damaged or not ours, and is left alone until it changes */
	struct stat refused_as;
	bool busy;       /* the trouble is that another program is writing */
	bool taken;      /* or that another daemon had the directory, which is final */
	bool owes_sweep; /* one could not be saved, and no lesser write ends the trouble */
	int changes;     /* before the transaction */
	uint64_t troubled_at;
	struct job *job; /* that is running, or NULL. Once it is cancelled, nothing is committed */

	struct error damage; /* of a row that could not be read; the rest still can */

	/* What the metrics show of named sweeps, until the loop takes it over. */
	struct latest_list *latest;
	bool latest_is_stale;
	uint64_t cells_dropped;

	/* Likewise the regressions. They are stale if some may be gone without being judged. */
	struct standing standing;
	bool cells_were_judged, standing_is_stale;
};

/* A NULL @directory gives a store in memory; "" one that says that there is no directory. */
void store_init(struct store *store, const char *directory);
void store_free(struct store *store);

/* Locks the directory, for which a daemon that is still exiting gets a moment. */
void store_await_directory(struct store *store);

/* Opens the store, or sees whether its trouble is over. Blocks if the disk is frozen. */
void store_check(struct store *store);

/* Moves the write-ahead log into the file, and syncs both. If that fails, the log only grows. */
void store_checkpoint(struct store *store);

/* All SQL goes between these. After a failure it does nothing, and the end rolls all back. */
void store_begin(struct store *store);
void store_begin_writing(struct store *store);
int store_end(struct store *store);

/* For many rows that refer only to what it finds or makes: no foreign key is checked. */
void store_begin_adding(struct store *store);

/* Ends a transaction that came to @rc, which may have an explanation in @error already. */
int store_conclude(struct store *store, int rc, struct error *error);

/* Fails the transaction, for what SQLite said. */
void store_fail(struct store *store, int code);

/* The transaction goes on without that row's @column. */
void store_note_damage(struct store *store, const char *column);
