#include "exporters/api.h"

#include <fnmatch.h>
#include <string.h>

#include "common/encoding.h"
#include "common/log.h"
#include "common/spelling.h"
#include "exporters/guard.h"
#include "exporters/metrics.h"
#include "exporters/openapi.h"
#include "exporters/reply.h"
#include "exporters/status.h"

#define OPENMETRICS_TYPE "application/openmetrics-text"

/* json-c takes 800 bytes for an empty object, so a small body could take a great deal of memory. */
#define MAX_CONTAINERS 50000

int api_check_json_size(const char *text, size_t length, struct error *error)
{
	size_t containers = 0;

	for (size_t i = 0; i < length; i++)
		containers += text[i] == '{' || text[i] == '[';
	if (containers > MAX_CONTAINERS)
		return error_set(error, E2BIG, "more than the limit of %d objects and lists",
				 MAX_CONTAINERS);
	return 0;
}

int api_read_body(const struct http_request *request, json_object **body, struct error *error)
{
	if (api_check_json_size(request->body.data, request->body.length, error) < 0)
		return -E2BIG;
	return encoding_parse_request(&request->body, body, error);
}

static void get_metrics(struct http_request *request)
{
	const char *accept = http_header(request, MHD_HTTP_HEADER_ACCEPT);
	bool open =
		http_preference(accept, OPENMETRICS_TYPE) > http_preference(accept, "text/plain");
	struct reply reply = { .status = MHD_HTTP_OK };
	struct text body = { 0 };

	reply.type = open ? OPENMETRICS_TYPE "; version=1.0.0; charset=utf-8"
			  : "text/plain; version=0.0.4; charset=utf-8";
	metrics_write(api_daemon(request), open, &body);
	reply_text(request, reply, &body);
}

static void reply_plain(struct http_request *request, unsigned int status, struct text *body)
{
	reply_text(request, (struct reply){ .status = status, .type = TEXT_TYPE }, body);
}

static void get_health(struct http_request *request)
{
	struct text body = { 0 };

	text_add(&body, "ok\n");
	reply_plain(request, MHD_HTTP_OK, &body);
}

static void get_readiness(struct http_request *request)
{
	const struct paths *paths = &api_daemon(request)->paths;
	struct text body = { 0 };

	for (size_t i = 0; i < paths->count; i++) {
		const struct path *path = paths->path[i];

		if (!path_is_up(path))
			text_addf(&body, "%s%s%s: %s%s%s\n", path->config.name,
				  *path->config.peer ? " to " : "", path->config.peer,
				  path_state_names[path->fsm.state],
				  *path->fsm.failure.error.message ? ": " : "",
				  path->fsm.failure.error.message);
	}
	if (body.length)
		reply_plain(request, MHD_HTTP_SERVICE_UNAVAILABLE, &body);
	else
		get_health(request);
}

static void get_status(struct http_request *request)
{
	reply_json(request, MHD_HTTP_OK, status_to_json(api_daemon(request)));
}

static http_handler get_openapi;

/* clang-format off */
static const struct route routes[] = {
	{ "GET", "/", web_get_page, NULL, NULL, "The dashboard" },
	{ "GET", "/web/*", web_get_file, NULL, NULL, "A file of the dashboard" },
	{ "GET", "/metrics", get_metrics, NULL, NULL, "Prometheus text or OpenMetrics" },
	{ "GET", "/healthz", get_health, NULL, NULL, "Whether the daemon lives" },
	{ "GET", "/readyz", get_readiness, NULL, NULL, "200 if every path is up, and else 503" },
	{ "GET", "/api/v1/status", get_status, "", "Status", "Paths, ports, CPUs and schedules" },
	{ "GET", "/api/v1/series", api_get_series, "path peer device netns cpu since until points ",
		"Series", "The measures of a path, port or pinned core over time" },
	{ "GET", INCIDENTS_ROUTE, api_list_incidents,
		"open since until path peer device kind limit before ", "Incidents",
		"What is wrong and what was, newest first" },
	{ "GET", INCIDENTS_ROUTE "/*", api_get_incident, "", "Incident",
		"One incident, with the series around its start" },
	{ "POST", INCIDENTS_ROUTE "/*/accept", api_accept_incident, "", "Incident",
		"End an incident, and make its level the usual one" },
	{ "GET", "/api/v1/routes", api_get_routes, "path peer ", "Routes",
		"Each flow of a path: its ports, hops, counts and round trip" },
	{ "GET", FLEET_ROUTE, api_get_fleet, "since map ", "FleetReport",
		"Every host, and the faults of the fabric" },
	{ "GET", "/api/v1/targets", api_get_targets, "", "Targets",
		"The hosts, for Prometheus's http_sd_configs" },
	{ "GET", EVIDENCE_ROUTE, api_get_evidence, "since ", "Object",
		"For peers: this host's flows, routes and faults" },
	{ "GET", FAULTS_ROUTE, api_get_faults, "host ", "Object",
		"For peers: the faults that hurt one host's paths" },
	{ "GET", "/api/v1/sweeps", api_list_sweeps, "limit before name ", "Sweeps",
		"List sweeps, newest first" },
	{ "POST", "/api/v1/sweeps", api_post_sweep, "wait format ", "Sweep", "Queue a sweep" },
	{ "GET", "/api/v1/sweeps/*", api_get_sweep, "wait format cells request ", "Sweep",
		"One sweep" },
	{ "DELETE", "/api/v1/sweeps/*", api_delete_sweep, "", "Sweep",
		"Cancel a sweep; finished trials are kept" },
	{ "GET", "/api/v1/comparisons/*", api_get_comparison, "baseline tolerance ", "SideBySide",
		"One sweep, judged with another as its only baseline" },
	{ "GET", "/api/v1/baselines", api_list_baselines, "limit before ", "Baselines",
		"List pinned sweeps" },
	{ "GET", "/api/v1/baselines/*", api_get_pin, "", "Pin",
		"Whether a sweep is pinned, and why it cannot be" },
	{ "PUT", "/api/v1/baselines/*", api_change_pin, "", "Sweep", "Pin a sweep as a baseline" },
	{ "DELETE", "/api/v1/baselines/*", api_change_pin, "", "Sweep", "Unpin a sweep" },
	{ "GET", "/api/v1/history", api_get_history, "path peer cell measure limit " ANY_SETTING " ",
		"History", "One cell over time, with its step changes" },
	{ "GET", "/api/v1/regressions", api_get_regressions, "", "Regressions",
		"The cells that are regressed now" },
	{ "GET", EVENTS_ROUTE, api_list_events, "since until limit before ", "Events",
		"Pauses, sweeps, reloads and restarts, newest first" },
	{ "POST", IMPORTS_ROUTE, api_post_import, "name label tolerance ", "Sweep",
		"Store another tool's output, or an exported sweep, as a sweep" },
	{ "POST", "/api/v1/pause", api_post_pause, "", "Pauses",
		"Stop schedules and warm traffic, until every holder has resumed or expired" },
	{ "POST", "/api/v1/resume", api_post_resume, "", "Pauses", "End one holder's pause" },
	{ "POST", ENDS_ROUTE "*", api_post_end, "", "Object",
		"For peers: renew the lease of a receiving end, and take its next step" },
	{ "DELETE", ENDS_ROUTE "*", api_delete_end, "", "Object", "For peers: give an end back" },
	{ "POST", LOCKS_ROUTE "*", api_post_lock, "", "Object",
		"For peers: take or renew the host's lock for a sweep" },
	{ "DELETE", LOCKS_ROUTE "*", api_delete_lock, "", "Object", "For peers: give the lock back" },
	{ "POST", TRIALS_ROUTE "*", api_post_trial, "", "Object",
		"For peers: have this host send one trial to the caller, and wait for its result" },
	{ "DELETE", TRIALS_ROUTE "*", api_delete_trial, "", "Object", "For peers: drop such a trial" },
	{ "GET", "/api/v1/openapi.json", get_openapi, "", "Object", "This API" },
};
/* clang-format on */

static void get_openapi(struct http_request *request)
{
	reply_json(request, MHD_HTTP_OK, openapi_describe(routes, ARRAY_SIZE(routes)));
}

struct parameter_check {
	const char *known;
	const char *unknown;
};

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
				       const char *value)
{
	struct parameter_check *check = context;
	const struct setting *setting =
		strstr(check->known, ANY_SETTING) ? setting_find(name) : NULL;
	size_t length = strlen(name);

	if (setting && !strcmp(setting->name, name))
		return MHD_YES;
	for (const char *word = check->known; *word; word = strchr(word, ' ') + 1)
		if (!strncmp(word, name, length) && word[length] == ' ')
			return MHD_YES;
	check->unknown = length ? name : NULL;
	return length ? MHD_NO : MHD_YES;
}

static int check_access(const struct http_request *request, bool for_peers, struct error *error)
{
	struct credentials credentials = {
		.client = http_client(request),
		.authorization = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION),
		.host = http_header(request, MHD_HTTP_HEADER_HOST),
		.origin = http_header(request, MHD_HTTP_HEADER_ORIGIN),
		.fetch_site = http_header(request, "Sec-Fetch-Site"),
	};

	return guard_check(&credentials, &api_daemon(request)->secrets, for_peers, error);
}

/* Only who may import can make the daemon hold that much. */
static size_t allow_body(struct http_request *request)
{
	struct error ignored;

	if (strcmp(request->path, IMPORTS_ROUTE) != 0 || strcmp(request->method, "POST") != 0)
		return MAX_REQUEST_SIZE;
	return check_access(request, false, &ignored) < 0 ? 0 : MAX_IMPORT_SIZE;
}

/* Returns false if it has refused the request. */
static bool admit(struct http_request *request, const struct route *route)
{
	bool for_peers = !strcmp(route->pattern, ENDS_ROUTE "*") ||
			 !strcmp(route->pattern, LOCKS_ROUTE "*") ||
			 !strcmp(route->pattern, TRIALS_ROUTE "*");
	struct error error;
	int rc = check_access(request, for_peers, &error);

	if (rc == -EACCES)
		reply_error(
			request,
			(struct reply){ MHD_HTTP_UNAUTHORIZED, NULL, "WWW-Authenticate", "Bearer" },
			&error);
	else if (rc < 0)
		reply_error(request, (struct reply){ .status = MHD_HTTP_FORBIDDEN }, &error);
	return !rc;
}

static void follow(struct http_request *request, const struct route *route)
{
	struct parameter_check check = { .known = route->parameters };

	if (strcmp(route->method, "GET") != 0 && !admit(request, route))
		return;
	if (check.known)
		MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND,
					  check_parameter, &check);
	if (check.unknown)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, check.unknown,
			      "unknown parameter; this route takes %.*s",
			      *check.known ? (int)strlen(check.known) - 1 : 4,
			      *check.known ? check.known : "none");
	else
		route->handler(request);
}

static void refuse_route(struct http_request *request, const char *allowed)
{
	struct spelling spelling = { .word = request->path };
	struct error error;

	if (*allowed) {
		error_format(&error, "this route takes %s, not %.16s", allowed, request->method);
		reply_error(request,
			    (struct reply){ MHD_HTTP_METHOD_NOT_ALLOWED, NULL, "Allow", allowed },
			    &error);
		return;
	}
	for (size_t i = 1; i < ARRAY_SIZE(routes); i++)
		spelling_offer(&spelling, routes[i].pattern);
	spelling_refuse(&spelling, "there is no such route", &error);
	reply_error(request, (struct reply){ .status = MHD_HTTP_NOT_FOUND }, &error);
}

static void route_request(struct http_request *request)
{
	const char *method = strcmp(request->method, "HEAD") != 0 ? request->method : "GET";
	auto_text struct text allowed = { 0 };

	if (http_has_tls(request->server) && !request->secure &&
	    !address_is_loopback(http_client(request))) {
		reply_refusal(request, MHD_HTTP_FORBIDDEN, NULL,
			      "this daemon serves other hosts only over HTTPS");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (fnmatch(routes[i].pattern, request->path, FNM_PATHNAME) != 0)
			continue;
		if (!strcmp(routes[i].method, method)) {
			follow(request, &routes[i]);
			return;
		}
		text_addf(&allowed, "%s%s", allowed.length ? ", " : "", routes[i].method);
	}
	refuse_route(request, text_string(&allowed));
}

static void announce(void *server, const void *subject)
{
	http_announce(server, subject);
}

static int present_certificate(const struct api *api, struct error *error)
{
	const struct secrets *secrets = &api->daemon->secrets;

	return http_set_certificate(api->server, &secrets->certificate, &secrets->key, error);
}

static void on_reloaded(void *context)
{
	struct api *api = context;

	if (present_certificate(api, &api->daemon->reload_error) < 0)
		log_daemon(LOG_ERR, "%s", api->daemon->reload_error.message);
}

struct api *api_start(struct daemon *daemon, const struct listeners *listeners, struct error *error)
{
	struct api *api = must_calloc(1, sizeof(*api));

	api->daemon = daemon;
	api->server = http_start(listeners, route_request, allow_body, api, error);
	if (!api->server) {
		free(api);
		return NULL;
	}
	daemon->queue.ended = announce;
	daemon->peer_server.answered = announce;
	daemon->trial_server.answered = announce;
	daemon->trial_server.context = api->server;
	daemon->importer.ended = announce;
	daemon->gatherer.ended = announce;
	daemon->gatherer.context = api->server;
	daemon->importer.context = daemon->queue.context = daemon->peer_server.context =
		api->server;
	daemon->reloaded = on_reloaded;
	daemon->context = api;
	if (!present_certificate(api, error))
		return api;
	api_stop(api);
	return NULL;
}

void api_stop(struct api *api)
{
	http_stop(api->server);
	api->daemon->queue.ended = NULL;
	api->daemon->peer_server.answered = NULL;
	api->daemon->trial_server.answered = NULL;
	api->daemon->importer.ended = NULL;
	api->daemon->gatherer.ended = NULL;
	api->daemon->reloaded = NULL;
	free(api);
}
