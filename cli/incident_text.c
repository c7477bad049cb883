#include "cli/incident_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/text.h"

struct quantity span_text(uint64_t from, uint64_t to)
{
	uint64_t span = (to > from ? to - from : 0) + SECOND / 2;
	struct quantity spelt;

	if (span < 2 * MINUTE)
		snprintf(spelt.text, sizeof(spelt.text), "%" PRIu64 " s", span / SECOND);
	else if (span < 2 * HOUR)
		snprintf(spelt.text, sizeof(spelt.text), "%" PRIu64 " min", span / MINUTE);
	else if (span < 2 * DAY)
		snprintf(spelt.text, sizeof(spelt.text), "%" PRIu64 " h %" PRIu64 " min",
			 span / HOUR, span % HOUR / MINUTE);
	else
		snprintf(spelt.text, sizeof(spelt.text), "%" PRIu64 " d %" PRIu64 " h", span / DAY,
			 span % DAY / HOUR);
	return spelt;
}

struct time_text moment_text(uint64_t time, uint64_t now)
{
	struct time_text exact = time_format(time), spelt = { "" };

	if (time)
		snprintf(spelt.text, sizeof(spelt.text), "%.10s %.8s UTC (%.16s ago)", exact.text,
			 exact.text + strlen("2026-03-01T"), span_text(time, now).text);
	return spelt;
}

const char *incident_kind_text(const struct incident *incident)
{
	return incident->kind < INCIDENT_KINDS ? incident_kind_names[incident->kind] : "other";
}

void incident_describe(const struct incident *incident, uint64_t now, struct text *text)
{
	text_addf(text, "%s %s %s: %s; blame: %s", incident_kind_text(incident),
		  incident_is_open(incident) ? "since" : "until",
		  moment_text(incident_is_open(incident) ? incident->began : incident->ended, now)
			  .text,
		  or_empty(incident->summary), blame_names[incident->blame]);
}
