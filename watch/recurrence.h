/* When trouble at a port has begun, and when it is over. */
#pragma once

#include "watch/finding.h"

/*
 * For events, such as errors. The rarer they have been, the longer it takes to say that they have
 * stopped. Starts zeroed.
 */
struct recurrence {
	uint64_t last;
	double spacing; /* seconds: the longest of the recent gaps */
};

void recurrence_note(struct recurrence *recurrence, uint64_t now);

/* With none noted yet, the wait starts at the first call. */
bool recurrence_has_stopped(struct recurrence *recurrence, uint64_t now);

/* For a level, such as a speed. Only time that was judged counts. Starts zeroed. */
struct persistence {
	uint64_t bad, good; /* the time in trouble, and that since */
};

struct persistence_rule {
	uint64_t open_after, close_after;
};

/* Each keeps the times of @finding, and opens or closes it. The first says if an episode starts. */
bool persistence_add_bad(struct persistence *persistence, const struct persistence_rule *rule,
			 uint64_t from, uint64_t to, struct finding *finding);
void persistence_add_good(struct persistence *persistence, const struct persistence_rule *rule,
			  uint64_t from, uint64_t to, struct finding *finding);
