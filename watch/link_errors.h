/* The detectors of link_errors and link_flap. Each starts zeroed. */
#pragma once

#include "watch/link_interval.h"
#include "watch/recurrence.h"

struct link_errors {
	struct finding finding;
	struct text cause;
	struct recurrence recurrence;
	uint64_t settled; /* from when the link's errors count */
	/* The rises that are not yet enough for a finding. */
	LIST_OF(struct error_rise {
		enum link_error error;
		uint64_t time;
		double count;
	})
	suspects;
	double counts[LINK_ERRORS]; /* of the episode */
	/* A bit for each counter of the episode. It cannot end while one of them is unknown. */
	unsigned int involved;
};

void link_errors_update(struct link_errors *errors, const struct link_interval *interval);
void link_errors_free(struct link_errors *errors);

struct link_flaps {
	struct finding finding;
	struct recurrence recurrence;
	uint64_t lost; /* when the link last was */
	char reason[sizeof(((struct port *)0)->down_reason)];
};

void link_flaps_update(struct link_flaps *flaps, const struct link_interval *interval);
