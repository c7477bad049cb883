/*
 * A health check may drain the host for what is critical, so that is only what speaks against this
 * host: in a ring, a path also fails when the fault is the peer's.
 */
#include "cli/health.h"

#include "cli/incident_text.h"
#include "common/clock.h"

/* What a port's fault must come to before it counts against the host. */
#define HARMFUL_AFTER_SECONDS 120
#define HARMFUL_WITHIN (2 * MINUTE)
#define HARMFUL_FLAPS 3
#define HARMFUL_ERRORS_PER_SECOND 1

/* How long the fleet may take to say where the traffic of a stalled path is lost. */
#define LOCALISED_WITHIN (30 * SECOND)

void health_add(struct health *health, enum health_level level, const char *subject,
		const char *what)
{
	struct health_finding *place;
	struct error line;

	if (!what)
		return;
	error_format(&line, "%s%s%s", or_empty(subject), subject ? ": " : "", what);
	list_for_each(known, &health->findings)
		if (known->level == level && !strcmp(known->message, line.message))
			return;
	place = list_append(&health->findings);
	for (; place > health->findings.item && place[-1].level < level; place--)
		*place = place[-1];
	place->level = level;
	text_copy(place->message, sizeof(place->message), line.message);
	health->level = MAX(health->level, level);
}

/* A peer that is down, or whose end has failed, says nothing of this host. */
static bool may_be_our_fault(const struct path_status *path)
{
	return path->failure.kind != FAILURE_NONE && path->failure.end != ROLE_RX &&
	       path->peer_up != TRISTATE_NO;
}

/* A run that stalls is soon replaced, and the next counts from zero. */
static bool receives(const struct daemon_status *status, const char *name)
{
	list_for_each(end, &status->served)
		if (string_equal(end->path, name) && end->use == SERVED_WARM && end->received_bytes)
			return true;
	return false;
}

static bool is_in_the_fabric(const struct fault_place *place)
{
	return place->kind != FAULT_CABLE && place->kind != FAULT_HOST;
}

/* Also where the evidence cannot tell this host's cable from the switch that it leads to. */
static bool may_be_the_fabric(const struct incident *incident)
{
	list_for_each(fault, &incident->faults) {
		bool fabric = is_in_the_fabric(&fault->place);

		list_for_each(alternative, &fault->alternatives)
			fabric |= is_in_the_fabric(alternative);
		if (fabric && !fault->ended)
			return true;
	}
	return false;
}

static bool is_cut_by_the_fabric(const struct daemon_status *status, const char *name)
{
	list_for_each(incident, &status->incidents)
		if (incident->kind == INCIDENT_DOWN && string_equal(incident->subject.path, name) &&
		    may_be_the_fabric(incident))
			return true;
	return false;
}

/* A path with no peer, or one that fails to each of several while none gets through to here. */
static bool is_our_fault(const struct daemon_status *status, const struct path_status *path)
{
	size_t peers = 0;

	if (!path->peer)
		return true;
	list_for_each(other, &status->paths) {
		if (!string_equal(other->name, path->name))
			continue;
		if (!may_be_our_fault(other))
			return false;
		peers++;
	}
	return peers > 1 && !receives(status, path->name) &&
	       !is_cut_by_the_fabric(status, path->name);
}

static bool port_is_down(const struct daemon_status *status, const struct end_status *end)
{
	list_for_each(port, &status->ports)
		if (string_equal(port->port.device, end->device) &&
		    string_equal(port->netns, end->netns))
			return !port->port.up;
	return false;
}

static bool is_outage_of(const struct incident *incident, const struct path_status *path)
{
	return incident->kind == INCIDENT_DOWN && path->error &&
	       string_equal(incident->subject.path, path->name) &&
	       string_equal(incident->subject.peer, path->peer);
}

/* A daemon of the first release has no incidents, and a path whose peer restarts has none yet. */
static bool has_incident(const struct daemon_status *status, const struct path_status *path)
{
	list_for_each(incident, &status->incidents)
		if (is_outage_of(incident, path))
			return true;
	return false;
}

static void judge_path(struct health *health, const struct daemon_status *status,
		       const struct path_status *path)
{
	if (path->error && port_is_down(status, &path->tx))
		health_add(health, HEALTH_CRITICAL, path->tx.device, "the link is down");
	if (path->error && !has_incident(status, path))
		health_add(health, is_our_fault(status, path) ? HEALTH_CRITICAL : HEALTH_WARNING,
			   path_title(path).text, path->error);
	else if (!path->error && path->wire == WIRE_NOT_CROSSED)
		health_add(health, HEALTH_WARNING, path_title(path).text,
			   or_empty(path->wire_reason));
}

/*
 * A fault that has lasted, and goes on. A burst is over when the job comes, and a link of less than
 * its speed, a thin margin or pause frames still carry it.
 */
static bool harms_the_port(const struct incident *incident, uint64_t now)
{
	if (incident->blame != BLAME_LINK || !(incident->seconds >= HARMFUL_AFTER_SECONDS) ||
	    incident->last_seen + HARMFUL_WITHIN < now)
		return false;
	if (incident->kind == INCIDENT_LINK_FLAP)
		return incident->value >= HARMFUL_FLAPS;
	return incident->kind == INCIDENT_LINK_ERRORS &&
	       incident->value >= HARMFUL_ERRORS_PER_SECOND * incident->seconds;
}

static bool awaits_its_fault(const struct path_status *path, const struct incident *outage,
			     uint64_t now)
{
	return path->peer && path->failure.kind == FAILURE_STALL && !outage->faults.count &&
	       now < outage->detected + LOCALISED_WITHIN;
}

/* Other trouble that is blamed on the host, such as a slow receiver, is what a job's load makes. */
static bool is_critical(const struct daemon_status *status, const struct incident *incident,
			uint64_t now)
{
	list_for_each(path, &status->paths)
		if (is_outage_of(incident, path))
			return is_our_fault(status, path) && !awaits_its_fault(path, incident, now);
	if (incident->kind == INCIDENT_REGRESSED)
		return incident->blame == BLAME_HOST;
	return harms_the_port(incident, now);
}

static void judge_incident(struct health *health, const struct daemon_status *status,
			   const struct incident *incident)
{
	auto_text struct text what = { 0 };

	if (incident->imported)
		return;
	incident_describe(incident, health->now, &what);
	health_add(health,
		   is_critical(status, incident, health->now) ? HEALTH_CRITICAL : HEALTH_WARNING,
		   subject_title(&incident->subject).text, what.data);
}

/* One sweep is one piece of evidence, however often it is read. */
static bool has_lasted(const struct open_regression *regression)
{
	return !string_equal(regression->sweep, regression->first_sweep);
}

static bool shows_at_another_peer(const struct open_regressions *regressions,
				  const struct open_regression *regression)
{
	list_for_each(other, &regressions->all)
		if (has_lasted(other) && string_equal(other->path, regression->path) &&
		    !string_equal(other->peer, regression->peer))
			return true;
	return false;
}

static void judge_regressions(struct health *health, const struct open_regressions *regressions)
{
	health_add(health, HEALTH_WARNING, "regressions are unknown", regressions->error);
	list_for_each(regression, &regressions->all) {
		bool ours = !regression->peer || shows_at_another_peer(regressions, regression);
		auto_text struct text cell = { 0 };

		/* It may have run on any hosts. */
		if (regression->imported)
			continue;
		text_addf(&cell, "%s %s has regressed", or_empty(regression->path),
			  or_empty(regression->cell));
		health_add(health,
			   ours && has_lasted(regression) ? HEALTH_CRITICAL : HEALTH_WARNING,
			   cell.data, or_empty(regression->comparison.summary));
	}
}

void health_judge(struct health *health, const struct daemon_status *status,
		  const struct open_regressions *regressions)
{
	auto_text struct text summary = { 0 };

	list_for_each(path, &status->paths)
		judge_path(health, status, path);
	list_for_each(incident, &status->incidents)
		judge_incident(health, status, incident);
	/* Jobs need neither Warmwire's certificate, its name nor its store, so these drain no host.
	 */
	health_add(health, HEALTH_WARNING, NULL, status->fleet.certificate_error);
	health_add(health, HEALTH_WARNING, NULL, status->fleet.name_conflict);
	health_add(health, HEALTH_WARNING, NULL, status->fleet.hosts_error);
	health_add(health, HEALTH_WARNING, NULL, status->store.error);
	health_add(health, HEALTH_WARNING, NULL, status->store.damage);
	judge_regressions(health, regressions);
	health_add(health, HEALTH_WARNING, "the last reload was refused", status->reload_error);
	if (health->level != HEALTH_OK)
		return;
	text_addf(&summary, "none of %zu paths is in trouble%s", status->paths.count,
		  status->pauses.count ? "; the host is paused" : "");
	health_add(health, HEALTH_OK, NULL, summary.data);
}
