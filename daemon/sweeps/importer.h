/*
 * Takes in imports, one after the other. The text is parsed on the background thread, and the cells
 * are judged and saved on the store's. The loop sees the sweep only once all that is done.
 */
#pragma once

#include "daemon/store/imports.h"
#include "daemon/store/store_thread.h"
#include "import/import.h"

struct import_job {
	struct importer *importer;
	struct job job; /* has the outcome */
	bool over;
	size_t size;
	uint64_t busy_deadline; /* with a store that another program has locked */
	TAILQ_ENTRY(import_job) link;

	/* The threads', until it has succeeded. */
	struct import import;
	struct text content;
	struct new_import new;
};

struct importer {
	const struct config *config;
	struct store_thread *store;
	struct job_thread *background;
	void (*ended)(void *context, const void *job); /* optional */
	void *context;

	TAILQ_HEAD(, import_job) jobs;
	size_t count, bytes;
	struct timer retry;
};

void importer_init(struct importer *importer, const struct config *config,
		   struct store_thread *store, struct job_thread *background);

/* Takes over @content. -EBUSY if too much is waiting. */
int importer_submit(struct importer *importer, json_object *request, struct text *content,
		    struct import_job **job, struct error *error);

/* A job that is not over yet stores nothing. */
void import_job_release(struct import_job *job);
