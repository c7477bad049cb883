/* Goes through one text, line by line, and lets each format take what is its own. */
#pragma once

#include "common/file.h"
#include "import/columns.h"
#include "import/iperf3.h"
#include "import/launch.h"
#include "import/span.h"

/* Copies of a program without MPI print into one table, and are one run here. */
struct nccl_state {
	json_object *hosts;  /* of all copies */
	json_object *nodes;  /* of the latest list of ranks; true for those of the first group */
	json_object *groups; /* the groups of that list */
	uint64_t first_group, group_nodes, ranks_read;
	uint64_t origin;                         /* a hash of the host and process of rank 0 */
	uint64_t command;                        /* and one of its line of options */
	uint64_t process_ranks;                  /* the GPUs of one process */
	size_t starts, lists, headings, footers; /* lines of options, lists of ranks and so on */
	size_t first_trial;
	bool named; /* its name came before its options */
	bool has_rows, is_copy, only_in_place;
};

struct perftest_state {
	struct {
		const char *memory;
		bool dmabuf, server;
	} next;           /* what is said before the title */
	uint64_t ends[2]; /* hashes of its first local and remote queue pair */
	uint64_t title, source;
	uint64_t last_row; /* a hash, which outlasts its run */
	bool server;
	bool listed, sends; /* its options were printed to the last; a TX depth was among them */
	bool shared;        /* a server and its client print into one table */
	bool repeats;       /* the heading that follows is this run's again */
	bool ignored;       /* the rows that follow are no results */
	uint64_t last_size, last_iterations; /* of a row that the other end may yet print */
	double last_result;
};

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

	struct nccl_state nccl;
	struct perftest_state perftest;
	struct iperf3_state iperf3;
	struct {
		uint64_t heading; /* a hash of the latest */
		bool new_datatype, varied_window, skips_windows;
	} osu;
	struct row first_record;
	bool in_rccl_csv;
	struct {
		char title[TRAIT_SIZE], scope[TRAIT_SIZE];
	} nvshmem;

	bool cut_off;
	size_t unreadable, first_unreadable, zeros, broken_documents;
	struct error complaint; /* why a run that it holds has no result */
};

int reader_read(struct reader *reader, struct text *content, const char *command,
		struct error *error);
void reader_free(struct reader *reader);

/* A run is the last prompt's if it is the first after it, or has that one's @title. NULL is like no
 * other. */
void reader_begin_run(struct reader *reader, const char *tool, const char *title);

/* For a row outside any table. Its run ends with its benchmark, or where that starts anew. */
void reader_import_record(struct reader *reader, const struct row *row);

/* Tables without a name are repeats of each other if they have the same shape, or else numbered. */
void reader_name_table(struct reader *reader, struct row *row, const char *shape);

void reader_note_unreadable(struct reader *reader);

/* A list of them ends with a NULL start. */
struct line_handler {
	const char *start;
	void (*read)(struct reader *reader, const char *text);
	bool whole; /* it wants the start too */
};

/* Returns whether @line had a handler. */
bool reader_dispatch(struct reader *reader, const struct line_handler *handlers, const char *line);

/* Each returns whether the line, or the JSON document, was its own. */
bool osu_read_line(struct reader *reader, const char *line);
bool nccl_read_line(struct reader *reader, const char *line);
bool rccl_read_line(struct reader *reader, const char *line);
bool nvshmem_read_line(struct reader *reader, const char *line);
bool perftest_read_line(struct reader *reader, const char *line);

/* It takes the line with its prefixes, which its own "[  5]" is like. */
bool iperf3_read_line(struct reader *reader, const char *line);
void iperf3_end_text(struct reader *reader);

void nccl_free(struct nccl_state *nccl);

bool nccl_read_document(struct reader *reader, struct span document);
bool rccl_read_document(struct reader *reader, struct span document);
bool perftest_read_document(struct reader *reader, struct span document);
bool iperf3_read_document(struct reader *reader, struct span document);
bool export_read_document(struct reader *reader, struct span document);
