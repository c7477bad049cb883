/* Finds trouble that no suspect explains: some flows are bad, and their routes do not say why. */
#pragma once

#include "fabric/explain.h"

/* Appends to @found, which is what explain() has made of @counts. */
void explain_the_rest(const struct survey *survey, const struct flow_counts *counts,
		      explanation_list *found);
