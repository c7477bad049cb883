/*
 * Runs that have the same settings but differ in an observed option, such as the MTU, are no
 * repeats of each other. Which options tell them apart is known only when all are read, so each
 * gets a cell at once and its name at the end.
 */
#pragma once

#include "import/import.h"
#include "import/options.h"

/* The cell for @options, of the cell @first or its variants. SIZE_MAX if there is no room. */
size_t variants_provide(struct import *import, size_t first, const struct tool_options *options);

void variants_name(struct import *import);
