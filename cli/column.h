/* A column of numbers, as a script, a spreadsheet or a person writes it. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Starts zeroed. Rows without a value, such as "NaN", count as rows and give no number. */
struct column {
	size_t count, rows;
	double *values;
	size_t *row; /* of each value, from 0 */
};

/*
 * @wanted is a column's heading or its number from 1; NULL if there is only one. Changes
 * @content.
 */
int column_read(struct column *column, struct text *content, const char *wanted,
		struct error *error);
void column_free(struct column *column);
