/* Every place where a fault could be, with the flows that cross it. */
#pragma once

#include "fabric/fault.h"
#include "fabric/survey.h"

/* Flows, by their numbers in the survey. */
typedef LIST_OF(unsigned int) flow_set;

struct suspect {
	enum fault_kind kind;
	/* A link's sending switch, a switch, or a cable's port. */
	unsigned int subject;
	/* A link's far address; a cable's enum path_side, or PATH_SIDES for both directions. */
	unsigned int detail;
	flow_set flows;
};

struct suspects {
	size_t count;
	struct suspect *item;
};

void suspects_list(const struct survey *survey, struct suspects *suspects);
void suspects_free(struct suspects *suspects);

/* Whether they are one, or directions of one cable. */
bool suspects_coincide(const struct suspect *a, const struct suspect *b);

void suspect_name(const struct survey *survey, const struct suspect *suspect,
		  struct fault_place *place);
