/* A table of text. Its heading says which columns it has, so one reader serves every layout. */
#pragma once

#include "import/row.h"
#include "import/words.h"

#define MAX_COLUMNS 32

enum column_kind {
	COLUMN_OTHER,
	COLUMN_SIZE,
	COLUMN_ELEMENTS,
	COLUMN_TRAIT,
	COLUMN_OPTION,
	COLUMN_FIGURE,
	COLUMN_SERIES,     /* one of several whose headings are numbers */
	COLUMN_WRONG,      /* how many values were, or N/A */
	COLUMN_ERROR,      /* the largest difference from the right value, or N/A */
	COLUMN_VALIDATION, /* Pass or Fail */
	COLUMN_REST,       /* any number of words */
};

/* A list of them ends with a NULL heading. */
struct column {
	const char *heading;
	enum column_kind kind;
	int which; /* the trait, the option, the figure, or the number that is its heading */
	double unit;
};

/* What one line holds: a result, or one out of place and one in place. */
struct entry {
	size_t count;
	struct row row[2];
	uint64_t elements;
	double error[2];
	bool checked[2];
	double series[MAX_COLUMNS]; /* by column */
};

struct reader;

struct layout {
	const struct column *columns;
	bool written_in_parts; /* a log line may come in the middle of a row */
	bool has_series;
	bool echoed; /* the other end prints a row once more */
	void (*complete)(struct reader *reader, struct entry *entry); /* optional */
};

struct columns {
	const struct layout *layout; /* NULL outside a table */
	unsigned int prefixes;       /* a row has the same kinds as its heading */
	size_t count, second_half, rows;
	struct column column[MAX_COLUMNS];
	bool sized;
	bool aligned;           /* its rows are several, and all as wide */
	struct text last, part; /* the latest row, and the beginning of the next */
	bool interrupted;       /* another line has come since the latest */
};

void columns_open(struct reader *reader, const struct layout *layout, const char *heading);
void columns_close(struct reader *reader);
void columns_free(struct columns *columns);

/* A result that is printed as 0 is only known to be below the last digit, and is left out. */
void columns_import(struct reader *reader, const struct row *row);

/* Returns whether @line was a row, or a part of one. */
bool columns_read_row(struct reader *reader, const char *line, bool terminated);

static inline bool columns_are_unfinished(const struct columns *columns)
{
	return columns->layout && (!columns->rows || columns->part.length);
}
