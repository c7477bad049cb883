/* The daemons of many hosts, called all at the same time. */
#pragma once

#include "client/status.h"

struct member {
	const char *name;
	struct text url;
	struct error excluded;            /* why it takes no part; empty while it does */
	struct pairs devices[ROLE_COUNT]; /* by path, as far as they are known */

	json_object *request; /* a sweep to run, set by the caller */
	json_object *answer;
	struct error refusal; /* why it would not send to the peer of that request */
	struct call call;
};

struct host_group {
	struct trust trust;
	CURLM *multi;
	size_t count;
	struct member *members;
};

#define for_each_member(member, group)                                                             \
	for (struct member * (member) = (group)->members;                                          \
	     (member) < (group)->members + (group)->count; (member)++)

/* @hosts stays in place. */
void host_group_init(struct host_group *group, const struct names *hosts, const char *scheme,
		     uint16_t port, const struct trust *trust);
void host_group_free(struct host_group *group);

static inline bool member_is_present(const struct member *member)
{
	return !*member->excluded.message;
}

/* @device may be NULL or empty. */
void member_set_device(struct member *member, enum role role, const char *path, const char *device);

/* Those that do not answer, or are paused by another than @holder, are excluded from now on. */
void host_group_read_status(struct host_group *group, const char *holder);

/*
 * Runs and frees each member's request. Its answer is then the sweep, unless it has refused or
 * been excluded. An interrupt cancels the sweeps.
 */
void host_group_sweep(struct host_group *group);
