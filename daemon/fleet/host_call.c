#include "daemon/fleet/host_call.h"

/*
 * The call may cross the very fabric that is broken, and TCP would repeat its SYN on the same
 * route. A new connection has another port, and so may take another.
 */
#define CONNECT_TIMEOUT (200 * MILLISECOND)
#define ATTEMPTS 5

static enum host_reason reason_of(const struct call *call, int rc)
{
	long code = 0;

	if (!rc)
		return HOST_ANSWERED;
	if (rc == -EINVAL && call->status == HTTP_NOT_FOUND)
		return HOST_OLDER;
	if (call->unreachable)
		return HOST_UNREACHABLE;
	curl_easy_getinfo(call->curl, CURLINFO_OS_ERRNO, &code);
	return code == ECONNREFUSED && !call->status ? HOST_DEAD : HOST_REFUSING;
}

static void on_answer(struct peer_call *request, int rc, json_object *reply, struct error *error)
{
	struct host_call *call = container_of(request, struct host_call, request);

	timer_cancel(&call->timer);
	call->done(call, reason_of(&request->call, rc), error->message);
}

static void on_deadline(struct timer *timer)
{
	struct host_call *call = container_of(timer, struct host_call, timer);
	bool connected = peer_call_is_connected(&call->request);
	bool looking_up = call->request.lookup.done;

	peer_call_free(&call->request);
	if (connected)
		call->done(call, HOST_FROZEN, "it takes the connection, and does not answer");
	else
		call->done(call, HOST_UNREACHABLE,
			   looking_up ? "the name server does not answer"
				      : "no connection was made in time");
}

static void await_deadline(struct host_call *call)
{
	uint64_t now = clock_now();

	timer_set(&call->timer, call->deadline - MIN(call->deadline, now), on_deadline);
}

static void attempt(struct host_call *call);

static void on_connect_timeout(struct timer *timer)
{
	struct host_call *call = container_of(timer, struct host_call, timer);

	if (peer_call_is_connected(&call->request) || call->request.lookup.done ||
	    clock_now() + CONNECT_TIMEOUT >= call->deadline)
		await_deadline(call);
	else
		attempt(call);
}

static void attempt(struct host_call *call)
{
	peer_call_free(&call->request);
	peer_call_get(&call->request, call->host, call->route.data, on_answer);
	if (++call->attempts < ATTEMPTS && clock_now() + CONNECT_TIMEOUT < call->deadline)
		timer_set(&call->timer, CONNECT_TIMEOUT, on_connect_timeout);
	else
		await_deadline(call);
}

void host_call_start(struct host_call *call, const char *host, const char *route, uint64_t deadline,
		     host_call_fn *done)
{
	text_copy(call->host, sizeof(call->host), host);
	text_clear(&call->route);
	text_add(&call->route, route);
	call->deadline = deadline;
	call->attempts = 0;
	call->done = done;
	attempt(call);
}

struct text host_call_take_body(struct host_call *call)
{
	struct text body = call->request.call.received;

	call->request.call.received = (struct text){ 0 };
	return body;
}

void host_call_free(struct host_call *call)
{
	timer_cancel(&call->timer);
	peer_call_free(&call->request);
	text_free(&call->route);
}
