/*
 * Notices two daemons with one name. Locks, admission and blame all go by a daemon's self, so the
 * copy of a file that sets it, or a cloned host, makes them wrong without any failure.
 */
#pragma once

#include "common/list.h"
#include "config/config.h"

#define INSTANCE_SIZE 24

/* The daemon that a request came from. */
struct caller {
	const char *name;           /* as it says */
	union address source;       /* where its request came from */
	union address called;       /* and which of our addresses that went to */
	const char *instance;       /* of its daemon; empty if it does not say */
	const char *callee;         /* which of the hosts it takes us for; likewise */
	struct error name_conflict; /* that it has a part in, and is to be told of; or empty */
};

bool caller_is_local(const struct caller *caller);

struct peer_names {
	char instance[INSTANCE_SIZE]; /* drawn at each start; empty if it is not to be told */
	LIST_OF(struct known_caller) callers;
	struct error conflict;
	uint64_t conflict_seen;
};

/* A private daemon shares the name of its host's own, and so is @anonymous. */
void peer_names_init(struct peer_names *names, bool anonymous);
void peer_names_free(struct peer_names *names);

/* For each request of a peer. Sets the caller's name_conflict, if there is one. */
void peer_names_check(struct peer_names *names, const struct fleet_config *fleet,
		      struct caller *caller);

/* Takes note of a conflict that a peer has found. */
void peer_names_report(struct peer_names *names, const char *conflict);

/* Empty unless there has been a sign of one lately. */
const char *peer_names_conflict(const struct peer_names *names);
