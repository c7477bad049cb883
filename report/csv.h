/* Cells as CSV after RFC 4180. Every sweep has the same columns, so files can be joined. */
#pragma once

#include "results/sweep.h"

void csv_heading(struct text *text);

/* Of a cell of @sweep, whose cells are not looked at. */
void csv_row(struct text *text, const struct sweep *sweep, const struct cell *cell);
