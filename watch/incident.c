#include "watch/incident.h"

#include <math.h>
#include <stdio.h>

#include "common/units.h"

const char *const incident_kind_names[INCIDENT_KINDS] = {
	[INCIDENT_DOWN] = "down",
	[INCIDENT_LOSS] = "loss",
	[INCIDENT_LATENCY] = "latency",
	[INCIDENT_HOST_DELAY] = "host_delay",
	[INCIDENT_RATE] = "rate",
	[INCIDENT_RETRANSMITS] = "retransmits",
	[INCIDENT_MTU] = "mtu",
	[INCIDENT_REMARKED] = "remarked",
	[INCIDENT_REGRESSED] = "regressed",
	[INCIDENT_LINK_ERRORS] = "link_errors",
	[INCIDENT_LINK_FLAP] = "link_flap",
	[INCIDENT_LINK_DEGRADED] = "link_degraded",
	[INCIDENT_FEC_MARGIN] = "fec_margin",
	[INCIDENT_MODULE] = "module",
	[INCIDENT_PAUSE] = "pause",
};

const char *const blame_names[BLAME_COUNT] = {
	[BLAME_UNKNOWN] = "unknown", [BLAME_LINK] = "link", [BLAME_FABRIC] = "fabric",
	[BLAME_HOST] = "host",       [BLAME_PEER] = "peer",
};

const char *const incident_outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_RECOVERED] = "recovered",
	[OUTCOME_ACCEPTED] = "accepted",
	[OUTCOME_UNWATCHED] = "unwatched",
};

SHAPE(subject, FIELD(subject, path), FIELD(subject, peer), FIELD(subject, device),
      FIELD(subject, netns));

SHAPE(beside, FIELD(beside, what), FIELD(beside, device), FIELD(beside, host),
      FIELD_INDEX(beside, cpu), FIELD(beside, rise), FIELD(beside, before), FIELD(beside, after));

SHAPE(incident, FIELD(incident, id),
      FIELD_ENUM(incident, kind, incident_kind_names, OTHERWISE(INCIDENT_KINDS)),
      FIELD_STRUCT(incident, subject, subject, MERGED), FIELD_TIME(incident, began),
      FIELD_TIME(incident, ended, OR_NULL), FIELD_TIME(incident, detected),
      FIELD_TIME(incident, last_seen), FIELD_ENUM(incident, outcome, incident_outcome_names),
      FIELD(incident, episodes), FIELD(incident, seconds, AS("duration_seconds")),
      FIELD(incident, value), FIELD(incident, lately), FIELD(incident, usual),
      FIELD(incident, weight, AS("samples")), FIELD_ENUM(incident, blame, blame_names),
      FIELD(incident, imported), FIELD(incident, summary), FIELD(incident, cause),
      FIELD_LIST(incident, beside, beside, ALWAYS), FIELD_LIST(incident, faults, fault));

SHAPE(incident_page, FIELD_LIST(incident_page, incidents, incident, ALWAYS),
      FIELD(incident_page, next), FIELD(incident_page, store_error));

bool subject_equal(const struct subject *a, const struct subject *b)
{
	if (a->path || b->path)
		return string_equal(a->path, b->path) && string_equal(a->peer, b->peer);
	return string_equal(a->device, b->device) && string_equal(a->netns, b->netns);
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(((const struct incident *)b)->id, ((const struct incident *)a)->id);
}

void incident_list_sort(incident_list *list)
{
	if (list->count)
		qsort(list->item, list->count, sizeof(*list->item), compare_ids);
}

static bool admits(const char *wanted, const char *value)
{
	return !wanted || string_equal(wanted, value);
}

bool incident_matches(const struct incident *incident, const struct incident_filter *filter)
{
	const struct subject *subject = &incident->subject;

	if (incident_is_open(incident) ? filter->only_ended
				       : filter->only_open || incident->ended < filter->since)
		return false;
	return incident->began <= filter->until && admits(filter->id, incident->id) &&
	       (!filter->before || strcmp(incident->id, filter->before) < 0) &&
	       admits(filter->kind, incident_kind_names[incident->kind]) &&
	       admits(filter->path, subject->path) && admits(filter->peer, subject->peer) &&
	       admits(filter->device, subject->device);
}

struct subject_title subject_title(const struct subject *subject)
{
	const char *rest = subject->path ? subject->peer : subject->netns;
	struct subject_title title;

	snprintf(title.text, sizeof(title.text), "%s%s%s",
		 or_empty(subject->path ? subject->path : subject->device),
		 rest ? (subject->path ? " to " : " in ") : "", or_empty(rest));
	return title;
}

bool incident_can_be_accepted(enum incident_kind kind)
{
	return kind == INCIDENT_LATENCY || kind == INCIDENT_HOST_DELAY ||
	       kind == INCIDENT_RETRANSMITS || kind == INCIDENT_RATE || kind == INCIDENT_MTU ||
	       kind == INCIDENT_REMARKED || kind == INCIDENT_LINK_DEGRADED ||
	       kind == INCIDENT_FEC_MARGIN || kind == INCIDENT_MODULE;
}

enum figure { FIGURE_COUNT, FIGURE_SHARE, FIGURE_TIME, FIGURE_RATE, FIGURE_RATIO };

/* A summary has no tense, since it is read both during an incident and long after. */
static const struct wording {
	enum figure figure;
	const char *before, *after; /* the value */
	const char *usual;          /* before that level; NULL if it is not worth giving */
} wordings[INCIDENT_KINDS] = {
	[INCIDENT_DOWN] = { FIGURE_TIME, "no traffic for ", "", NULL },
	[INCIDENT_LOSS] = { FIGURE_SHARE, "", " of messages lost", NULL },
	[INCIDENT_LATENCY] = { FIGURE_TIME, "a round trip of ", "", ", usually " },
	[INCIDENT_HOST_DELAY] = { FIGURE_TIME, "delays of ", " in the hosts", ", usually " },
	[INCIDENT_RATE] = { FIGURE_RATE, "a rate of ", "", " instead of " },
	[INCIDENT_RETRANSMITS] = { FIGURE_SHARE, "", " of packets sent again", ", usually " },
	[INCIDENT_MTU] = { FIGURE_COUNT, "an MTU of ", " on the way", " instead of " },
	[INCIDENT_REMARKED] = { FIGURE_COUNT, "DSCP ", " on arrival", " instead of " },
	[INCIDENT_REGRESSED] = { FIGURE_COUNT, "a regression in ", " of its cells", NULL },
	[INCIDENT_LINK_ERRORS] = { FIGURE_COUNT, "", " link errors", NULL },
	[INCIDENT_LINK_FLAP] = { FIGURE_COUNT, "", " losses of the link", NULL },
	[INCIDENT_LINK_DEGRADED] = { FIGURE_RATE, "a link of ", "", " instead of " },
	[INCIDENT_FEC_MARGIN] = { FIGURE_RATIO, "an error ratio of ", " before FEC", ", usually " },
	[INCIDENT_MODULE] = { FIGURE_COUNT, NULL, NULL, NULL },
	[INCIDENT_PAUSE] = { FIGURE_COUNT, "", " pause frames a second", NULL },
};

static const char *const after_one[INCIDENT_KINDS] = {
	[INCIDENT_LINK_ERRORS] = " link error",
	[INCIDENT_LINK_FLAP] = " loss of the link",
};

static void add_figure(struct text *text, enum figure figure, double value)
{
	if (figure == FIGURE_COUNT)
		text_addf(text, "%.0f", value);
	else if (figure == FIGURE_SHARE)
		text_addf(text, value < 0.0995 ? "%.2g%%" : "%.0f%%", 100 * value);
	else if (figure == FIGURE_RATIO)
		text_addf(text, "%.1e", value);
	else if (figure == FIGURE_TIME && value >= 2 * 3600)
		text_addf(text, "%.1f h", value / 3600);
	else if (figure == FIGURE_TIME && value >= 2 * 60)
		text_addf(text, "%.0f min", value / 60);
	else
		text_add(text,
			 units_approximate(value, figure == FIGURE_TIME ? "s" : "bit/s").text);
}

void incident_summarise(struct incident *incident)
{
	const struct wording *wording = &wordings[incident->kind];
	auto_text struct text text = { 0 };

	if (incident->kind == INCIDENT_DOWN && incident->value < 1e-3) {
		text_add(&text, "no traffic");
	} else if (wording->before && !isnan(incident->value)) {
		text_add(&text, wording->before);
		add_figure(&text, wording->figure, incident->value);
		text_add(&text, incident->value == 1 && after_one[incident->kind]
					? after_one[incident->kind]
					: wording->after);
	}
	if (text.length && wording->usual && !isnan(incident->usual)) {
		text_add(&text, wording->usual);
		add_figure(&text, wording->figure, incident->usual);
	}
	if (text.length && !isnan(incident->lately)) {
		text_add(&text, ", and lately ");
		add_figure(&text, wording->figure, incident->lately);
	}
	if (text.length && incident->episodes > 1)
		text_addf(&text, ", in %u episodes", incident->episodes);
	if (incident->cause)
		text_addf(&text, "%s%s", text.length ? ": " : "", incident->cause);
	string_set(&incident->summary, text.data);
}
