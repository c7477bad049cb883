/*
 * The trials that this host sends for a peer's sweep, under the lock that the sweep holds here.
 * Traffic goes only to the host that asks, once that has said so itself. Nothing is stored.
 */
#pragma once

#include "daemon/paths/paths.h"
#include "daemon/peer_client/names.h"
#include "daemon/sweeps/trial_messages.h"

struct trial_server {
	struct paths *paths;
	void (*answered)(void *context, const void *served); /* optional: a trial has news */
	void *context;

	size_t count;
	LIST_HEAD(, served_trial) trials;
};

void trial_server_init(struct trial_server *server, struct paths *paths);

/*
 * Renews the lease, and does what @request asks; its order makes the trial. *@awaited becomes the
 * trial if it has no news yet, and else NULL.
 */
int trial_server_handle(struct trial_server *server, const char *id, const struct caller *caller,
			const struct trial_request *request, const void **awaited,
			struct error *error);

json_object *trial_server_status(struct trial_server *server, const char *id);
void trial_server_release(struct trial_server *server, const char *id);

/* Whenever the lock, a pause or the config has changed: ends the trials that may not go on. */
void trial_server_enforce(struct trial_server *server);

void trial_server_free(struct trial_server *server);
