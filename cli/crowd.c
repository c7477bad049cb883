#include "cli/crowd.h"

#include <string.h>
#include <sys/resource.h>

#include "cli/interrupt.h"
#include "cli/results.h"
#include "common/clock.h"
#include "config/fleet.h"

#define ROLL_CALL_SECONDS 5L
#define WAIT "?wait=2s" /* an interrupt takes effect after that */
#define WAIT_SECONDS 15L

/* Beyond its own time: a host may be busy with a sweep of its own. */
#define LONGEST_DELAY (10 * MINUTE)

void crowd_init(struct crowd *crowd, const struct names *hosts, const char *scheme, uint16_t port,
		const struct trust *trust)
{
	struct rlimit limit = { 0 };

	/* Each host takes a connection. */
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	*crowd = (struct crowd){ *trust, must(curl_multi_init()), hosts->count,
				 must_calloc(hosts->count, sizeof(struct member)) };
	for (size_t i = 0; i < hosts->count; i++) {
		crowd->members[i].name = hosts->name[i];
		crowd->members[i].devices = json_new_object();
		fleet_format_url(&crowd->members[i].url, scheme, hosts->name[i], port);
	}
}

void crowd_free(struct crowd *crowd)
{
	for_each_member(member, crowd) {
		call_free(&member->call);
		text_free(&member->url);
		json_unref(&member->devices);
		json_unref(&member->request);
		json_unref(&member->answer);
	}
	free(crowd->members);
	curl_multi_cleanup(crowd->multi);
}

static void ask(struct crowd *crowd, struct member *member, struct call_form form, long seconds)
{
	form.daemon = member->url.data;
	call_prepare(&member->call, &crowd->trust, &form);
	curl_easy_setopt(member->call.curl, CURLOPT_PRIVATE, member);
	curl_easy_setopt(member->call.curl, CURLOPT_TIMEOUT, seconds);
	curl_multi_add_handle(crowd->multi, member->call.curl);
}

static void take_answer(struct crowd *crowd, const CURLMsg *message)
{
	struct member *member = NULL;
	struct error error;

	curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&member);
	if (call_conclude(&member->call, message->data.result, &member->answer, &error) < 0) {
		*(!strcmp(error.field, "peer") ? &member->objection : &member->absence) = error;
		json_unref(&member->answer);
	}
	curl_multi_remove_handle(crowd->multi, member->call.curl);
}

static void await_answers(struct crowd *crowd)
{
	for (int running = 1, left; running;) {
		curl_multi_perform(crowd->multi, &running);
		for (const CURLMsg *message; (message = curl_multi_info_read(crowd->multi, &left));)
			take_answer(crowd, message);
		if (running)
			curl_multi_poll(crowd->multi, NULL, 0, 1000, NULL);
	}
}

static void read_status(struct member *member, const char *holder)
{
	json_object *pauses = json_get(member->answer, "pauses"),
		    *paths = json_get(member->answer, "paths");

	for (size_t i = 0; i < json_length(pauses); i++)
		if (strcmp(json_get_string(json_at(pauses, i), "holder"), holder) != 0)
			error_format(&member->absence, "it is paused by '%s'",
				     json_get_string(json_at(pauses, i), "holder"));
	for (size_t i = 0; i < json_length(paths); i++) {
		auto_text struct text key = { 0 };

		text_addf(&key, "tx %s", json_get_string(json_at(paths, i), "name"));
		json_put_string(member->devices, key.data,
				json_get_string(json_get(json_at(paths, i), "tx"), "device"));
	}
	json_unref(&member->answer);
}

void crowd_call_roll(struct crowd *crowd, const char *holder)
{
	for_each_member(member, crowd)
		if (member_is_present(member))
			ask(crowd, member,
			    (struct call_form){ .method = "GET", .route = "/api/v1/status" },
			    ROLL_CALL_SECONDS);
	await_answers(crowd);
	for_each_member(member, crowd)
		read_status(member, holder);
}

/* Returns whether there is a sweep to wait for. */
static bool follow(struct crowd *crowd, struct member *member, uint64_t waited)
{
	bool overdue = interrupted() ||
		       clock_seconds(waited) >
			       clock_seconds(LONGEST_DELAY) +
				       json_get_double(member->answer, "estimated_seconds");
	auto_text struct text route = { 0 };

	if (!member->answer || is_over(member->answer))
		return false;
	text_add(&route, "/api/v1/sweeps/");
	text_add_url_escaped(&route, json_get_string(member->answer, "id"));
	text_add(&route, overdue ? "" : WAIT);
	ask(crowd, member,
	    (struct call_form){ .method = overdue ? "DELETE" : "GET", .route = route.data },
	    WAIT_SECONDS);
	return true;
}

void crowd_sweep(struct crowd *crowd)
{
	uint64_t began = clock_now();
	bool pending = true;

	for_each_member(member, crowd) {
		json_unref(&member->answer);
		member->objection.message[0] = '\0';
		if (member->request && member_is_present(member) && !interrupted())
			ask(crowd, member,
			    (struct call_form){ NULL, "POST", "/api/v1/sweeps" WAIT,
						member->request },
			    WAIT_SECONDS);
		json_unref(&member->request);
	}
	while (pending) {
		await_answers(crowd);
		pending = false;
		for_each_member(member, crowd)
			pending |= follow(crowd, member, clock_now() - began);
	}
}
