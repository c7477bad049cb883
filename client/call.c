#include "client/call.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * A name may move to another address at any time. curl would go on with the old one for a minute,
 * and with idle connections to it for two. Those of a lease are never idle for this long.
 */
#define ADDRESS_LIFE_SECONDS 1L
#define IDLE_CONNECTION_LIFE_SECONDS 3L

/* Who refuses us may not have the name any more, and would keep the connection alive for ever. */
static void close_after_refusal(CURL *curl)
{
	long status = 0;

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status >= HTTP_BAD_REQUEST)
		curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
	struct call *call = context;

	close_after_refusal(call->curl);
	if (call->limit && call->received.length + size * count > call->limit)
		return 0;
	text_add_bytes(&call->received, data, size * count);
	return size * count;
}

#if CURL_AT_LEAST_VERSION(7, 77, 0)
static void set_authorities(CURL *curl, const char *pem)
{
	struct curl_blob blob = { (void *)pem, strlen(pem), CURL_BLOB_COPY };

	curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
	curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
}
#else
/*
 * A file in memory that holds @pem; -1 if none can be made. None is ever closed: curl takes the
 * same file name for the same authorities, and would resume a session with a peer no longer
 * trusted.
 */
static int file_with(const char *pem)
{
	static struct held {
		char *pem;
		int fd;
	} * held;
	static size_t count;
	auto_close int fd = -1;

	for (size_t i = 0; i < count; i++)
		if (!strcmp(held[i].pem, pem))
			return held[i].fd;
	fd = memfd_create("authorities", MFD_CLOEXEC);
	if (fd < 0 || write(fd, pem, strlen(pem)) != (ssize_t)strlen(pem))
		return -1;
	held = array_grow(held, count, sizeof(*held));
	held[count] = (struct held){ must_strdup(pem), fd_take(&fd) };
	return held[count++].fd;
}

/* This curl reads authorities only from a file. Without the file it trusts nobody. */
static void set_authorities(CURL *curl, const char *pem)
{
	auto_text struct text name = { 0 };

	text_addf(&name, "/proc/self/fd/%d", file_with(pem));
	curl_easy_setopt(curl, CURLOPT_CAINFO, name.data);
}
#endif

static void apply_trust(struct call *call, const struct trust *trust)
{
	auto_text struct text header = { 0 };

	curl_slist_free_all(call->headers);
	call->headers = must(curl_slist_append(NULL, "Expect:"));
	if (trust->token) {
		text_addf(&header, "Authorization: Bearer %s", trust->token);
		call->headers = must(curl_slist_append(call->headers, header.data));
	}
	curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->headers);
	if (trust->authorities) {
		set_authorities(call->curl, trust->authorities);
		curl_easy_setopt(call->curl, CURLOPT_CAPATH, NULL);
	}
}

void call_prepare(struct call *call, const struct trust *trust, const struct call_form *form)
{
	auto_text struct text url = { 0 };
	size_t length = strlen(form->daemon);
	CURL *curl = call->curl = call->curl ? call->curl : must(curl_easy_init());

	while (length && form->daemon[length - 1] == '/')
		length--;
	text_clear(&call->daemon);
	text_add_bytes(&call->daemon, form->daemon, length);
	text_addf(&url, "%s%s", text_string(&call->daemon), form->route);
	text_clear(&call->received);
	call->complaint[0] = '\0';

	curl_easy_reset(curl);
	curl_easy_setopt(curl, CURLOPT_URL, url.data);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, form->method);
	if (form->body)
		curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, json_text(form->body));
	/* A daemon is on this host or its cluster, never behind the site's web proxy. */
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_DNS_CACHE_TIMEOUT, ADDRESS_LIFE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_MAXAGE_CONN, IDLE_CONNECTION_LIFE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->complaint);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Otherwise giving a call up would wait for the name server. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	apply_trust(call, trust);
}

/* What curl says of a connection holds its timing, and would never be the same twice. */
static int explain(struct call *call, CURLcode outcome, struct error *error)
{
	const char *daemon = text_string(&call->daemon), *cause = curl_easy_strerror(outcome);
	curl_off_t looked_up = 0;
	long code = 0, requested = 0;

	/* On a connection that it uses again, a newer curl gives no time for the lookup. */
	curl_easy_getinfo(call->curl, CURLINFO_NAMELOOKUP_TIME_T, &looked_up);
	curl_easy_getinfo(call->curl, CURLINFO_REQUEST_SIZE, &requested);
	curl_easy_getinfo(call->curl, CURLINFO_OS_ERRNO, &code);
	call->unreachable = outcome == CURLE_OPERATION_TIMEDOUT ||
			    outcome == CURLE_COULDNT_RESOLVE_HOST ||
			    (outcome == CURLE_COULDNT_CONNECT && code != ECONNREFUSED);
	if (outcome == CURLE_PEER_FAILED_VERIFICATION)
		return error_set(error, ECONNREFUSED, "the certificate of %.200s is refused: %s",
				 daemon, call->complaint);
	if (outcome == CURLE_SSL_CONNECT_ERROR)
		return error_set(error, ECONNREFUSED,
				 "no TLS with %.200s, which may lack a tls_cert: %s", daemon,
				 call->complaint);
	if (outcome == CURLE_COULDNT_CONNECT && code)
		cause = strerror((int)code);
	else if (outcome == CURLE_OPERATION_TIMEDOUT && !looked_up && !requested)
		cause = "the name server does not answer";
	else if (outcome == CURLE_OPERATION_TIMEDOUT)
		cause = "no answer in time; it is frozen or cut off";
	return error_set(error, ECONNREFUSED, "cannot reach the daemon at %.200s: %s", daemon,
			 cause);
}

int call_conclude(struct call *call, CURLcode outcome, json_object **reply, struct error *error)
{
	auto_json json_object *parsed = NULL;

	call->status = 0;
	call->unreachable = false;
	if (outcome == CURLE_ABORTED_BY_CALLBACK)
		return error_set(error, EINTR, "interrupted");
	if (outcome != CURLE_OK)
		return explain(call, outcome, error);
	curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &call->status);
	if (json_parse(text_string(&call->received), call->received.length, &parsed, error) < 0 ||
	    (call->status >= 300 && !json_get(json_get(parsed, "error"), "message")))
		return error_set(error, ECONNREFUSED,
				 "%.200s is no Warmwire daemon: it answered with %ld",
				 text_string(&call->daemon), call->status);
	if (call->status >= 300) {
		error_format(error, "%s", json_get_string(json_get(parsed, "error"), "message"));
		text_copy(error->field, sizeof(error->field),
			  json_get_string(json_get(parsed, "error"), "field"));
		return -EINVAL;
	}
	json_unref(reply);
	*reply = json_object_get(parsed);
	return 0;
}

void call_free(struct call *call)
{
	curl_easy_cleanup(call->curl);
	curl_slist_free_all(call->headers);
	text_free(&call->daemon);
	text_free(&call->received);
	*call = (struct call){ 0 };
}
