#include "cli/client.h"

#include <string.h>

#include "common/text.h"

#define CONNECT_SECONDS 10L

/* Longer than any wait that a command asks the daemon for. */
#define SILENCE_SECONDS 90L

static size_t collect(char *data, size_t size, size_t count, void *text)
{
	text_add_bytes(text, data, size * count);
	return size * count;
}

static int check_interrupt(void *context, curl_off_t down_total, curl_off_t down,
			   curl_off_t up_total, curl_off_t up)
{
	const struct client *client = context;

	return client->interrupted && client->interrupted();
}

static CURL *prepare(struct client *client, const char *route, struct text *received)
{
	auto_text struct text url = { 0 };
	size_t length = strlen(client->url);
	CURL *curl = client->curl ? client->curl : must(curl_easy_init());

	client->curl = curl;
	while (length && client->url[length - 1] == '/')
		length--;
	text_addf(&url, "%.*s%s", (int)length, client->url, route);
	curl_easy_reset(curl);
	curl_easy_setopt(curl, CURLOPT_URL, text_string(&url));
	/* The daemon is on this host or its cluster, never behind the site's web proxy. */
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, received);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_interrupt);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	return curl;
}

static int interpret(const struct client *client, const struct text *received, json_object **reply,
		     struct error *error)
{
	auto_json json_object *parsed = NULL;
	long status = 0;

	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	if (json_parse(text_string(received), received->length, &parsed, error) < 0 ||
	    (status >= 300 && !json_get(json_get(parsed, "error"), "message")))
		return error_set(error, EPROTO,
				 "%.200s is no Warmwire daemon: it answered with %ld", client->url,
				 status);
	if (status >= 300)
		return error_set(error, EINVAL, "%s",
				 json_get_string(json_get(parsed, "error"), "message"));
	json_unref(reply);
	*reply = json_object_get(parsed);
	return 0;
}

int client_call(struct client *client, const char *method, const char *route, json_object *body,
		json_object **reply, struct error *error)
{
	auto_text struct text received = { 0 };
	CURL *curl = prepare(client, route, &received);
	CURLcode outcome;

	if (strstr(client->url, "://") && strncasecmp(client->url, "http", strlen("http")) != 0)
		return error_set(error, EINVAL, "'%.200s' is not an HTTP URL", client->url);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
	if (body)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json_text(body));
	outcome = curl_easy_perform(curl);
	if (outcome == CURLE_ABORTED_BY_CALLBACK)
		return error_set(error, EINTR, "interrupted");
	if (outcome != CURLE_OK)
		return error_set(error, ECONNREFUSED, "cannot reach the daemon at %.200s: %s",
				 client->url, curl_easy_strerror(outcome));
	return interpret(client, &received, reply, error);
}

int client_call_on(struct client *client, const char *method, const char *route, const char *word,
		   json_object **reply, struct error *error)
{
	auto_text struct text whole = { 0 };

	text_add(&whole, route);
	text_add_url_escaped(&whole, word);
	return client_call(client, method, whole.data, NULL, reply, error);
}

void client_close(struct client *client)
{
	curl_easy_cleanup(client->curl);
	client->curl = NULL;
}
