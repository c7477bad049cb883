/*
 * Hosts that cannot be reached are not each at fault if they are all that a leaf has, or if it is
 * the asker who is cut off. That happens where the daemons talk over the fabric itself.
 */
#pragma once

#include "fabric/survey.h"

struct reach {
	/* For each host, its leaf if none of that leaf's hosts is reached; else UNNUMBERED. */
	unsigned int *silent_leaf;
	bool cut_off;      /* the asker is, alone or with the hosts of its leaf */
	bool only_unasked; /* the traffic still reaches a host that the asker does not */
};

/* Of a survey whose aliases have been found. */
struct reach reach_find(const struct survey *survey);
void reach_free(struct reach *reach);
