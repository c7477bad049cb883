/* One GET to another host's daemon, and what its failure says of that host. */
#pragma once

#include "client/fleet.h"
#include "daemon/peer_client/peer_client.h"

#define HOST_CALL_TIMEOUT (1500 * MILLISECOND)

struct host_call;

/* This may free the call, or start it again. */
typedef void host_call_fn(struct host_call *call, enum host_reason reason, const char *error);

/* Starts zeroed, inside its owner. */
struct host_call {
	struct peer_call request;
	char host[HOST_SIZE];
	struct text route;
	struct timer timer;
	uint64_t deadline;
	unsigned int attempts;
	host_call_fn *done;
};

/* Never calls @done from within, and always by @deadline. */
void host_call_start(struct host_call *call, const char *host, const char *route, uint64_t deadline,
		     host_call_fn *done);

/* What a host has answered, not yet parsed. The caller's from now on. */
struct text host_call_take_body(struct host_call *call);

void host_call_free(struct host_call *call);
