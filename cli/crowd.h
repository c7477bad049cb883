/* The daemons of many hosts, called all at the same time. */
#pragma once

#include "client/client.h"

struct member {
	const char *name;
	struct text url;
	struct error absence; /* why it takes no part; empty while it does */
	json_object *devices; /* by "tx PATH" and "rx PATH", as far as they are known */

	json_object *request; /* a sweep to run, set by the caller */
	json_object *answer;
	struct error objection; /* why it would not send to the peer of that request */
	struct call call;
};

struct crowd {
	struct trust trust;
	CURLM *multi;
	size_t count;
	struct member *members;
};

#define for_each_member(member, crowd)                                                             \
	for (struct member * (member) = (crowd)->members;                                          \
	     (member) < (crowd)->members + (crowd)->count; (member)++)

/* @hosts stays in place. */
void crowd_init(struct crowd *crowd, const struct names *hosts, const char *scheme, uint16_t port,
		const struct trust *trust);
void crowd_free(struct crowd *crowd);

static inline bool member_is_present(const struct member *member)
{
	return !*member->absence.message;
}

/* Those that do not answer, or are paused by another than @holder, are absent from now on. */
void crowd_call_roll(struct crowd *crowd, const char *holder);

/*
 * Runs and frees each member's request. Its answer is then the sweep, unless it has objected or
 * become absent. An interrupt cancels the sweeps.
 */
void crowd_sweep(struct crowd *crowd);
