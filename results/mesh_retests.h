/* What is still to be measured before a rail's pairs are judged for good. */
#pragma once

#include "results/mesh_judge.h"

enum urgency {
	URGENCY_ASIDE,  /* only worth running beside others */
	URGENCY_WANTED, /* for the report */
	URGENCY_NEEDED, /* for the outcome */
};

struct retest {
	size_t pair; /* its place in the result, until that is gathered again */
	enum trial_kind kind;
	unsigned int stretch; /* how many times as long as the pair's first trial */
	enum urgency urgency;
};

typedef LIST_OF(struct retest) retest_list;

/* At most one for each pair. The caller counts each that it runs in the pair's @retests. */
void rail_plan_retests(const struct judged_rail *rail, retest_list *retests);
