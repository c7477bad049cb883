/* Judges when a path is down, and whose fault that is. */
#pragma once

#include "common/failure.h"
#include "watch/finding.h"

/* How a path stands. It owns nothing. */
struct path_condition {
	enum { CONDITION_WARM, CONDITION_RESTING, CONDITION_DOWN } state;
	/* While it is down. */
	uint64_t last_traffic; /* or when some was first due */
	const struct failure *failure;
	const char *cause;
	bool link_down;  /* at a port of its own */
	bool host_froze; /* just before */
	bool peer_left;  /* in good order */
};

/* Starts zeroed. */
struct outage {
	struct finding finding;
	uint64_t since, counted; /* when it went down, and up to when that is counted; or 0 */
	uint64_t blamed;         /* when its blame last had evidence */
	bool was_warm;           /* before that */
	char cause[ERROR_MESSAGE_SIZE];
};

/* At each change, and once a second. */
void outage_note(struct outage *outage, const struct path_condition *condition, uint64_t now);

/* Carries on an incident of an earlier daemon. */
void outage_resume(struct outage *outage, uint64_t now);
