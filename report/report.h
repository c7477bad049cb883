/* A sweep for people, from its JSON. No part of it needs the trials. */
#pragma once

#include "report/cell_text.h"

enum format { FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_TABLE, FORMAT_COUNT };

/* Of the first @count formats. */
int format_parse(const char *name, enum format count, enum format *format, struct error *error);

/* A row for each cell. */
void report_cells(struct page *page, json_object *sweep);

/* Notes, verdicts that need a word, cliffs, and what was skipped. */
void report_remarks(struct page *page, json_object *sweep);

/* One line on how it ended. */
void report_state(struct page *page, json_object *sweep);

struct grid {
	const char *rows;
	const char *columns; /* NULL for all else that varies on a path */
	const char *measure; /* NULL for each cell's main one */
};

/* One setting against another, in a table for each combination of the rest. */
void report_grid(struct page *page, json_object *sweep, struct grid grid);

/* All of the above, with the system under test, the best cells and their cores. */
void report_whole(struct page *page, json_object *sweep);
