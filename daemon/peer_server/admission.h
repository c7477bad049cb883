/* Which ends and trials this host serves to a peer, by its own config file. Pure functions. */
#pragma once

#include "daemon/peer_client/messages.h"
#include "daemon/peer_client/names.h"

int admit_caller(const struct config *config, const char *name, struct error *error);

/* NULL if there is no section of that @name and @transport. */
const struct path_config *admit_section(const struct config *config, const char *name,
					const char *transport, struct error *error);

/* Fills in @offered, the path as this host runs it for the caller. */
int admit_path(const struct config *config, const struct caller *caller,
	       const struct lease_request *request, struct path_config *offered,
	       struct error *error);

/* Whether two versions of a section offer the same end. They may differ in what they send. */
bool admission_is_unchanged(const struct path_config *before, const struct path_config *after);

/* Fills in @settings. @taken is the rate of all other runs of peers. */
int admit_run(const struct config *config, const struct path_config *offered,
	      const struct lease_request *request, uint64_t taken, struct settings *settings,
	      struct error *error);

/* The peer that @section has if it is to send to @caller; NULL if the file names none. */
const char *admit_receiver(const struct config *config, const struct path_config *section,
			   const char *caller, struct error *error);

/* As admit_run(), for a trial that @section is to send. @taken is the rate of all such. */
int admit_sending(const struct config *config, const struct path_config *section,
		  json_object *given, uint64_t taken, struct settings *settings,
		  struct error *error);
