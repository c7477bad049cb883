#include "daemon/fleet/host_report.h"

#include "daemon/fleet/fault_history.h"
#include "daemon/store/incident_rows.h"
#include "daemon/watch/flow_watch.h"

#define MOST_STORED 1000

/* For a path's flows to show a fault again, after a rest or a restart. */
#define WARM_UP (30 * SECOND)

/* A fault that has ended may be in the counts for half of this, and must keep its name. */
#define LATELY (2 * SECOND * EVIDENCE_SECONDS)

SHAPE(host_report, FIELD_STRUCT(host_report, evidence, host_evidence, MERGED),
      FIELD(host_report, version), FIELD(host_report, config), FIELD(host_report, reload_error),
      FIELD(host_report, hosts_error), FIELD(host_report, store_error),
      FIELD(host_report, open_incidents), FIELD_LIST(host_report, faults, fault),
      FIELD_LIST(host_report, unmeasured, fault));

int host_report_read_stored(struct store *store, uint64_t since, incident_list *stored,
			    struct error *error)
{
	struct incident_filter filter = { .since = since, .until = NEVER, .with_fault = true };

	return incident_rows_select(store, &filter, MOST_STORED, stored, error);
}

struct path *reporter_find_path(const struct reporter *reporter, const char *name, const char *peer)
{
	for (size_t i = 0; i < reporter->paths->count; i++) {
		struct path *path = reporter->paths->path[i];

		if (!strcmp(path->config.name, or_empty(name)) &&
		    !strcmp(path->config.peer, or_empty(peer)))
			return path;
	}
	return NULL;
}

static bool is_unmeasured(const struct reporter *reporter, const struct subject *subject)
{
	const struct path *path = reporter_find_path(reporter, subject->path, subject->peer);

	return path && !path->fsm.failure.kind &&
	       (path->fsm.state != PATH_WARM || clock_now() < path->fsm.since + WARM_UP);
}

static void add_fault(const struct reporter *reporter, const struct incident *incident,
		      const struct fault *kept, uint64_t since, struct host_report *report)
{
	auto_struct(fault) fault = { 0 };

	struct_copy(fault, &fault, kept);
	list_release(&fault.paths, hurt_path_free);
	*list_append(&fault.paths) = (struct hurt_path){ string_copy(reporter->config->fleet.self),
							 string_copy(incident->subject.path),
							 string_copy(incident->subject.peer) };
	if (!fault.ended && !incident_is_open(incident))
		fault.ended = fault.last_seen = MAX(incident->ended, fault.began);
	if (!fault.ended && is_unmeasured(reporter, &incident->subject))
		struct_copy(fault, list_append(&report->unmeasured), &fault);
	if (!fault.ended || fault.ended >= since)
		struct_copy(fault, list_append(&report->faults), &fault);
}

void host_report_make(const struct reporter *reporter, uint64_t since, const incident_list *stored,
		      const char *store_error, struct host_report *report)
{
	const struct live_incident *live;

	if (!store_error && stored->count == MOST_STORED)
		store_error = "only the faults of its latest 1,000 incidents were read";
	since = MIN(since, clock_read(CLOCK_REALTIME) - LATELY);
	*report = (struct host_report){
		.version = string_copy(VERSION),
		.config = string_copy(reporter->hash.text),
		.reload_error = string_copy(reporter->reload_error->message),
		.hosts_error = string_copy(reporter->hosts_error->message),
		.store_error = string_copy(store_error),
		.open_incidents = OPTIONAL(0),
	};
	flow_watch_evidence(reporter->paths, &report->evidence);
	string_set(&report->evidence.host, reporter->config->fleet.self);
	report->evidence.up = true;
	TAILQ_FOREACH(live, &reporter->incidents->all, link) {
		report->open_incidents.value += incident_is_open(&live->incident);
		list_for_each(fault, &live->incident.faults)
			add_fault(reporter, &live->incident, fault, since, report);
	}
	list_for_each(incident, stored)
		if (!incidents_find_id(reporter->incidents, incident->id))
			list_for_each(fault, &incident->faults)
				add_fault(reporter, incident, fault, since, report);
	faults_merge(&report->faults);
	faults_merge(&report->unmeasured);
}
