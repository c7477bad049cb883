/* The routes of the HTTP server. */
#pragma once

#include <string.h>

#include "daemon/daemon.h"
#include "exporters/http.h"

struct api {
	struct daemon *daemon;
	struct http_server *server;
};

struct api *api_start(struct daemon *daemon, const struct listeners *listeners,
		      struct error *error);
void api_stop(struct api *api);

/* The body as a JSON object. */
int api_read_body(const struct http_request *request, json_object **body, struct error *error);

static inline struct daemon *api_daemon(const struct http_request *request)
{
	return ((struct api *)request->context)->daemon;
}

static inline const char *api_addressed_id(const struct http_request *request)
{
	return strrchr(request->path, '/') + 1;
}
