/* The routes of the fleet. */
#include "exporters/api.h"

#include "config/fleet.h"
#include "exporters/query.h"
#include "exporters/reply.h"

/* A round may have to wait for another, and for a long job of the background thread. */
#define ROUND_TIMEOUT (30 * SECOND)

/* Returns false if it has not replied. */
static bool reply_if_known(struct http_request *request, uint64_t *since)
{
	const char *map = http_parameter(request, "map");
	const struct findings *findings;
	bool with_map = false;
	struct error error;

	*since = NEVER;
	if (!read_time_parameter(request, "since", since))
		return true;
	if (map && units_parse_bool(map, &with_map, &error) < 0) {
		reply_failure(request, error_blame(&error, -EINVAL, "map"), &error);
		return true;
	}
	findings = gatherer_recent(&api_daemon(request)->gatherer, *since);
	if (findings)
		reply_json(request, MHD_HTTP_OK, findings_to_json(findings, *since, with_map));
	return findings;
}

static void on_round(struct http_request *request)
{
	uint64_t since;

	if (!reply_if_known(request, &since))
		reply_refusal(request, MHD_HTTP_SERVICE_UNAVAILABLE, NULL,
			      "the daemon is too busy to answer for the fleet, or is stopping");
}

void api_get_fleet(struct http_request *request)
{
	uint64_t since;

	if (reply_if_known(request, &since))
		return;
	if (http_can_suspend(request))
		http_suspend(request, ROUND_TIMEOUT, on_round,
			     (void *)gatherer_want(&api_daemon(request)->gatherer, since), NULL);
	else
		on_round(request);
}

void api_get_faults(struct http_request *request)
{
	const char *host = http_parameter(request, "host");
	struct daemon *daemon = api_daemon(request);
	auto_struct(own_faults) own = { 0 };

	gatherer_select(&daemon->gatherer, host ? host : daemon->config.fleet.self, &own);
	reply_json(request, MHD_HTTP_OK, to_json(own_faults, &own));
}

static int read_stored(struct query *query, struct store *store, struct error *error)
{
	return host_report_read_stored(store, query->filter.since, &query->incidents, error);
}

static void send_report(struct query *query)
{
	auto_struct(host_report) report = { 0 };
	bool failed = query->job.rc < 0;

	host_report_make(&api_daemon(query->request)->reporter, query->filter.since,
			 failed ? &(incident_list){ 0 } : &query->incidents,
			 failed ? query->job.error.message : NULL, &report);
	reply_json(query->request, MHD_HTTP_OK, to_json(host_report, &report));
}

void api_get_evidence(struct http_request *request)
{
	struct query *query = query_create(request);

	query->filter.since = NEVER;
	if (!read_time_parameter(request, "since", &query->filter.since))
		return;
	if (query->filter.since == NEVER)
		send_report(query);
	else
		query_start(query, read_stored, send_report);
}

/* With no hosts to name it among, this daemon is where it was just called. */
static void add_own_url(const struct http_request *request, struct text *url)
{
	const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
	union address called = http_called_address(request);
	const char *scheme = request->secure ? "https" : "http";

	if (!host) {
		fleet_format_url(url, scheme, address_format_unmapped(&called).text,
				 address_port(&called));
		return;
	}
	text_addf(url, "%s://%s", scheme, host);
	text_make_printable(url->data);
}

/* One group for each scheme, since Prometheus takes that from a label. */
static json_object *provide_targets(json_object *groups, const char *scheme)
{
	json_object *group;

	for (size_t i = 0; (group = json_at(groups, i)); i++)
		if (!strcmp(json_get_string(json_get(group, "labels"), "__scheme__"), scheme))
			return json_get(group, "targets");
	group = json_append(groups, json_new_object());
	json_put_string(json_put(group, "labels", json_new_object()), "__scheme__", scheme);
	return json_put(group, "targets", json_new_array());
}

void api_get_targets(struct http_request *request)
{
	const struct daemon *daemon = api_daemon(request);
	const struct fleet_config *fleet = &daemon->config.fleet;
	auto_names struct names hosts = { 0 };
	json_object *groups;

	/* Prometheus keeps its targets after a failure, and would drop them for a shorter list. */
	if (fleet_hosts_vary(fleet) && !fleet->hosts.count) {
		reply_refusal(request, MHD_HTTP_SERVICE_UNAVAILABLE, NULL,
			      "the hosts of [fleet] are not known yet");
		return;
	}
	groups = json_new_array();
	gatherer_list_hosts(&daemon->gatherer, &hosts);
	for (size_t i = fleet->hosts.count && !fleet_has_self(fleet); i < hosts.count; i++) {
		auto_text struct text url = { 0 };
		char *rest;
		const char *scheme;

		if (i || fleet->hosts.count)
			fleet_url_of(&daemon->config, hosts.name[i], &url);
		else
			add_own_url(request, &url);
		rest = url.data;
		scheme = strsep(&rest, ":");
		json_append(provide_targets(groups, scheme),
			    json_object_new_string(rest + strlen("//")));
	}
	reply_json(request, MHD_HTTP_OK, groups);
}
