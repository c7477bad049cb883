/* The body of /api/v1/evidence: what a host tells the daemon that answers for the fleet. */
#pragma once

#include "config/hash.h"
#include "daemon/paths/paths.h"
#include "daemon/watch/incidents.h"
#include "fabric/localise.h"

#define EVIDENCE_ROUTE "/api/v1/evidence"

struct host_report {
	struct host_evidence evidence;
	char *version, *config, *reload_error, *hosts_error, *store_error;
	struct optional open_incidents;
	fault_list faults; /* of its incidents */
	/* Open faults of paths that carry no traffic now, or have only just begun to. */
	fault_list unmeasured;
};

DECLARE_SHAPE(host_report);

/* What a report is made from. */
struct reporter {
	const struct config *config;
	struct paths *paths;
	struct incidents *incidents;
	struct store_thread *store;
	const struct error *reload_error, *hosts_error;
	struct config_hash hash;
};

/* On the store's thread. */
int host_report_read_stored(struct store *store, uint64_t since, incident_list *stored,
			    struct error *error);

/* With NEVER for @since it has only the latest faults. @store_error is NULL if @stored is complete.
 */
void host_report_make(const struct reporter *reporter, uint64_t since, const incident_list *stored,
		      const char *store_error, struct host_report *report);

/* NULL if there is none. */
struct path *reporter_find_path(const struct reporter *reporter, const char *name,
				const char *peer);
