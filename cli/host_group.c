#include "cli/host_group.h"

#include <string.h>
#include <sys/resource.h>

#include "cli/interrupt.h"
#include "cli/results.h"
#include "common/clock.h"
#include "config/fleet.h"

#define STATUS_SECONDS 5L
#define WAIT "?wait=2s" /* an interrupt takes effect after that */
#define WAIT_SECONDS 15L

/* Beyond its own time: a host may be busy with a sweep of its own. */
#define LONGEST_DELAY (10 * MINUTE)

/* What it takes to wait for a sweep. */
struct awaited_sweep {
	char id[128];
	double estimated_seconds;
};

static SHAPE(awaited_sweep, FIELD(awaited_sweep, id), FIELD(awaited_sweep, estimated_seconds));

void host_group_init(struct host_group *group, const struct names *hosts, const char *scheme,
		     uint16_t port, const struct trust *trust)
{
	struct rlimit limit = { 0 };

	/* Each host takes a connection. */
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	*group = (struct host_group){ *trust, must(curl_multi_init()), hosts->count,
				      must_calloc(hosts->count, sizeof(struct member)) };
	for (size_t i = 0; i < hosts->count; i++) {
		group->members[i].name = hosts->name[i];
		fleet_format_url(&group->members[i].url, scheme, hosts->name[i], port);
	}
}

void host_group_free(struct host_group *group)
{
	for_each_member(member, group) {
		call_free(&member->call);
		text_free(&member->url);
		for_each_role(role)
			pairs_free(&member->devices[role]);
		json_unref(&member->request);
		json_unref(&member->answer);
	}
	free(group->members);
	curl_multi_cleanup(group->multi);
}

static void ask(struct host_group *group, struct member *member, struct call_form form,
		long seconds)
{
	form.daemon = member->url.data;
	call_prepare(&member->call, &group->trust, &form);
	curl_easy_setopt(member->call.curl, CURLOPT_PRIVATE, member);
	curl_easy_setopt(member->call.curl, CURLOPT_TIMEOUT, seconds);
	curl_multi_add_handle(group->multi, member->call.curl);
}

static void take_answer(struct host_group *group, const CURLMsg *message)
{
	struct member *member = NULL;
	struct error error;

	curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&member);
	if (call_conclude(&member->call, message->data.result, &member->answer, &error) < 0) {
		*(!strcmp(error.field, "peer") ? &member->refusal : &member->excluded) = error;
		json_unref(&member->answer);
	}
	curl_multi_remove_handle(group->multi, member->call.curl);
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

void member_set_device(struct member *member, enum role role, const char *path, const char *device)
{
	if (device && *device)
		pairs_set(&member->devices[role], path, device);
}

static void read_status(struct member *member, const char *holder)
{
	auto_struct(daemon_status) status = { 0 };

	from_json(daemon_status, member->answer, &status);
	list_for_each(pause, &status.pauses)
		if (strcmp(or_empty(pause->holder), holder) != 0)
			error_format(&member->excluded, "it is paused by '%s'",
				     or_empty(pause->holder));
	list_for_each(path, &status.paths)
		member_set_device(member, ROLE_TX, or_empty(path->name), path->tx.device);
	json_unref(&member->answer);
}

void host_group_read_status(struct host_group *group, const char *holder)
{
	for_each_member(member, group)
		if (member_is_present(member))
			ask(group, member,
			    (struct call_form){ .method = "GET", .route = STATUS_ROUTE },
			    STATUS_SECONDS);
	await_answers(group);
	for_each_member(member, group)
		read_status(member, holder);
}

/* Returns whether there is a sweep to wait for. */
static bool follow(struct host_group *group, struct member *member, uint64_t waited)
{
	auto_text struct text route = { 0 };
	struct awaited_sweep sweep;
	bool overdue;

	if (!member->answer || is_over(member->answer))
		return false;
	from_json(awaited_sweep, member->answer, &sweep);
	overdue = interrupted() ||
		  clock_seconds(waited) > clock_seconds(LONGEST_DELAY) + sweep.estimated_seconds;
	text_add(&route, "/api/v1/sweeps/");
	text_add_url_escaped(&route, sweep.id);
	text_add(&route, overdue ? "" : WAIT);
	ask(group, member,
	    (struct call_form){ .method = overdue ? "DELETE" : "GET", .route = route.data },
	    WAIT_SECONDS);
	return true;
}

void host_group_sweep(struct host_group *group)
{
	uint64_t began = clock_now();
	bool pending = true;

	for_each_member(member, group) {
		json_unref(&member->answer);
		member->refusal.message[0] = '\0';
		if (member->request && member_is_present(member) && !interrupted())
			ask(group, member,
			    (struct call_form){ NULL, "POST", "/api/v1/sweeps" WAIT,
						member->request },
			    WAIT_SECONDS);
		json_unref(&member->request);
	}
	while (pending) {
		await_answers(group);
		pending = false;
		for_each_member(member, group)
			pending |= follow(group, member, clock_now() - began);
	}
}
