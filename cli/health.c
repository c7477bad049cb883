/*
 * A health check may drain the host for what is critical, so that is only what speaks against this
 * host: in a ring, a path also fails when the fault is the peer's.
 */
#include "cli/health.h"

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

static bool same(const char *a, const char *b)
{
	return !strcmp(or_empty(a), or_empty(b));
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
		if (same(end->path, name) && end->use == SERVED_WARM && end->received_bytes)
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
		if (!same(other->name, path->name))
			continue;
		if (!may_be_our_fault(other))
			return false;
		peers++;
	}
	return peers > 1 && !receives(status, path->name);
}

static bool port_is_down(const struct daemon_status *status, const struct end_status *end)
{
	list_for_each(port, &status->ports)
		if (same(port->port.device, end->device) && same(port->netns, end->netns))
			return !port->port.up;
	return false;
}

static void judge_path(struct health *health, const struct daemon_status *status,
		       const struct path_status *path)
{
	if (path->error && port_is_down(status, &path->tx))
		health_add(health, HEALTH_CRITICAL, path->tx.device, "the link is down");
	if (path->error)
		health_add(health, is_our_fault(status, path) ? HEALTH_CRITICAL : HEALTH_WARNING,
			   path_title(path).text, path->error);
	else if (path->wire == WIRE_NOT_CROSSED)
		health_add(health, HEALTH_WARNING, path_title(path).text,
			   or_empty(path->wire_reason));
}

/* One sweep is one piece of evidence, however often it is read. */
static bool has_lasted(const struct open_regression *regression)
{
	return !same(regression->sweep, regression->first_sweep);
}

static bool shows_at_another_peer(const struct open_regressions *regressions,
				  const struct open_regression *regression)
{
	list_for_each(other, &regressions->all)
		if (has_lasted(other) && same(other->path, regression->path) &&
		    !same(other->peer, regression->peer))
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
	/* Jobs need neither Warmwire's certificate, its name nor its store, so these drain no host.
	 */
	health_add(health, HEALTH_WARNING, NULL, status->fleet.certificate_error);
	health_add(health, HEALTH_WARNING, NULL, status->fleet.name_conflict);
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
