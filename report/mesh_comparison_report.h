/* A comparison of two results of "pairs" or "accept", for people and for CI. */
#pragma once

#include "report/table.h"
#include "results/mesh_comparison.h"

void report_mesh_comparison(struct page *page, const struct mesh_comparison *comparison);

/* A whole document, with a test case for each host on each rail, and for each single pair. */
void report_mesh_comparison_as_junit(struct text *document,
				     const struct mesh_comparison *comparison);
