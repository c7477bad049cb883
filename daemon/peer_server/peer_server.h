/* The receiving ends that run here for peers: who gets one, and for how long. */
#pragma once

#include "daemon/paths/paths.h"
#include "daemon/peer_server/admission.h"
#include "daemon/peer_server/served_end.h"

#define MAX_SERVED_ENDS 256

/* A sender hears within a tick or a renewal, and then has to drain. */
#define STOP_TIMEOUT (RENEWAL + SECOND)

struct lease {
	struct peer_server *server;
	char id[NAME_SIZE], sender[HOST_SIZE];
	char party[NAME_SIZE];      /* of its trial; empty for a warm run */
	struct path_config section; /* as it was when the lease was made */
	enum rest rest;             /* why the end was taken away, or is about to be */
	bool dismissed;             /* its sender knows that we stop, and has no warm run left */
	struct error name_conflict; /* as of its last request */
	uint64_t made, heard;       /* its first and last request */
	bool has_port;              /* it has been given one, if its section has an rx_port */
	struct served_end served;
	struct timer expiry;
	TAILQ_ENTRY(lease) link;
};

struct peer_server {
	struct paths *paths;
	struct inbound inbound;
	struct timer drain_timer, reload_timer, stop_timer;
	void (*answered)(void *context, const void *served); /* optional: a step is over */
	void *context;

	enum rest rest;
	uint64_t asked_again; /* by when every sender that rests will have asked again */
	uint64_t stop_by;     /* 0 unless the daemon stops */
	void (*stopped)(void);
	size_t count;
	TAILQ_HEAD(, lease) leases;
};

/* From here on the ends follow the rests, the lock and the config of @paths. */
void peer_server_init(struct peer_server *server, struct paths *paths);

/*
 * Renews the lease, and begins the step that @request may name; the first makes the lease.
 * *@awaited becomes the served end if a step is in progress, and else NULL.
 */
int peer_server_handle(struct peer_server *server, const char *id, const struct caller *caller,
		       const struct lease_request *request, const void **awaited,
		       struct error *error);

/* The end's counts, or its fault, for the next reply. */
json_object *peer_server_status(struct peer_server *server, const char *id);
void peer_server_release(struct peer_server *server, const char *id);

/*
 * Tells the senders that the daemon stops. Calls @stopped once they all know and their warm runs
 * have drained, or after STOP_TIMEOUT; from within, if there are none.
 */
void peer_server_stop(struct peer_server *server, void (*stopped)(void));

void peer_server_free(struct peer_server *server);
