#include "cli/host_group.h"

#include <string.h>
#include <sys/resource.h>

#include "cli/interrupt.h"
#include "common/clock.h"
#include "config/fleet.h"

#define STATUS_SECONDS 5L
#define WAIT "?wait=2s" /* an interrupt takes effect after that */
#define WAIT_SECONDS 15L

/* Beyond its own time: a host may be busy with a sweep of its own. */
#define LONGEST_DELAY (10 * MINUTE)

void host_group_init(struct host_group *group, const struct names *names, const char *scheme,
		     uint16_t port, const struct trust *trust)
{
	struct rlimit limit = { 0 };

	/* Each host takes a connection. */
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	*group = (struct host_group){ .trust = *trust,
				      .multi = must(curl_multi_init()),
				      .count = names->count,
				      .hosts = must_calloc(names->count,
							   sizeof(struct remote_host)) };
	for (size_t i = 0; i < names->count; i++) {
		group->hosts[i].name = names->name[i];
		fleet_format_url(&group->hosts[i].url, scheme, names->name[i], port);
	}
}

static void forget_sweep(struct remote_host *host)
{
	if (host->sweep)
		sweep_free(host->sweep);
	free(host->sweep);
	host->sweep = NULL;
}

void host_group_truncate(struct host_group *group, size_t count)
{
	while (group->count > count) {
		struct remote_host *host = &group->hosts[--group->count];

		call_free(&host->call);
		text_free(&host->url);
		pairs_free(&host->devices);
		json_unref(&host->request);
		forget_sweep(host);
	}
}

void host_group_free(struct host_group *group)
{
	host_group_truncate(group, 0);
	free(group->hosts);
	names_free(&group->ipv4_paths);
	curl_multi_cleanup(group->multi);
}

static void ask(struct host_group *group, struct remote_host *host, struct call_form form,
		long seconds)
{
	form.daemon = host->url.data;
	call_prepare(&host->call, &group->trust, &form);
	curl_easy_setopt(host->call.curl, CURLOPT_PRIVATE, host);
	curl_easy_setopt(host->call.curl, CURLOPT_TIMEOUT, seconds);
	curl_multi_add_handle(group->multi, host->call.curl);
}

static void take_answer(struct host_group *group, const CURLMsg *message)
{
	struct remote_host *host = NULL;
	struct error error;

	curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&host);
	if (call_conclude(&host->call, message->data.result, &host->answer, &error) < 0) {
		*(!strcmp(error.field, "peer") ? &host->refusal : &host->excluded) = error;
		if (host->call.status >= HTTP_BAD_REQUEST && !host_takes_part(host))
			host->plain_reason = host->call.status == HTTP_UNAUTHORIZED
						     ? "its daemon does not take the token"
						     : "its daemon refuses to run a sweep";
		json_unref(&host->answer);
	}
	curl_multi_remove_handle(group->multi, host->call.curl);
}

static void await_answers(struct host_group *group)
{
	for (int running = 1, left; running;) {
		curl_multi_perform(group->multi, &running);
		for (const CURLMsg *message; (message = curl_multi_info_read(group->multi, &left));)
			take_answer(group, message);
		if (running)
			curl_multi_poll(group->multi, NULL, 0, 1000, NULL);
	}
}

static void read_path(struct host_group *group, struct remote_host *host,
		      const struct path_status *path)
{
	const char *name = or_empty(path->name);

	if (path->tx.device)
		pairs_set(&host->devices, name, path->tx.device);
	if (path->tx.address && !strchr(path->tx.address, ':') &&
	    !host_group_uses_ipv4(group, name))
		names_add(&group->ipv4_paths, name);
}

static void read_status(struct host_group *group, struct remote_host *host, const char *holder)
{
	auto_struct(daemon_status) status = { 0 };

	from_json(daemon_status, host->answer, &status);
	list_for_each(pause, &status.pauses) {
		if (!strcmp(or_empty(pause->holder), holder))
			continue;
		error_format(&host->excluded, "it is paused by '%s'", or_empty(pause->holder));
		host->plain_reason = "it is paused";
	}
	list_for_each(path, &status.paths)
		read_path(group, host, path);
	host->is_newer |= status.fleet.config != NULL;
	json_unref(&host->answer);
}

void host_group_read_status(struct host_group *group, const char *holder)
{
	for_each_host(host, group)
		if (host_takes_part(host))
			ask(group, host,
			    (struct call_form){ .method = "GET", .route = STATUS_ROUTE },
			    STATUS_SECONDS);
	await_answers(group);
	for_each_host(host, group)
		read_status(group, host, holder);
}

/* Returns whether there is a sweep to wait for. */
static bool follow(struct host_group *group, struct remote_host *host, uint64_t waited)
{
	auto_text struct text route = { 0 };
	bool overdue;

	if (!host->answer)
		return false;
	host->sweep = must_calloc(1, sizeof(*host->sweep));
	from_json(sweep, host->answer, host->sweep);
	json_unref(&host->answer);
	if (sweep_state_is_final(host->sweep->heading.state))
		return false;
	overdue = interrupted() ||
		  clock_seconds(waited) >
			  clock_seconds(LONGEST_DELAY) + host->sweep->heading.estimated_seconds;
	text_add(&route, "/api/v1/sweeps/");
	text_add_url_escaped(&route, or_empty(host->sweep->heading.id));
	forget_sweep(host);
	text_add(&route, overdue ? "" : WAIT);
	ask(group, host,
	    (struct call_form){ .method = overdue ? "DELETE" : "GET", .route = route.data },
	    WAIT_SECONDS);
	return true;
}

void host_group_sweep(struct host_group *group)
{
	uint64_t began = clock_now();
	bool pending = true;

	for_each_host(host, group) {
		forget_sweep(host);
		host->refusal.message[0] = '\0';
		if (host->request && host_takes_part(host) && !interrupted())
			ask(group, host,
			    (struct call_form){ NULL, "POST", "/api/v1/sweeps" WAIT,
						host->request },
			    WAIT_SECONDS);
		json_unref(&host->request);
	}
	while (pending) {
		await_answers(group);
		pending = false;
		for_each_host(host, group)
			pending |= follow(group, host, clock_now() - began);
	}
}
