/* The routes that one daemon calls on another. */
#include "exporters/api.h"

#include <string.h>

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
static json_object *read_request(struct http_request *request, struct peer_header *header)
{
	auto_json json_object *body = NULL;
	struct error error;
	int rc;

	if (!check_id(request))
		return NULL;
	rc = api_read_body(request, &body, &error);
	from_json(peer_header, body, header);
	if (!rc && header->protocol != PEER_PROTOCOL)
		rc = error_set(&error, EPROTO,
			       "its Warmwire " VERSION
			       " speaks version %d of the peers' protocol, and the "
			       "sender version %ju; upgrade the older one",
			       PEER_PROTOCOL, (uintmax_t)header->protocol);
	if (!rc)
		rc = admit_caller(&api_daemon(request)->config, header->from, &error);
	if (!rc)
		return json_object_get(body);
	reply_error(request,
		    (struct reply){ .status = rc == -EACCES ? MHD_HTTP_FORBIDDEN
							    : MHD_HTTP_BAD_REQUEST },
		    &error);
	return NULL;
}

/* Fills in @caller, whose strings are those of @header. */
static void identify(const struct http_request *request, const struct peer_header *header,
		     struct caller *caller)
{
	struct daemon *daemon = api_daemon(request);

	*caller = (struct caller){ .name = header->from,
				   .called = http_called_address(request),
				   .instance = header->instance,
				   .callee = header->to };
	memcpy(&caller->source, http_client(request), address_length(http_client(request)));
	peer_names_check(&daemon->peer_names, &daemon->config.fleet, caller);
}

static void send_status(struct http_request *request)
{
	reply_json(
		request, MHD_HTTP_OK,
		peer_server_status(&api_daemon(request)->peer_server, api_addressed_id(request)));
}

/* When @awaited has news, or at once if that is NULL. */
static void answer_after(struct http_request *request, const void *awaited,
			 void (*send)(struct http_request *request))
{
	if (awaited && http_can_suspend(request))
		http_suspend(request, PEER_ANSWER_TIME, send, (void *)awaited, NULL);
	else
		send(request);
}

void api_post_end(struct http_request *request)
{
	struct peer_header header;
	auto_json json_object *body = read_request(request, &header);
	auto_struct(lease_request) asked = { 0 };
	struct caller caller;
	const void *awaited;
	struct error error;

	if (!body)
		return;
	identify(request, &header, &caller);
	from_json(lease_request, body, &asked);
	if (peer_server_handle(&api_daemon(request)->peer_server, api_addressed_id(request),
			       &caller, &asked, &awaited, &error) < 0)
		reply_failure(request, -EPERM, &error);
	else
		answer_after(request, awaited, send_status);
}

void api_delete_end(struct http_request *request)
{
	if (!check_id(request))
		return;
	peer_server_release(&api_daemon(request)->peer_server, api_addressed_id(request));
	reply_json(request, MHD_HTTP_OK, json_new_object());
}

/* Being turned away is part of the conversation, and so no error of HTTP. */
static json_object *try_lock(struct paths *paths, const char *id, const struct caller *caller,
			     const struct lock_message *message)
{
	struct lock_request asked = {
		id, caller->name, message->party, message->holder, message->firm, .leased = true
	};
	auto_struct(lock_answer)
		answer = { .name_conflict = string_copy(caller->name_conflict.message) };
	struct error error;
	int rc = lock_take(&paths->lock, &asked, &error);

	answer.refusal = rc < 0 ? string_copy(error.message) : NULL;
	answer.paused = rc == -EPERM;
	answer.quiet = !rc && asked.firm && paths_are_quiet(paths);
	return to_json(lock_answer, &answer);
}

void api_post_lock(struct http_request *request)
{
	struct peer_header header;
	auto_json json_object *body = read_request(request, &header);
	struct lock_message message;
	struct caller caller;
	struct error error;

	if (!body)
		return;
	from_json(lock_message, body, &message);
	if (name_check(message.party, &error) < 0) {
		reply_failure(request, error_blame(&error, -EINVAL, "party"), &error);
		return;
	}
	identify(request, &header, &caller);
	reply_json(request, MHD_HTTP_OK,
		   try_lock(&api_daemon(request)->paths, api_addressed_id(request), &caller,
			    &message));
}

void api_delete_lock(struct http_request *request)
{
	if (!check_id(request))
		return;
	lock_release(&api_daemon(request)->paths.lock, api_addressed_id(request));
	reply_json(request, MHD_HTTP_OK, json_new_object());
}

static void send_trial_status(struct http_request *request)
{
	reply_json(
		request, MHD_HTTP_OK,
		trial_server_status(&api_daemon(request)->trial_server, api_addressed_id(request)));
}

static void confirm_trial(struct http_request *request, const char *caller)
{
	struct trial_answer answer = { .confirmed = joint_trial_has_ordered(
					       &api_daemon(request)->queue.executor.trial,
					       api_addressed_id(request), caller) };

	reply_json(request, MHD_HTTP_OK, to_json(trial_answer, &answer));
}

void api_post_trial(struct http_request *request)
{
	struct peer_header header;
	auto_json json_object *body = read_request(request, &header);
	auto_struct(trial_request) asked = { 0 };
	struct caller caller;
	const void *awaited;
	struct error error;

	if (!body)
		return;
	identify(request, &header, &caller);
	from_json(trial_request, body, &asked);
	if (asked.confirm)
		confirm_trial(request, caller.name);
	else if (trial_server_handle(&api_daemon(request)->trial_server, api_addressed_id(request),
				     &caller, &asked, &awaited, &error) < 0)
		reply_failure(request, -EINVAL, &error);
	else
		answer_after(request, awaited, send_trial_status);
}

void api_delete_trial(struct http_request *request)
{
	if (!check_id(request))
		return;
	trial_server_release(&api_daemon(request)->trial_server, api_addressed_id(request));
	reply_json(request, MHD_HTTP_OK, json_new_object());
}
