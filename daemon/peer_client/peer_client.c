#include "daemon/peer_client/peer_client.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "config/fleet.h"
#include "daemon/loop/loop.h"

#define LARGEST_REPLY MIB
#define LARGEST_UNPARSED (16 * MIB)
#define RELEASE_TIMEOUT SECOND

struct socket_watch {
	struct watch watch;
	int fd;
};

struct pending_release {
	struct peer_call request;
	LIST_ENTRY(pending_release) link;
};

static struct {
	const struct config *config;
	const struct secrets *secrets;
	struct peer_names *names;
	CURLM *multi; /* made on first use: most daemons have no peer */
	struct timer timer;
	LIST_HEAD(, pending_release) releases;
} client;

static bool is_left_unparsed(struct peer_call *request, CURLcode outcome)
{
	curl_easy_getinfo(request->call.curl, CURLINFO_RESPONSE_CODE, &request->call.status);
	return request->unparsed && outcome == CURLE_OK && request->call.status == HTTP_OK;
}

static void conclude(struct peer_call *request, CURLcode outcome)
{
	auto_json json_object *reply = NULL;
	peer_call_fn *done = request->done;
	struct error error = { 0 };
	int rc = is_left_unparsed(request, outcome)
			 ? 0
			 : call_conclude(&request->call, outcome, &reply, &error);
	const char *conflict;

	curl_multi_remove_handle(client.multi, request->call.curl);
	request->done = NULL;
	if (rc == -EINVAL && request->call.status == HTTP_NOT_FOUND)
		error_format(&error, "its Warmwire is too old to be a peer; upgrade it");
	conflict = json_get_string(reply, "name_conflict");
	if (*conflict)
		peer_names_report(client.names, conflict);
	done(request, rc, reply, &error);
}

static void act(int fd)
{
	int count;

	curl_multi_socket_action(client.multi, fd, 0, &count);
	for (CURLMsg *message; (message = curl_multi_info_read(client.multi, &count));) {
		char *request = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
		conclude((struct peer_call *)request, message->data.result);
	}
}

static void on_ready(struct watch *watch)
{
	act(container_of(watch, struct socket_watch, watch)->fd);
}

static void on_time(struct timer *timer)
{
	act(CURL_SOCKET_TIMEOUT);
}

static int watch_socket(CURL *curl, curl_socket_t fd, int what, void *unused, void *known)
{
	struct socket_watch *watched = known ? known : must_calloc(1, sizeof(*watched));

	watch_stop(&watched->watch);
	if (what == CURL_POLL_REMOVE) {
		free(watched);
		return 0;
	}
	watched->fd = fd;
	watch_start(&watched->watch, fd,
		    (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
		    on_ready);
	curl_multi_assign(client.multi, fd, watched);
	return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *unused)
{
	if (milliseconds < 0)
		timer_cancel(&client.timer);
	else
		timer_set(&client.timer, (uint64_t)milliseconds * MILLISECOND, on_time);
	return 0;
}

static CURLM *multi(void)
{
	if (client.multi)
		return client.multi;
	client.multi = must(curl_multi_init());
	curl_multi_setopt(client.multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(client.multi, CURLMOPT_TIMERFUNCTION, set_timer);
	/* Otherwise it keeps only four idle connections for each request under way. */
	curl_multi_setopt(client.multi, CURLMOPT_MAXCONNECTS, (long)MAX_PATHS);
	return client.multi;
}

void peer_client_start(const struct config *config, const struct secrets *secrets,
		       struct peer_names *names)
{
	client.config = config;
	client.secrets = secrets;
	client.names = names;
}

int remote_lease_init(struct remote_lease *lease, const char *peer, const char *route,
		      struct error *error)
{
	lease->route = route;
	text_copy(lease->peer, sizeof(lease->peer), peer);
	snprintf(lease->id, sizeof(lease->id), "%016" PRIx64, random_u64());
	return fleet_admit_peer(&client.config->fleet, peer, error);
}

/* Takes the host and the port from @url. False if that host is no name. */
static bool find_name(struct peer_call *request, const char *url)
{
	CURLU *parts = must(curl_url());
	char *host = NULL, *port = NULL;
	bool named = !curl_url_set(parts, CURLUPART_URL, url, 0) &&
		     !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
		     !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
		     *host != '[' && !inet_pton(AF_INET, host, &(struct in_addr){ 0 }) &&
		     strcmp(host, "localhost") != 0;

	if (named) {
		text_copy(request->host, sizeof(request->host), host);
		request->port = (uint16_t)strtoul(port, NULL, 10);
	}
	curl_free(host);
	curl_free(port);
	curl_url_cleanup(parts);
	return named;
}

/* curl is handed the addresses: its own lookups are unbounded, and before 7.87 block the loop. */
static void on_looked_up(struct lookup *lookup, int rc)
{
	struct peer_call *request = container_of(lookup, struct peer_call, lookup);
	auto_text struct text entry = { 0 };

	if (rc < 0) {
		conclude(request,
			 rc == -ETIMEDOUT ? CURLE_OPERATION_TIMEDOUT : CURLE_COULDNT_RESOLVE_HOST);
		return;
	}
	text_addf(&entry, "%s:%u:%s", request->host, request->port, lookup_addresses(lookup));
	curl_slist_free_all(request->addresses);
	request->addresses = must(curl_slist_append(NULL, entry.data));
	curl_easy_setopt(request->call.curl, CURLOPT_RESOLVE, request->addresses);
	curl_multi_add_handle(client.multi, request->call.curl);
}

static void prepare(struct peer_call *request, const char *peer, struct call_form form,
		    peer_call_fn *done)
{
	struct trust trust = { secrets_fleet_token(client.secrets),
			       client.secrets->authorities.data };
	auto_text struct text url = { 0 };

	fleet_url_of(client.config, peer, &url);
	form.daemon = url.data;
	request->call.limit = LARGEST_REPLY;
	request->done = done;
	call_prepare(&request->call, &trust, &form);
	curl_easy_setopt(request->call.curl, CURLOPT_PRIVATE, request);
	curl_easy_setopt(request->call.curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(request->call.curl, CURLOPT_TIMEOUT_MS,
			 (long)(PEER_TIMEOUT / MILLISECOND));
}

/* Only the first call of a lease looks its peer up, so a lease outlives the name server. */
static void perform(struct peer_call *request)
{
	CURLM *all = multi();

	if (!find_name(request, request->call.daemon.data))
		curl_multi_add_handle(all, request->call.curl);
	else if (lookup_addresses(&request->lookup))
		on_looked_up(&request->lookup, 0);
	else
		lookup_start(&request->lookup, request->host, on_looked_up);
}

static void dispatch(struct peer_call *request, const struct remote_lease *lease, json_object *body,
		     peer_call_fn *done)
{
	auto_text struct text route = { 0 };

	text_addf(&route, "%s%s", lease->route, lease->id);
	prepare(request, lease->peer,
		(struct call_form){ NULL, body ? "POST" : "DELETE", route.data, body }, done);
	perform(request);
}

/* Not every version of curl tells of a connection before its TLS handshake is over. */
static int note_socket(void *request, curl_socket_t fd, curlsocktype purpose)
{
	((struct peer_call *)request)->fd = fd;
	return CURL_SOCKOPT_OK;
}

void peer_call_get(struct peer_call *request, const char *peer, const char *route,
		   peer_call_fn *done)
{
	prepare(request, peer, (struct call_form){ NULL, "GET", route, NULL }, done);
	request->call.limit = LARGEST_UNPARSED;
	request->unparsed = true;
	request->fd = -1;
	curl_easy_setopt(request->call.curl, CURLOPT_SOCKOPTFUNCTION, note_socket);
	curl_easy_setopt(request->call.curl, CURLOPT_SOCKOPTDATA, request);
	/* A thousand idle connections would push those of the leases out. */
	curl_easy_setopt(request->call.curl, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(request->call.curl, CURLOPT_FORBID_REUSE, 1L);
	perform(request);
}

bool peer_call_is_connected(const struct peer_call *request)
{
	union address address;

	return !getpeername(request->fd, &address.any, &(socklen_t){ sizeof(address) });
}

void peer_call_start(struct peer_call *request, const struct remote_lease *lease, json_object *body,
		     peer_call_fn *done)
{
	struct peer_header header = { .protocol = PEER_PROTOCOL };
	auto_json json_object *members = NULL;

	text_copy(header.from, sizeof(header.from), client.config->fleet.self);
	text_copy(header.instance, sizeof(header.instance), client.names->instance);
	text_copy(header.to, sizeof(header.to), lease->peer);
	members = to_json(peer_header, &header);
	json_copy_all(body, members);
	dispatch(request, lease, body, done);
	json_unref(&body);
}

void peer_call_free(struct peer_call *request)
{
	if (request->done)
		curl_multi_remove_handle(client.multi, request->call.curl);
	lookup_cancel(&request->lookup);
	call_free(&request->call);
	curl_slist_free_all(request->addresses);
	*request = (struct peer_call){ 0 };
}

static void end_release(struct peer_call *request, int rc, json_object *reply, struct error *error)
{
	struct pending_release *release = container_of(request, struct pending_release, request);

	LIST_REMOVE(release, link);
	peer_call_free(request);
	free(release);
}

void remote_lease_release(const struct remote_lease *lease)
{
	struct pending_release *release = must_calloc(1, sizeof(*release));

	LIST_INSERT_HEAD(&client.releases, release, link);
	dispatch(&release->request, lease, NULL, end_release);
}

void peer_client_stop(void)
{
	uint64_t deadline = clock_now() + RELEASE_TIMEOUT;
	struct pending_release *next;

	while (!LIST_EMPTY(&client.releases) && clock_now() < deadline)
		sd_event_run(loop_get(), RELEASE_TIMEOUT / 10 / MICROSECOND);
	for (struct pending_release *release = LIST_FIRST(&client.releases); release;
	     release = next) {
		next = LIST_NEXT(release, link);
		end_release(&release->request, 0, NULL, NULL);
	}
	resolver_stop();
	curl_multi_cleanup(client.multi);
	client.multi = NULL;
	timer_cancel(&client.timer);
}
