#include "daemon/peer_client/courier.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "config/fleet.h"
#include "daemon/loop/loop.h"

#define LARGEST_REPLY MIB
#define FAREWELL_PATIENCE SECOND

struct socket_watch {
	struct watch watch;
	int fd;
};

struct farewell {
	struct errand errand;
	LIST_ENTRY(farewell) link;
};

static struct {
	const struct config *config;
	const struct secrets *secrets;
	struct peer_names *names;
	CURLM *multi; /* made on first use: most daemons have no peer */
	struct timer timer;
	LIST_HEAD(, farewell) farewells;
} courier;

static void conclude(struct errand *errand, CURLcode outcome)
{
	auto_json json_object *reply = NULL;
	errand_fn *done = errand->done;
	struct error error = { 0 };
	int rc = call_conclude(&errand->call, outcome, &reply, &error);

	curl_multi_remove_handle(courier.multi, errand->call.curl);
	errand->done = NULL;
	if (rc == -EINVAL && errand->call.status == HTTP_NOT_FOUND)
		error_format(&error, "its Warmwire is too old to be a peer; upgrade it");
	if (*json_get_string(reply, "name_conflict"))
		peer_names_report(courier.names, json_get_string(reply, "name_conflict"));
	done(errand, rc, reply, &error);
}

static void act(int fd)
{
	int count;

	curl_multi_socket_action(courier.multi, fd, 0, &count);
	for (CURLMsg *message; (message = curl_multi_info_read(courier.multi, &count));) {
		char *errand = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &errand);
		conclude((struct errand *)errand, message->data.result);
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
	curl_multi_assign(courier.multi, fd, watched);
	return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *unused)
{
	if (milliseconds < 0)
		timer_cancel(&courier.timer);
	else
		timer_set(&courier.timer, (uint64_t)milliseconds * MILLISECOND, on_time);
	return 0;
}

static CURLM *multi(void)
{
	if (courier.multi)
		return courier.multi;
	courier.multi = must(curl_multi_init());
	curl_multi_setopt(courier.multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(courier.multi, CURLMOPT_TIMERFUNCTION, set_timer);
	/* Otherwise it keeps only four idle connections for each request under way. */
	curl_multi_setopt(courier.multi, CURLMOPT_MAXCONNECTS, (long)MAX_PATHS);
	return courier.multi;
}

void courier_start(const struct config *config, const struct secrets *secrets,
		   struct peer_names *names)
{
	courier.config = config;
	courier.secrets = secrets;
	courier.names = names;
}

int lease_init(struct lease *lease, const char *peer, const char *route, struct error *error)
{
	lease->route = route;
	text_copy(lease->peer, sizeof(lease->peer), peer);
	snprintf(lease->id, sizeof(lease->id), "%016" PRIx64, random_u64());
	return fleet_admit_peer(&courier.config->fleet, peer, error);
}

static void dispatch(struct errand *errand, const struct lease *lease, json_object *body,
		     errand_fn *done)
{
	struct trust trust = { secrets_fleet_token(courier.secrets),
			       courier.secrets->authorities.data };
	auto_text struct text url = { 0 }, route = { 0 };
	CURLM *all = multi();

	fleet_url_of(courier.config, lease->peer, &url);
	text_addf(&route, "%s%s", lease->route, lease->id);
	errand->call.limit = LARGEST_REPLY;
	errand->done = done;
	call_prepare(&errand->call, &trust,
		     &(struct call_form){ url.data, body ? "POST" : "DELETE", route.data, body });
	curl_easy_setopt(errand->call.curl, CURLOPT_PRIVATE, errand);
	curl_easy_setopt(errand->call.curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(errand->call.curl, CURLOPT_TIMEOUT_MS,
			 (long)(PEER_PATIENCE / MILLISECOND));
	curl_multi_add_handle(all, errand->call.curl);
}

void errand_run(struct errand *errand, const struct lease *lease, json_object *body,
		errand_fn *done)
{
	json_put_u64(body, "protocol", PEER_PROTOCOL);
	json_put_string(body, "from", courier.config->fleet.self);
	json_put_string(body, "instance", courier.names->instance);
	json_put_string(body, "to", lease->peer);
	dispatch(errand, lease, body, done);
	json_unref(&body);
}

void errand_free(struct errand *errand)
{
	if (errand->done)
		curl_multi_remove_handle(courier.multi, errand->call.curl);
	errand->done = NULL;
	call_free(&errand->call);
}

static void end_farewell(struct errand *errand, int rc, json_object *reply, struct error *error)
{
	struct farewell *farewell = container_of(errand, struct farewell, errand);

	LIST_REMOVE(farewell, link);
	errand_free(errand);
	free(farewell);
}

void lease_return(const struct lease *lease)
{
	struct farewell *farewell = must_calloc(1, sizeof(*farewell));

	LIST_INSERT_HEAD(&courier.farewells, farewell, link);
	dispatch(&farewell->errand, lease, NULL, end_farewell);
}

void courier_stop(void)
{
	uint64_t deadline = clock_now() + FAREWELL_PATIENCE;
	struct farewell *next;

	while (!LIST_EMPTY(&courier.farewells) && clock_now() < deadline)
		sd_event_run(loop_get(), FAREWELL_PATIENCE / 10 / MICROSECOND);
	for (struct farewell *farewell = LIST_FIRST(&courier.farewells); farewell;
	     farewell = next) {
		next = LIST_NEXT(farewell, link);
		end_farewell(&farewell->errand, 0, NULL, NULL);
	}
	curl_multi_cleanup(courier.multi);
	courier.multi = NULL;
	timer_cancel(&courier.timer);
}
