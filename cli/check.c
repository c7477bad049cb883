/*
 * warmwire check. A health check may drain the host for what is critical, so that is only what
 * speaks against this host: in a ring, a path also fails when the fault is the peer's.
 */
#include <string.h>

#include "cli/command.h"
#include "common/clock.h"
#include "report/cell_text.h"

#define TIMEOUT (5 * SECOND)

/* As Nagios numbers them. */
enum level { LEVEL_OK, LEVEL_WARNING, LEVEL_CRITICAL, LEVEL_UNKNOWN };

static const char *const level_names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

struct report {
	enum level level;
	json_object *findings[LEVEL_UNKNOWN + 1];
};

static void find(struct report *report, enum level level, const char *subject, const char *what)
{
	struct error line;

	error_format(&line, "%s%s%s", subject, *subject ? ": " : "", what);
	report->level = MAX(report->level, level);
	if (!report->findings[level])
		report->findings[level] = json_new_array();
	for (size_t i = 0; i < json_length(report->findings[level]); i++)
		if (!strcmp(json_scalar(json_at(report->findings[level], i)), line.message))
			return;
	json_append(report->findings[level], json_object_new_string(line.message));
}

static bool is(json_object *object, const char *key, const char *value)
{
	return !strcmp(json_get_string(object, key), value);
}

static bool is_broken(json_object *path)
{
	return (is(path, "state", "failed") || is(path, "state", "stalled")) &&
	       (!json_get(path, "peer_up") || json_get_bool(path, "peer_up"));
}

/* A run that stalls is soon replaced, and the next counts from zero. */
static bool receives(json_object *lent, const char *name)
{
	for (size_t i = 0; i < json_length(lent); i++)
		if (is(json_at(lent, i), "path", name) && is(json_at(lent, i), "use", "warm") &&
		    json_get_u64(json_at(lent, i), "received_bytes"))
			return true;
	return false;
}

/* A path with no peer, or one that fails to each of several while none gets through to here. */
static bool is_our_fault(json_object *status, json_object *path)
{
	json_object *paths = json_get(status, "paths");
	size_t broken = 0, all = 0;

	if (!json_get(path, "peer"))
		return true;
	for (size_t i = 0; i < json_length(paths); i++) {
		json_object *other = json_at(paths, i);
		bool sibling = is(other, "name", json_get_string(path, "name"));

		all += sibling;
		/* Trouble at the peer's end says nothing of this host, nor does one whose end is
		 * not told. */
		broken += sibling && is_broken(other) && json_get(other, "failure") &&
			  !is(json_get(other, "failure"), "end", "rx");
	}
	return all > 1 && broken == all &&
	       !receives(json_get(status, "lent"), json_get_string(path, "name"));
}

static bool port_is_down(json_object *ports, json_object *end)
{
	for (size_t i = 0; i < json_length(ports); i++)
		if (is(json_at(ports, i), "device", json_get_string(end, "device")) &&
		    is(json_at(ports, i), "netns", json_get_string(end, "netns")))
			return !json_get_bool(json_at(ports, i), "up");
	return false;
}

static void check_paths(struct report *report, json_object *status)
{
	json_object *paths = json_get(status, "paths");

	for (size_t i = 0; i < json_length(paths); i++) {
		json_object *path = json_at(paths, i), *tx = json_get(path, "tx");
		struct route_name name = route_name(json_get_string(path, "name"), path);

		if (json_get(path, "error") && port_is_down(json_get(status, "ports"), tx))
			find(report, LEVEL_CRITICAL, json_get_string(tx, "device"),
			     "the link is down");
		if (json_get(path, "error"))
			find(report, is_our_fault(status, path) ? LEVEL_CRITICAL : LEVEL_WARNING,
			     name.text, json_get_string(path, "error"));
		else if (is(path, "wire", "not_crossed"))
			find(report, LEVEL_WARNING, name.text,
			     json_get_string(path, "wire_reason"));
	}
}

/* Jobs need neither a certificate nor a name of Warmwire's, so these drain no host. */
static void check_fleet(struct report *report, json_object *fleet)
{
	if (json_get(fleet, "certificate_error"))
		find(report, LEVEL_WARNING, "", json_get_string(fleet, "certificate_error"));
	if (json_get(fleet, "name_conflict"))
		find(report, LEVEL_WARNING, "", json_get_string(fleet, "name_conflict"));
}

static bool has_lasted(json_object *regression)
{
	return !is(regression, "sweep", json_get_string(regression, "first_sweep"));
}

static bool shows_at_another_peer(json_object *regressions, json_object *regression)
{
	for (size_t i = 0; i < json_length(regressions); i++) {
		json_object *other = json_at(regressions, i);

		if (has_lasted(other) && is(other, "path", json_get_string(regression, "path")) &&
		    !is(other, "peer", json_get_string(regression, "peer")))
			return true;
	}
	return false;
}

/* One sweep is one piece of evidence, however often it is read. */
static void check_regressions(struct report *report, json_object *regressions)
{
	for (size_t i = 0; i < json_length(regressions); i++) {
		json_object *regression = json_at(regressions, i);
		bool ours = !json_get(regression, "peer") ||
			    shows_at_another_peer(regressions, regression);
		auto_text struct text cell = { 0 };

		/* It may have run on any hosts. */
		if (json_get_bool(regression, "imported"))
			continue;
		text_addf(&cell, "%s %s has regressed", json_get_string(regression, "path"),
			  json_get_string(regression, "cell"));
		find(report, ours && has_lasted(regression) ? LEVEL_CRITICAL : LEVEL_WARNING,
		     cell.data, json_get_string(json_get(regression, "comparison"), "summary"));
	}
}

/* A store in trouble says nothing against the host, but a regression could go unnoticed. */
static void check_store(struct report *report, json_object *store)
{
	if (json_get(store, "error"))
		find(report, LEVEL_WARNING, "", json_get_string(store, "error"));
	if (json_get(store, "damage"))
		find(report, LEVEL_WARNING, "", json_get_string(store, "damage"));
}

static void examine(struct report *report, struct client *client)
{
	auto_json json_object *status = NULL, *answer = NULL;
	auto_text struct text summary = { 0 };
	struct error error;

	client->timeout = TIMEOUT;
	if (client_call(client, "GET", "/api/v1/status", NULL, &status, &error) < 0) {
		find(report, LEVEL_UNKNOWN, "", error.message);
		return;
	}
	check_paths(report, status);
	check_fleet(report, json_get(status, "fleet"));
	check_store(report, json_get(status, "store"));
	if (client_call(client, "GET", "/api/v1/regressions", NULL, &answer, &error) < 0)
		find(report, LEVEL_WARNING, "regressions are unknown", error.message);
	check_regressions(report, json_get(answer, "regressions"));
	if (json_get(status, "reload_error"))
		find(report, LEVEL_WARNING, "the last reload was refused",
		     json_get_string(status, "reload_error"));
	text_addf(&summary, "none of %zu paths is in trouble%s",
		  json_length(json_get(status, "paths")),
		  json_length(json_get(status, "pauses")) ? "; the host is paused" : "");
	if (!report->level)
		find(report, LEVEL_OK, "", summary.data);
}

static int run(struct invocation *invocation)
{
	auto_json json_object *result = json_new_object();
	json_object *findings = json_new_array();
	struct report report = { 0 };

	examine(&report, &invocation->client);
	json_put_string(result, "status", level_names[report.level]);
	json_put(result, "findings", findings);
	for (size_t level = ARRAY_SIZE(level_names); level--;) {
		for (size_t i = 0; i < json_length(report.findings[level]); i++) {
			json_object *finding = json_append(findings, json_new_object());

			json_put_string(finding, "status", level_names[level]);
			json_put_string(finding, "message",
					json_scalar(json_at(report.findings[level], i)));
			if (!invocation->json)
				print_line("WARMWIRE %s: %s", level_names[level],
					   json_get_string(finding, "message"));
		}
		json_unref(&report.findings[level]);
	}
	if (invocation->json)
		print_json(result);
	return (int)report.level;
}

const struct command check_command = {
	.name = "check",
	.summary = "Exit with 0, 1, 2 or 3: well, a warning, this host at fault, or unknown",
	.examples = "warmwire check\n",
	.misuse = LEVEL_UNKNOWN,
	.options = no_options,
	.run = run,
};
