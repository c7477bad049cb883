/* A sweep as a suite of JUnit, with a test case for each cell. */
#pragma once

#include "report/junit.h"
#include "results/sweep.h"

/* Only a cell with the verdict ok or improved passes. */
void junit_add_cell(struct junit_suite *suite, const struct cell *cell);

/* junit_add_suite(), for the cells of @sweep. Its own are not looked at. */
void junit_add_sweep(struct text *document, struct junit_suite *suite, const struct sweep *sweep);
