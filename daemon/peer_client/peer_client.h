/* Sends requests to peers on the event loop, over connections that it keeps. */
#pragma once

#include "client/call.h"
#include "config/secrets.h"
#include "daemon/peer_client/messages.h"
#include "daemon/peer_client/names.h"
#include "daemon/peer_client/resolver.h"

/* All stay in place, and may change. */
void peer_client_start(const struct config *config, const struct secrets *secrets,
		       struct peer_names *names);

/* Waits a moment for the releases of leases to be delivered. */
void peer_client_stop(void);

struct peer_call;

/* @reply is NULL on failure, and @rc is then as of call_conclude(). This may free the call. */
typedef void peer_call_fn(struct peer_call *call, int rc, json_object *reply, struct error *error);

/* Starts zeroed, inside its owner. */
struct peer_call {
	struct call call;
	peer_call_fn *done; /* NULL while it is not under way */
	struct lookup lookup;
	struct curl_slist *addresses; /* as CURLOPT_RESOLVE takes them */
	char host[HOST_SIZE];
	uint16_t port;
	bool unparsed; /* see peer_call_get() */
	int fd;        /* of such a call: curl's latest socket, or -1 */
};

/* Where a lease is kept: @route is one of those in peer_protocol.h. */
struct remote_lease {
	char peer[HOST_SIZE];
	const char *route;
	char id[24];
};

/* Draws an id. Fails if the config file does not name the peer. */
int remote_lease_init(struct remote_lease *lease, const char *peer, const char *route,
		      struct error *error);

/* Takes over @body, and adds who asks. Never calls @done from within. */
void peer_call_start(struct peer_call *call, const struct remote_lease *lease, json_object *body,
		     peer_call_fn *done);

/*
 * Likewise a GET, over a connection of its own. An answer may be large, so it is left unparsed in
 * call->call.received, and @done gets no reply.
 */
void peer_call_get(struct peer_call *call, const char *peer, const char *route, peer_call_fn *done);
bool peer_call_is_connected(const struct peer_call *call);

void peer_call_free(struct peer_call *call);

/* Tells the peer that it need not wait for the lease to run out. */
void remote_lease_release(const struct remote_lease *lease);
