/* Goes through one text, line by line, and lets each format take what is its own. */
#pragma once

#include "common/file.h"
#include "daemon/imports/columns.h"
#include "daemon/imports/launch.h"
#include "daemon/imports/span.h"

/* Starts zeroed, but for @import. */
struct reader {
	struct import *import;
	size_t lines;
	unsigned int prefixes; /* of the present line */

	struct launch given, launch; /* for all the text, and for the run that follows a prompt */
	uint64_t launched;           /* the hash of that run's title; 0 until it has begun */
	struct text command;         /* one that goes on in the next line */

	struct row run;  /* what the headings have said */
	bool awaits_end; /* the run is of a tool that says when it is over */
	struct columns columns;
	struct names shapes; /* of the tables that have no name */

	struct {
		json_object *hosts;
		size_t first_trial;
		bool named; /* its name came before its options */
	} nccl;
	struct {
		char title[TRAIT_SIZE], scope[TRAIT_SIZE];
	} nvshmem;

	bool cut_off;
	size_t unreadable, first_unreadable, broken_documents;
	struct error complaint; /* why a run that it holds has no result */
};

int reader_read(struct reader *reader, struct text *content, const char *command,
		struct error *error);
void reader_free(struct reader *reader);

/* A run is the last prompt's if it is the first after it, or has that one's @title. NULL is like no
 * other. */
void reader_begin_run(struct reader *reader, const char *tool, const char *title);

/*
 * Tables without a name are repeats of each other if they have the same shape, and else
 * numbered.
 */
void reader_name_table(struct reader *reader, struct row *row, const char *shape);

void reader_note_unreadable(struct reader *reader);

/* Each returns whether the line, or the JSON document, was its own. */
bool osu_read_line(struct reader *reader, const char *line);
bool nccl_read_line(struct reader *reader, const char *line);
bool nvshmem_read_line(struct reader *reader, const char *line);
bool perftest_read_line(struct reader *reader, const char *line);

bool nccl_read_document(struct reader *reader, struct span document);
bool perftest_read_document(struct reader *reader, struct span document);
bool iperf3_read_document(struct reader *reader, struct span document);
bool export_read_document(struct reader *reader, struct span document);
