/*
 * Reads, judges and stores imports, one after the other, without holding the event loop up: a
 * thread reads the text, and the cells are then judged a few at a time.
 */
#pragma once

#include <pthread.h>

#include "daemon/loop/loop.h"
#include "daemon/store/store.h"
#include "import/import.h"
#include "results/old/cliffs.h"

struct import_job {
	struct import import;
	struct text content;
	size_t size;
	uint64_t patience_ends; /* with a store that another program has locked */

	bool over;
	bool cancelled; /* set by its owner: it is to store nothing */
	bool released;
	int rc;
	struct error error;
	struct live_sweep *sweep;
	TAILQ_ENTRY(import_job) link;
};

struct importer {
	const struct config *config;
	struct store *store;
	void (*ended)(void *context, const struct import_job *job); /* optional */
	void *context;

	TAILQ_HEAD(, import_job) jobs;
	size_t count, bytes;
	struct import_job *in_hand; /* while the thread has it */
	pthread_t thread;
	int bell; /* rung by the thread */
	struct watch watch;
	struct timer timer;
	struct ladders ladders;
	struct saved saved; /* so far, in the transaction that is open */
};

void importer_init(struct importer *importer, const struct config *config, struct store *store);
void importer_free(struct importer *importer);

/* Takes over @content. -EBUSY if too much is waiting. */
int importer_submit(struct importer *importer, json_object *request, struct text *content,
		    struct import_job **job, struct error *error);

/* A job that is not over yet stores nothing. */
void import_job_release(struct import_job *job);
