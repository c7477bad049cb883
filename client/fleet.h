/* The body of /api/v1/fleet: a daemon fills it in, and the command line reads it. */
#pragma once

#include "fabric/localise.h"

#define FLEET_ROUTE "/api/v1/fleet"

/* Why a host has given no evidence. */
enum host_reason {
	HOST_ANSWERED,
	HOST_OLDER,       /* it is up, but its release keeps none */
	HOST_DEAD,        /* nothing listens at its port */
	HOST_FROZEN,      /* it takes the connection, and does not answer in time */
	HOST_UNREACHABLE, /* its name has no address, or no connection is made */
	HOST_REFUSING,    /* TLS fails, or the answer is an error or not a daemon's */
	HOST_UNASKED,     /* the deadline came before its turn */
	HOST_REASONS
};

extern const char *const host_reason_names[HOST_REASONS];

struct fleet_host {
	char *host;
	bool up;
	char *version;
	char *config;        /* a hash */
	bool config_differs; /* from the one that most hosts have */
	char *reload_error, *hosts_error;
	struct optional open_incidents;
	enum host_reason reason;
	char *error;       /* that, for people */
	char *store_error; /* why its past faults may be missing */
};

DECLARE_SHAPE(fleet_host);

struct fleet_report {
	uint64_t time; /* of the wall clock, when the hosts were asked */
	char *self;    /* who asked them */
	LIST_OF(struct fleet_host) hosts;
	fault_list faults;      /* the open ones first, and then the latest */
	struct fabric_map *map; /* only with ?map=yes */
};

DECLARE_SHAPE(fleet_report);
