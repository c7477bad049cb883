#include "daemon/fleet/findings.h"

#include "common/clock.h"
#include "daemon/fleet/fault_history.h"

SHAPE(own_faults, FIELD(own_faults, pending), FIELD(own_faults, heard),
      FIELD_LIST(own_faults, faults, fault, ALWAYS));

/* The reports, taken apart. */
struct pool {
	fleet_evidence evidence;
	fault_list remembered, unmeasured;
};

/* A host has the name by which it was asked, whatever it calls itself. */
static void take_faults(fault_list *pool, fault_list *faults, const char *host)
{
	list_for_each(fault, faults) {
		list_for_each(path, &fault->paths)
			string_set(&path->host, host);
		if (fault->began && fault->summary)
			struct_copy(fault, list_append(pool), fault);
	}
}

static void take_report(struct pool *pool, struct fleet_host *host, struct host_report *report)
{
	host->up = host->reason == HOST_ANSWERED || host->reason == HOST_OLDER;
	host->version = string_copy(report->version);
	host->config = string_copy(report->config);
	host->reload_error = string_copy(report->reload_error);
	host->hosts_error = string_copy(report->hosts_error);
	host->store_error = string_copy(report->store_error);
	host->open_incidents = report->open_incidents;
	take_faults(&pool->remembered, &report->faults, host->host);
	take_faults(&pool->unmeasured, &report->unmeasured, host->host);
	/* One late answer shows little. A daemon that stays frozen is accused by its peers. */
	if (host->reason == HOST_UNASKED || host->reason == HOST_FROZEN)
		return;
	string_set(&report->evidence.host, host->host);
	/* One that refuses is not gone. */
	report->evidence.up = host->up || host->reason == HOST_REFUSING;
	report->evidence.unreachable = host->reason == HOST_UNREACHABLE;
	*list_append(&pool->evidence) = report->evidence;
	report->evidence = (struct host_evidence){ 0 };
}

static void take_answer(struct pool *pool, struct fleet_host *host, struct host_answer *answer)
{
	auto_struct(host_report) report = { 0 };
	auto_json json_object *body = NULL;
	struct error ignored;

	host->host = must_strdup(answer->host);
	host->reason = answer->reason;
	host->error = string_copy(answer->error);
	json_parse(text_string(&answer->body), answer->body.length, &body, &ignored);
	text_free(&answer->body);
	if (host->reason == HOST_OLDER) {
		report.version = string_copy(json_get_string(body, "version"));
		report.reload_error = string_copy(json_get_string(body, "reload_error"));
	} else if (json_get(body, "config")) {
		from_json(host_report, body, &report);
	} else if (host->reason == HOST_ANSWERED) {
		host->reason = HOST_REFUSING;
		string_set(&host->error, "what answers at its port is no Warmwire daemon");
	}
	take_report(pool, host, &report);
}

/* Of equal groups the first host's counts, so that every daemon marks the same hosts. */
static void mark_other_configs(struct fleet_report *report)
{
	auto_json json_object *counts = json_new_object();
	const char *usual = "";

	list_for_each(host, &report->hosts)
		if (host->config)
			json_put_u64(counts, host->config, json_get_u64(counts, host->config) + 1);
	list_for_each(host, &report->hosts)
		if (host->config &&
		    json_get_u64(counts, host->config) > json_get_u64(counts, usual))
			usual = host->config;
	list_for_each(host, &report->hosts)
		host->config_differs = host->config && strcmp(host->config, usual) != 0;
}

/*
 * An open one is known to have lasted only until it was found, unless its hosts are now unheard.
 * A dead host that no peer has missed yet has no start but its first sighting, which holds for as
 * long as somebody keeps looking.
 */
static void take_earlier(struct pool *pool, struct findings_input *input,
			 const struct fleet_report *report)
{
	auto_names struct names unheard = { 0 };

	list_for_each(host, &report->hosts)
		if (!host->up)
			names_add(&unheard, host->host);
	list_for_each(fault, &input->earlier) {
		if (fault_lacks_witnesses(fault, &unheard, input->time))
			struct_copy(fault, list_append(&pool->unmeasured), fault);
		else if (!fault->ended)
			fault->ended = input->earlier_time + (fault_is_absence(fault) ? MINUTE : 0);
	}
}

static void write_json(struct findings *findings)
{
	auto_json json_object *whole = to_json(fleet_report, &findings->report);
	json_object *faults = json_get(whole, "faults"), *map = json_get(whole, "map");

	findings->hosts_json = must_strdup(json_text(json_get(whole, "hosts")));
	findings->map_json = must_strdup(map ? json_text(map) : "{}");
	for (size_t i = 0; i < json_length(faults); i++)
		names_add(&findings->faults_json, json_text(json_at(faults, i)));
}

void findings_make(struct findings_input *input, struct findings *findings)
{
	struct fleet_report *report = &findings->report;
	auto_struct(fabric_map) map = { 0 };
	struct pool pool = { 0 };

	report->time = input->time;
	report->self = string_copy(input->own.evidence.host);
	for (size_t i = 0; i <= input->fan_out->answers.count; i++) {
		if (i == input->own_place) {
			struct fleet_host *own = list_append(&report->hosts);

			own->host = must_strdup(or_empty(report->self));
			take_report(&pool, own, &input->own);
		}
		if (i < input->fan_out->answers.count)
			take_answer(&pool, list_append(&report->hosts),
				    &input->fan_out->answers.item[i]);
	}
	mark_other_configs(report);
	localise(&pool.evidence, input->time, &report->faults, &map);
	take_earlier(&pool, input, report);
	faults_continue(&report->faults, &input->earlier);
	faults_recall(&report->faults, &pool.remembered, &pool.unmeasured);
	report->map = &map;
	write_json(findings);
	report->map = NULL;
	list_release(&pool.evidence, host_evidence_free);
	list_release(&pool.remembered, fault_free);
	list_release(&pool.unmeasured, fault_free);
}

void findings_free(struct findings *findings)
{
	fleet_report_free(&findings->report);
	free(findings->hosts_json);
	free(findings->map_json);
	names_free(&findings->faults_json);
}

/* It prints as @json, which it does not own. */
static json_object *verbatim(char *json)
{
	json_object *object = json_new_object();

	json_object_set_serializer(object, json_object_userdata_to_json_string, json, NULL);
	return object;
}

json_object *findings_to_json(const struct findings *findings, uint64_t since, bool with_map)
{
	const struct fleet_report *report = &findings->report;
	struct fleet_report head = { .time = report->time, .self = report->self };
	json_object *body = to_json(fleet_report, &head);

	json_put(body, "hosts", verbatim(findings->hosts_json));
	for (size_t i = 0; i < report->faults.count; i++)
		if (!report->faults.item[i].ended || report->faults.item[i].ended >= since)
			json_append(json_get(body, "faults"),
				    verbatim(findings->faults_json.name[i]));
	if (with_map)
		json_put(body, "map", verbatim(findings->map_json));
	return body;
}

static void select_fault(const struct fault *fault, const char *host, fault_list *selected)
{
	struct fault part = *fault;

	part.paths = (typeof(part.paths)){ 0 };
	list_for_each(path, &fault->paths)
		if (!strcasecmp(or_empty(path->host), host))
			*list_append(&part.paths) = *path;
	if (part.paths.count)
		struct_copy(fault, list_append(selected), &part);
	free(part.paths.item);
}

void findings_select(const struct findings *findings, const char *host, struct own_faults *own)
{
	const struct fleet_report *report = &findings->report;

	list_for_each(asked, &report->hosts)
		own->heard |= asked->reason == HOST_ANSWERED && !strcasecmp(asked->host, host);
	list_for_each(fault, &report->faults)
		if (!fault->ended || fault->ended + EVIDENCE_SECONDS * SECOND >= report->time)
			select_fault(fault, host, &own->faults);
}
