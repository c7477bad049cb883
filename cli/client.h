/* The daemon's API, as the command line calls it. */
#pragma once

#include <curl/curl.h>

#include "common/json.h"

struct client {
	const char *url;
	CURL *curl;                /* made on first use, and kept for its connection */
	bool (*interrupted)(void); /* optional: gives up the call in progress with -EINTR */
};

/* @body may be NULL. A refusal comes back as an error, in the daemon's words. */
int client_call(struct client *client, const char *method, const char *route, json_object *body,
		json_object **reply, struct error *error);

/* Likewise without a body, for @route with @word after it, whatever that holds. */
int client_call_on(struct client *client, const char *method, const char *route, const char *word,
		   json_object **reply, struct error *error);

void client_close(struct client *client);
