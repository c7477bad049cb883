/*
 * The store: one SQLite file in the state directory. While it cannot be used, every transaction
 * fails, @trouble says why, and the next one tries again; if none comes, the store does by itself.
 */
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include "common/json.h"
#include "config/config.h"
#include "daemon/loop/loop.h"

#define STORE_FILE "warmwire.db"
#define STORE_FORMAT 1

struct store {
	char directory[DIRECTORY_SIZE]; /* empty for one that is only in memory */
	char file[DIRECTORY_SIZE + sizeof(STORE_FILE)];
	int lock;
	sqlite3 *db;
	uint64_t generation; /* how often it has been opened */
	size_t statement_count;
	struct statement *statements;

	struct error trouble; /* empty if all is well */
	bool failed;          /* the transaction in progress has */
	bool refused; /* the file is damaged or not ours, and is left alone until it changes */
	struct stat refused_as;
	bool busy;   /* the trouble is that another program is writing */
	bool taken;  /* or that another daemon has the directory */
	int changes; /* before the transaction */
	struct timer retry;

	struct error damage; /* of a row that could not be read; the rest still can */

	/* Set while a transaction spans turns of the event loop. The next one calls it first. */
	void (*hurry)(void *context);
	void *context;

	/* What the metrics show of named sweeps, so that no scrape comes here. */
	json_object *latest;
	bool latest_is_stale;
	uint64_t cells_dropped;
};

/* A NULL @directory gives a store in memory; "" one that says that there is no directory. */
void store_init(struct store *store, const char *directory);
void store_free(struct store *store);

/* All SQL goes between these. After a failure it does nothing, and the end rolls all back. */
void store_begin(struct store *store);
void store_begin_writing(struct store *store);
int store_end(struct store *store);

/* Ends a transaction that came to @rc, which may have an explanation in @error already. */
int store_conclude(struct store *store, int rc, struct error *error);

/* Fails the transaction, for what SQLite said. */
void store_fail(struct store *store, int code);

/* The transaction goes on without that row's @column. */
void store_note_damage(struct store *store, const char *column);
