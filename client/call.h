/* One request to a daemon's API, for the command line and for a peer. The caller performs it. */
#pragma once

#include <curl/curl.h>

#include "common/json.h"
#include "common/text.h"

enum {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_NOT_FOUND = 404,
	HTTP_CONFLICT = 409
};

/* Either may be NULL. */
struct trust {
	const char *token;
	const char *authorities; /* PEM; in place of the system's */
};

/* Starts zeroed, and may be used again and again. */
struct call {
	CURL *curl;
	struct curl_slist *headers;
	struct text daemon, received;
	size_t limit;     /* of the answer; 0 for none */
	bool unreachable; /* not even the host has answered */
	long status;
	char complaint[CURL_ERROR_SIZE];
};

struct call_form {
	const char *daemon, *method, *route;
	json_object *body; /* may be NULL */
};

void call_prepare(struct call *call, const struct trust *trust, const struct call_form *form);

/*
 * Once curl has come to @outcome. -ECONNREFUSED if no daemon answered. A refusal is -EINVAL, in the
 * daemon's words, and its HTTP status is in @call.
 */
int call_conclude(struct call *call, CURLcode outcome, json_object **reply, struct error *error);

void call_free(struct call *call);
