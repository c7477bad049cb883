/* Searches for the fewest suspects that explain the counts of one symptom. */
#pragma once

#include "fabric/likelihood.h"

struct explanation {
	const struct suspect *suspect; /* NULL for trouble that has no place */
	struct trouble trouble;
	flow_set witnesses;
	LIST_OF(struct suspect) rivals; /* shallow copies of those that explain it nearly as well */
};

typedef LIST_OF(struct explanation) explanation_list;

/* Leaves in @counts what the explanations account for. */
void explain(const struct survey *survey, const struct suspects *suspects,
	     struct flow_counts *counts, explanation_list *found);

void explanation_free(struct explanation *explanation);

/* Whether it is more than a burst. */
static inline bool trouble_lasts(const struct trouble *trouble)
{
	return trouble->began_ago - trouble->seen_ago >= 2.5;
}
