/* The metrics of incidents. An incident's subject is fixed as it opens, and so are its labels. */
#include "exporters/metrics.h"

#include <math.h>

static void expose_incident(struct exposition *out, const struct incident *incident)
{
	const struct subject *subject = &incident->subject;
	size_t mark = exposition_label(out, "kind", incident_kind_names[incident->kind]);

	exposition_label(out, "path", or_empty(subject->path));
	exposition_label(out, "peer", or_empty(subject->peer));
	exposition_label(out, "device", or_empty(subject->device));
	if (subject->netns)
		exposition_label(out, "netns", subject->netns);
	if (incident_is_open(incident))
		expose_count(out, METRIC_INCIDENT_OPEN, 1);
	expose_count_with(out, METRIC_INCIDENT_BLAME, "blame", blame_names[incident->blame], 1);
	expose_real(out, METRIC_INCIDENT_VALUE,
		    isnan(incident->lately) ? incident->value : incident->lately);
	expose_real(out, METRIC_INCIDENT_USUAL, incident->usual);
	expose_real(out, METRIC_INCIDENT_DURATION, incident->seconds);
	expose_time(out, METRIC_INCIDENT_BEGAN, incident->began);
	expose_time(out, METRIC_INCIDENT_LAST_SEEN, incident->last_seen);
	exposition_unlabel(out, mark);
}

void expose_incidents(struct exposition *out, const struct incidents *incidents)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	const struct live_incident *live;

	/* One that has ended gives its labels up to a successor. */
	TAILQ_FOREACH(live, &incidents->all, link) {
		const struct incident *incident = &live->incident;

		if (incident_is_open(incident) ||
		    (incident_may_return(incident, now) &&
		     incidents_find(incidents, &incident->subject, incident->kind) == incident))
			expose_incident(out, incident);
	}
	for (enum incident_kind kind = 0; kind < INCIDENT_KINDS; kind++)
		expose_count_with(out, METRIC_INCIDENTS, "kind", incident_kind_names[kind],
				  incidents->opened[kind]);
}
