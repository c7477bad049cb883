/* The daemon's API, as the command line calls it. */
#pragma once

#include "client/call.h"
#include "common/file.h"

/* Set the URL. The rest of the first group is optional. */
struct client {
	const char *url, *token_file, *ca_file;
	bool (*interrupted)(void); /* gives up the call in progress with -EINTR */
	uint64_t timeout;          /* for a whole call; 0 for as long as the daemon speaks */

	struct names tokens;
	struct text authorities;
	struct call call; /* kept for its connection */
};

/* Reads the files. A token is read only for a request that @changes something. */
int client_trust(struct client *client, bool changes, struct trust *trust, struct error *error);

/* @body may be NULL. A refusal comes back as an error, in the daemon's words. */
int client_call(struct client *client, const char *method, const char *route, json_object *body,
		json_object **reply, struct error *error);

/* Likewise without a body, for @route with @word after it, whatever that holds. */
int client_call_on(struct client *client, const char *method, const char *route, const char *word,
		   json_object **reply, struct error *error);

void client_close(struct client *client);
