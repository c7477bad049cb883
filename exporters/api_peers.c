#include "exporters/api_peers.h"

#include <string.h>

#include "exporters/api.h"
#include "exporters/reply.h"

/* Our own sweep's share of the lock has a name that is not hexadecimal. */
static bool check_id(struct http_request *request)
{
	const char *id = api_addressed_id(request);

	if (*id && strlen(id) < NAME_SIZE && !id[strspn(id, "0123456789abcdef")])
		return true;
	reply_refusal(request, MHD_HTTP_BAD_REQUEST, "id", "not a hexadecimal number");
	return false;
}

/* NULL if it has refused the request. */
static json_object *read_request(struct http_request *request)
{
	auto_json json_object *body = NULL;
	struct error error;
	int rc;

	if (!check_id(request))
		return NULL;
	rc = api_read_body(request, &body, &error);
	if (!rc && json_get_u64(body, "protocol") != PEER_PROTOCOL)
		rc = error_set(&error, EPROTO,
			       "its Warmwire " VERSION
			       " speaks version %d of the peers' protocol, and the "
			       "sender version %ju; upgrade the older one",
			       PEER_PROTOCOL, (uintmax_t)json_get_u64(body, "protocol"));
	if (!rc)
		rc = admit_caller(&api_daemon(request)->config, json_get_string(body, "from"),
				  &error);
	if (!rc)
		return json_object_get(body);
	reply_error(request,
		    (struct reply){ .status = rc == -EACCES ? MHD_HTTP_FORBIDDEN
							    : MHD_HTTP_BAD_REQUEST },
		    &error);
	return NULL;
}

/* Fills in @caller, whose strings are those of @body. */
static void identify(const struct http_request *request, json_object *body, struct caller *caller)
{
	struct daemon *daemon = api_daemon(request);

	*caller = (struct caller){ .name = json_get_string(body, "from"),
				   .called = http_called_address(request),
				   .instance = json_get_string(body, "instance"),
				   .callee = json_get_string(body, "to") };
	memcpy(&caller->source, http_client(request), address_length(http_client(request)));
	peer_names_check(&daemon->peer_names, &daemon->config.fleet, caller);
}

static void send_status(struct http_request *request)
{
	reply_json(
		request, MHD_HTTP_OK,
		peer_server_status(&api_daemon(request)->peer_server, api_addressed_id(request)));
}

void api_post_end(struct http_request *request)
{
	auto_json json_object *body = read_request(request);
	struct caller caller;
	const void *awaited;
	struct error error;

	if (!body)
		return;
	identify(request, body, &caller);
	if (peer_server_handle(&api_daemon(request)->peer_server, api_addressed_id(request),
			       &caller, body, &awaited, &error) < 0)
		reply_failure(request, -EPERM, &error);
	else if (awaited && http_can_suspend(request))
		http_suspend(request, PEER_ANSWER_TIME, send_status, (void *)awaited, NULL);
	else
		send_status(request);
}

void api_delete_end(struct http_request *request)
{
	if (!check_id(request))
		return;
	peer_server_release(&api_daemon(request)->peer_server, api_addressed_id(request));
	reply_json(request, MHD_HTTP_OK, json_new_object());
}

/* Being turned away is part of the conversation, and so no error of HTTP. */
static json_object *try_lock(struct paths *paths, const char *id, json_object *body)
{
	struct lock_request asked = {
		.id = id,
		.from = json_get_string(body, "from"),
		.party = json_get_string(body, "party"),
		.holder = json_get_string(body, "holder"),
		.firm = json_get_bool(body, "firm"),
		.leased = true,
	};
	json_object *answer = json_new_object();
	struct error error;
	int rc = lock_take(&paths->lock, &asked, &error);

	if (rc < 0) {
		json_put_string(answer, "refusal", error.message);
		json_put_bool(answer, "paused", rc == -EPERM);
	} else {
		json_put_bool(answer, "quiet", asked.firm && paths_are_quiet(paths));
	}
	return answer;
}

void api_post_lock(struct http_request *request)
{
	auto_json json_object *body = read_request(request);
	struct caller caller;
	struct error error;
	json_object *answer;

	if (!body)
		return;
	if (name_check(json_get_string(body, "party"), &error) < 0) {
		reply_failure(request, error_blame(&error, -EINVAL, "party"), &error);
		return;
	}
	identify(request, body, &caller);
	answer = try_lock(&api_daemon(request)->paths, api_addressed_id(request), body);
	json_put_string(answer, "name_conflict", caller.name_conflict.message);
	reply_json(request, MHD_HTTP_OK, answer);
}

void api_delete_lock(struct http_request *request)
{
	if (!check_id(request))
		return;
	lock_release(&api_daemon(request)->paths.lock, api_addressed_id(request));
	reply_json(request, MHD_HTTP_OK, json_new_object());
}
