/* Which ends this host serves to a peer, by its own config file. Pure functions. */
#pragma once

#include "config/config.h"

struct caller {
	const char *name;           /* as it says */
	union address source;       /* where its request came from */
	union address called;       /* and which of our addresses that went to */
	const char *instance;       /* of its daemon; empty if it does not say */
	const char *callee;         /* which of the hosts it takes us for; likewise */
	struct error name_conflict; /* that it has a part in, and is to be told of; or empty */
};

bool caller_is_local(const struct caller *caller);

int admit_caller(const struct config *config, const char *name, struct error *error);

/* Fills in @offered, the path as this host runs it for the caller. */
int admit_path(const struct config *config, const struct caller *caller, json_object *request,
	       struct path_config *offered, struct error *error);

/* Whether two versions of a section offer the same end. They may differ in what they send. */
bool admission_is_unchanged(const struct path_config *before, const struct path_config *after);

/* Fills in @settings. @taken is the rate of all other runs of peers. */
int admit_run(const struct config *config, const struct path_config *offered, json_object *request,
	      uint64_t taken, struct settings *settings, struct error *error);
