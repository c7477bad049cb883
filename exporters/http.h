/* An HTTP server on the daemon's event loop. It gathers each request whole, then hands it over. */
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "common/text.h"
#include "daemon/loop/loop.h"
#include "exporters/listeners.h"

#define MAX_REQUEST_SIZE MIB

#ifndef MHD_HTTP_CONTENT_TOO_LARGE /* before 0.9.74 */
#define MHD_HTTP_CONTENT_TOO_LARGE MHD_HTTP_PAYLOAD_TOO_LARGE
#endif

struct http_server;
struct http_request;

/* Either replies, or suspends the request. */
typedef void http_handler(struct http_request *request);

/* How large a body it may have. With 0 none of it is kept, for a request that is to be refused. */
typedef size_t http_allowance(struct http_request *request);

struct http_request {
	struct http_server *server;
	struct engine *engine;
	void *context; /* as given to http_start() */
	struct MHD_Connection *connection;
	const char *method, *path;
	struct text body;
	size_t body_size; /* may be more than was kept */
	size_t allowance;
	uint64_t arrived;
	bool secure; /* it came over TLS */
	bool replied, abandoned, suspended;
	bool long_poll; /* it is suspended by http_suspend() */

	/* While suspended. */
	http_handler *resumed;
	void *subject;
	void (*release)(void *subject);
	struct timer timer;
	struct watch hang_up;
	LIST_ENTRY(http_request) link;
};

struct http_server *http_start(const struct listeners *listeners, http_handler *handler,
			       http_allowance *allowance, void *context, struct error *error);

/*
 * In PEM, or empty for no TLS. A port then serves both kinds, and tells them by their first byte.
 * Connections that are open keep what they began with, until their next reply closes them.
 */
int http_set_certificate(struct http_server *server, const struct text *certificate,
			 const struct text *key, struct error *error);
bool http_has_tls(const struct http_server *server);

/* Suspended requests are resumed, and get their replies if those go out at once. */
void http_stop(struct http_server *server);

/* The caller's from now on. */
struct text http_take_body(struct http_request *request);

/* NULL if absent. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_parameter(const struct http_request *request, const char *name);

const union address *http_client(const struct http_request *request);
union address http_called_address(const struct http_request *request);

/* Whether its connection is to be closed after the reply. */
bool http_is_last(const struct http_request *request);

bool http_can_suspend(const struct http_request *request);

/*
 * Calls @resumed once @subject is announced, @timeout runs out, or the client leaves. @release is
 * called on @subject when the request is over.
 */
void http_suspend(struct http_request *request, uint64_t timeout, http_handler *resumed,
		  void *subject, void (*release)(void *subject));
void http_announce(struct http_server *server, const void *subject);

/* The parts of that, for a short wait whose end is certain. Any other subject is released. */
void http_attach(struct http_request *request, http_handler *resumed, void *subject,
		 void (*release)(void *subject));
void http_wait(struct http_request *request);
void http_resume(struct http_request *request); /* does nothing unless it is suspended */
