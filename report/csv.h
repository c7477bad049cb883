/* Cells as CSV after RFC 4180. Every sweep has the same columns, so files can be joined. */
#pragma once

#include "common/json.h"
#include "common/text.h"

void csv_heading(struct text *text);
void csv_row(struct text *text, json_object *sweep, json_object *cell);
