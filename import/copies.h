/* One measurement may be printed several times: by both ends, as text and as JSON, or by tee. */
#pragma once

#include "import/import.h"

/* A @measurement that another @source has printed before is a copy. 0 is no measurement. */
struct mark {
	uint64_t measurement, source;
};

/* Sources. Any higher number is one run's alone: see copies_new_source(). */
enum { SOURCE_CLIENT = 1, SOURCE_SERVER, SOURCE_TEXT, SOURCE_JSON };

uint64_t copies_new_source(struct import *import);

/* What identifies a measurement: @origin, which is not known if it is 0, and the text. */
uint64_t copies_identify(uint64_t origin, const char *format, ...) printf_like(2, 3);

/* Remembers the marks, and returns whether any shows a copy. */
bool copies_check(struct import *import, const struct mark *marks, size_t count);

/*
 * A run that equals an earlier one in every figure is a copy, unless it is so short or coarse that
 * a true repeat could. These add a row to the open run, and take its trials back if it is a copy.
 */
void copies_add_row(struct import *import, uint64_t digest, double result);
void copies_end_run(struct import *import);
