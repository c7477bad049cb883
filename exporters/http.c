#include "exporters/http.h"

#include <netinet/tcp.h>
#include <string.h>

#include "exporters/connections.h"
#include "exporters/engine.h"
#include "exporters/reply.h"

#define MAX_SUSPENDED 256

/* A body of unannounced length is read this far, so that its sender gets to hear the refusal. */
#define LONGEST_DISCARDED (128 * MIB)

/* Imports have a budget of their own, and a tiny body needs none: nothing shuts out a pause. */
#define TINY_BODY (4 * KIB)
#define ALL_SMALL_BODIES (16 * MAX_REQUEST_SIZE)
#define ALL_LARGE_BODIES (128 * MIB)

#define ACCEPTS_AT_ONCE 16
#define ACCEPT_PAUSE (100 * MILLISECOND)

#define TLS_HANDSHAKE 0x16
#define FIRST_BYTE_SECONDS 5

struct acceptor {
	struct http_server *server;
	int fd;
	struct watch watch;
	struct timer pause;
};

struct http_server {
	LIST_HEAD(, engine) engines;
	struct engine *plain, *secure; /* the second may be NULL */
	http_handler *handler;
	http_allowance *allowance;
	void *context;
	unsigned int acceptor_count;
	struct acceptor acceptor[MAX_LISTENERS];
	size_t body_bytes[2]; /* small and large */
	unsigned int suspended_count;
	LIST_HEAD(, http_request) suspended;
};

static void on_connection(struct watch *watch);

static void start_accepting(struct timer *timer)
{
	struct acceptor *acceptor = container_of(timer, struct acceptor, pause);

	watch_start(&acceptor->watch, acceptor->fd, EPOLLIN, on_connection);
}

static struct engine *engine_for(const struct http_server *server, int fd)
{
	uint8_t first = TLS_HANDSHAKE;

	if (server->secure)
		recv(fd, &first, 1, MSG_PEEK);
	return server->secure && first == TLS_HANDSHAKE ? server->secure : server->plain;
}

/* The library would take only one socket, and shut it down at the end, systemd's copy with it. */
static void on_connection(struct watch *watch)
{
	struct acceptor *acceptor = container_of(watch, struct acceptor, watch);

	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		union address client = { 0 };
		socklen_t length = sizeof(client);
		int fd = accept4(acceptor->fd, &client.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
			watch_stop(watch);
			timer_set(&acceptor->pause, ACCEPT_PAUSE, start_accepting);
		}
		if (fd < 0)
			break;
		MHD_add_connection(engine_for(acceptor->server, fd)->library, fd, &client.any,
				   length);
	}
	engine_run(acceptor->server->plain);
	if (acceptor->server->secure)
		engine_run(acceptor->server->secure);
}

static bool is_large(const struct http_request *request)
{
	return request->allowance > MAX_REQUEST_SIZE;
}

struct text http_take_body(struct http_request *request)
{
	struct text body = request->body;

	request->server->body_bytes[is_large(request)] -= body.length;
	request->body = (struct text){ 0 };
	return body;
}

static void drop_body(struct http_request *request)
{
	struct text body = http_take_body(request);

	text_free(&body);
}

static uint64_t announced_size(const struct http_request *request)
{
	const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);

	return length ? strtoull(length, NULL, 10) : 0;
}

static void add_to_body(struct http_request *request, const char *data, size_t size)
{
	size_t *held = &request->server->body_bytes[is_large(request)];
	size_t budget = is_large(request) ? ALL_LARGE_BODIES : ALL_SMALL_BODIES;
	bool whole = request->body.length == request->body_size;

	request->body_size += size;
	if (!whole || MAX(request->body_size, announced_size(request)) > request->allowance ||
	    (request->body_size > TINY_BODY && *held + size > budget)) {
		drop_body(request);
		return;
	}
	text_add_bytes(&request->body, data, size);
	*held += size;
}

static void refuse_size(struct http_request *request)
{
	reply_refusal(request, MHD_HTTP_CONTENT_TOO_LARGE, "body",
		      "larger than the limit of %ju MiB for this request",
		      (uintmax_t)(request->allowance / MIB));
}

/* A client that waits for permission is refused unheard. Any other would miss an early reply. */
static void check_announced_size(struct http_request *request)
{
	request->allowance = request->server->allowance(request);
	if (request->allowance &&
	    announced_size(request) > (http_header(request, MHD_HTTP_HEADER_EXPECT)
					       ? request->allowance
					       : LONGEST_DISCARDED))
		refuse_size(request);
}

static void dispatch(struct http_request *request)
{
	if (request->resumed)
		request->resumed(request);
	else if (request->allowance && request->body_size > request->allowance)
		refuse_size(request);
	else if (request->allowance && request->body_size > request->body.length)
		reply_refusal(request, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
			      "too many large requests are arriving at once");
	else
		request->server->handler(request);
	drop_body(request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **state)
{
	struct engine *engine = context;
	struct http_server *server = engine->owner;
	struct http_request *request = *state;

	if (!request || !request->replied)
		connection_touch(connection);
	if (!request) {
		*state = request = must_calloc(1, sizeof(*request));
		*request = (struct http_request){ .server = server,
						  .engine = engine,
						  .secure = engine->key.length,
						  .arrived = clock_now(),
						  .context = server->context,
						  .connection = connection,
						  .method = method,
						  .path = path };
		check_announced_size(request);
	} else if (*upload_size) {
		add_to_body(request, upload, *upload_size);
		*upload_size = 0;
	} else if (!request->replied) {
		dispatch(request);
	}
	return request->body_size > LONGEST_DISCARDED ? MHD_NO : MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode reason)
{
	struct http_request *request = *state;

	if (!request)
		return;
	connection_touch(connection);
	if (request->release)
		request->release(request->subject);
	drop_body(request);
	free(request);
	*state = NULL;
}

static struct engine *add_engine(struct http_server *server, const char *certificate,
				 const char *key, struct error *error)
{
	struct engine *engine = must_calloc(1, sizeof(*engine));

	*engine = (struct engine){ .on_request = on_request,
				   .on_completed = on_completed,
				   .owner = server };
	text_add(&engine->certificate, certificate);
	text_add(&engine->key, key);
	if (engine_start(engine, error) < 0) {
		engine_free(engine);
		return NULL;
	}
	LIST_INSERT_HEAD(&server->engines, engine, link);
	return engine;
}

static void remove_engines(struct http_server *server, bool all)
{
	struct engine *next;

	for (struct engine *engine = LIST_FIRST(&server->engines); engine; engine = next) {
		next = LIST_NEXT(engine, link);
		if (!all && !(engine->retired && engine_is_idle(engine)))
			continue;
		LIST_REMOVE(engine, link);
		engine_free(engine);
	}
}

int http_set_certificate(struct http_server *server, const struct text *certificate,
			 const struct text *key, struct error *error)
{
	struct engine *old = server->secure, *new = NULL;

	remove_engines(server, false);
	if (old && !strcmp(old->certificate.data, text_string(certificate)))
		return 0;
	if (key->length) {
		new = add_engine(server, certificate->data, key->data, error);
		if (!new)
			return -EIO;
	}
	server->secure = new;
	if (old)
		old->retired = true;
	/* The kernel then holds a connection back until its first byte has come. */
	for (unsigned int i = 0; i < server->acceptor_count; i++)
		setsockopt(server->acceptor[i].fd, IPPROTO_TCP, TCP_DEFER_ACCEPT,
			   &(int){ new ? FIRST_BYTE_SECONDS : 0 }, sizeof(int));
	return 0;
}

bool http_has_tls(const struct http_server *server)
{
	return server->secure;
}

struct http_server *http_start(const struct listeners *listeners, http_handler *handler,
			       http_allowance *allowance, void *context, struct error *error)
{
	struct http_server *server = must_calloc(1, sizeof(*server));

	server->handler = handler;
	server->allowance = allowance;
	server->context = context;
	server->plain = add_engine(server, "", "", error);
	if (!server->plain) {
		free(server);
		return NULL;
	}
	for (; server->acceptor_count < listeners->count; server->acceptor_count++) {
		struct acceptor *acceptor = &server->acceptor[server->acceptor_count];

		*acceptor = (struct acceptor){ .server = server,
					       .fd = listeners->fd[server->acceptor_count] };
		start_accepting(&acceptor->pause);
	}
	return server;
}

void http_resume(struct http_request *request)
{
	if (!request->suspended)
		return;
	LIST_REMOVE(request, link);
	request->server->suspended_count -= request->long_poll;
	request->suspended = request->long_poll = false;
	timer_cancel(&request->timer);
	watch_stop(&request->hang_up);
	MHD_resume_connection(request->connection);
	engine_run_soon(request->engine);
}

void http_stop(struct http_server *server)
{
	/* Passes are needed to resume, to wait for the store, and to write headers and body. */
	const int passes = 8;
	struct engine *engine;

	for (int i = 0; i < passes; i++) {
		http_announce(server, NULL);
		LIST_FOREACH(engine, &server->engines, link)
			engine_run(engine);
	}
	http_announce(server, NULL);
	for (unsigned int i = 0; i < server->acceptor_count; i++) {
		watch_stop(&server->acceptor[i].watch);
		timer_cancel(&server->acceptor[i].pause);
	}
	remove_engines(server, true);
	free(server);
}

const char *http_header(const struct http_request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const struct http_request *request, const char *name)
{
	const char *value = NULL;

	if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
					  strlen(name), &value, NULL) != MHD_YES)
		return NULL;
	return value ? value : "";
}

const union address *http_client(const struct http_request *request)
{
	return (const union address *)MHD_get_connection_info(request->connection,
							      MHD_CONNECTION_INFO_CLIENT_ADDRESS)
		->client_addr;
}

union address http_called_address(const struct http_request *request)
{
	union address address = { 0 };

	getsockname(connection_socket(request->connection), &address.any,
		    &(socklen_t){ sizeof(address) });
	return address;
}

bool http_is_last(const struct http_request *request)
{
	return request->engine->retired;
}

bool http_can_suspend(const struct http_request *request)
{
	return request->server->suspended_count < MAX_SUSPENDED;
}

static void on_timeout(struct timer *timer)
{
	http_resume(container_of(timer, struct http_request, timer));
}

static void on_hang_up(struct watch *watch)
{
	struct http_request *request = container_of(watch, struct http_request, hang_up);

	request->abandoned = true;
	http_resume(request);
}

void http_attach(struct http_request *request, http_handler *resumed, void *subject,
		 void (*release)(void *subject))
{
	if (request->release && request->subject != subject)
		request->release(request->subject);
	request->resumed = resumed;
	request->subject = subject;
	request->release = release;
}

void http_wait(struct http_request *request)
{
	request->suspended = true;
	LIST_INSERT_HEAD(&request->server->suspended, request, link);
	MHD_suspend_connection(request->connection);
}

void http_suspend(struct http_request *request, uint64_t timeout, http_handler *resumed,
		  void *subject, void (*release)(void *subject))
{
	http_attach(request, resumed, subject, release);
	http_wait(request);
	request->long_poll = true;
	request->server->suspended_count++;
	connection_spare(request->connection);
	timer_set(&request->timer, timeout, on_timeout);
	/* The library does not look at a suspended connection. */
	watch_start(&request->hang_up, connection_socket(request->connection), EPOLLRDHUP,
		    on_hang_up);
}

/* NULL stands for every subject. */
void http_announce(struct http_server *server, const void *subject)
{
	struct http_request *next;

	for (struct http_request *request = LIST_FIRST(&server->suspended); request;
	     request = next) {
		next = LIST_NEXT(request, link);
		if (!subject || request->subject == subject)
			http_resume(request);
	}
}
