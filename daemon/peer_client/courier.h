/* Carries requests to peers on the event loop, over connections that it keeps. */
#pragma once

#include "client/call.h"
#include "config/secrets.h"
#include "daemon/peer_client/names.h"
#include "daemon/peer_client/terms.h"

/* All stay in place, and may change. */
void courier_start(const struct config *config, const struct secrets *secrets,
		   struct peer_names *names);

/* Waits a moment for farewells to be delivered. */
void courier_stop(void);

struct errand;

/* @reply is NULL on failure, and @rc is then as of call_conclude(). This may free the errand. */
typedef void errand_fn(struct errand *errand, int rc, json_object *reply, struct error *error);

/* Starts zeroed, inside its owner. */
struct errand {
	struct call call;
	errand_fn *done; /* NULL while it is not under way */
};

/* Where a lease is kept: @route is one of those in terms.h. */
struct lease {
	char peer[HOST_SIZE];
	const char *route;
	char id[24];
};

/* Draws an id. Fails if the config file does not name the peer. */
int lease_init(struct lease *lease, const char *peer, const char *route, struct error *error);

/* Takes over @body, and adds who asks. Never calls @done from within. */
void errand_run(struct errand *errand, const struct lease *lease, json_object *body,
		errand_fn *done);
void errand_free(struct errand *errand);

/* Tells the peer that it need not wait for the lease to run out. */
void lease_return(const struct lease *lease);
