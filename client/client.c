#include "client/client.h"

#include <string.h>

#include "common/clock.h"
#include "common/encoding.h"
#include "common/tokens.h"

#define CONNECT_SECONDS 10L

/* Longer than any wait that a command asks the daemon for. */
#define SILENCE_SECONDS 90L

static int check_interrupt(void *context, curl_off_t down_total, curl_off_t down,
			   curl_off_t up_total, curl_off_t up)
{
	const struct client *client = context;

	return client->interrupted && client->interrupted();
}

int client_trust(struct client *client, bool changes, struct trust *trust, struct error *error)
{
	if (changes && client->token_file && !client->tokens.count &&
	    tokens_read(client->token_file, &client->tokens, error) < 0)
		return -EACCES;
	if (client->ca_file && !client->authorities.length &&
	    (file_read(client->ca_file, LARGEST_PEM, &client->authorities, error) < 0 ||
	     encoding_normalise(&client->authorities, error) < 0))
		return -EIO;
	*trust = (struct trust){ changes && client->tokens.count ? client->tokens.name[0] : NULL,
				 client->authorities.data };
	return 0;
}

static void set_deadlines(struct client *client, CURL *curl)
{
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(client->timeout / MILLISECOND));
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_interrupt);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

int client_call(struct client *client, const char *method, const char *route, json_object *body,
		json_object **reply, struct error *error)
{
	struct trust trust;
	int rc;

	if (strstr(client->url, "://") && strncasecmp(client->url, "http", strlen("http")) != 0)
		return error_set(error, EINVAL, "'%.200s' is not an HTTP URL", client->url);
	rc = client_trust(client, strcmp(method, "GET") != 0, &trust, error);
	if (rc < 0)
		return rc;
	call_prepare(&client->call, &trust,
		     &(struct call_form){ client->url, method, route, body });
	set_deadlines(client, client->call.curl);
	rc = call_conclude(&client->call, curl_easy_perform(client->call.curl), reply, error);
	if (client->call.status == HTTP_UNAUTHORIZED && !trust.token)
		error_format(
			error,
			"the daemon needs a token: give --token-file, or set WARMWIRE_TOKEN_FILE");
	return rc;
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
	call_free(&client->call);
	names_free(&client->tokens);
	text_free(&client->authorities);
}
