#include "watch/finding.h"

#include <math.h>

#define MOST_FAULTS 8
#define FAULT_HEEDED_FOR (2 * MINUTE)

#define LEAST_AWAITED (30 * SECOND)
#define GAPS_AWAITED 3

/* As JSON has it, so that a time which was read from an incident finds that incident. */
static uint64_t wall_time(uint64_t time, uint64_t wall_offset)
{
	return (time + wall_offset) / MILLISECOND * MILLISECOND;
}

struct earlier_episodes incident_episodes_so_far(const struct incident *incident)
{
	return (struct earlier_episodes){ isnan(incident->value) ? 0 : incident->value,
					  fmax(incident->weight, 0), fmax(incident->seconds, 0),
					  incident->episodes };
}

void incident_begin(struct incident *incident, const struct finding *finding, uint64_t wall_offset)
{
	incident->began = incident->last_seen = wall_time(finding->began, wall_offset);
	incident->value = incident->lately = incident->usual = incident->weight = NAN;
}

/* Another blame is another fault. */
bool incident_is_rejoined(const struct incident *incident, const struct finding *finding,
			  uint64_t wall_offset)
{
	return incident->outcome == OUTCOME_RECOVERED &&
	       finding->began + wall_offset < incident->ended + REJOIN_WITHIN &&
	       (!finding->blame || !incident->blame || finding->blame == incident->blame);
}

bool incident_may_return(const struct incident *incident, uint64_t wall_now)
{
	double gaps = clock_seconds(incident->last_seen - incident->began) - incident->seconds;
	double gap = incident->episodes > 1 ? gaps / (incident->episodes - 1) : 0;
	uint64_t awaited = (uint64_t)(GAPS_AWAITED * fmax(gap, 0) * SECOND);

	return incident->outcome == OUTCOME_RECOVERED &&
	       wall_now < incident->ended + clamp_u64(awaited, LEAST_AWAITED, REJOIN_WITHIN);
}

static bool adds_up(enum incident_kind kind)
{
	return kind == INCIDENT_DOWN || kind == INCIDENT_LINK_ERRORS || kind == INCIDENT_LINK_FLAP;
}

/* As a factor. Counts of rare events vary more than other measures. */
static double far_apart(enum incident_kind kind)
{
	return kind == INCIDENT_LOSS || kind == INCIDENT_RETRANSMITS ? 2.5 : 1.5;
}

static void take_size(struct incident *incident, const struct earlier_episodes *earlier,
		      const struct finding *finding)
{
	incident->value = finding->value;
	incident->lately = NAN;
	incident->usual = finding->usual;
	if (adds_up(incident->kind))
		incident->value += earlier->value;
	incident->seconds = earlier->seconds + clock_seconds(finding_duration(finding));
	if (!finding->weight)
		return;
	incident->weight = earlier->weight + finding->weight;
	incident->value = (earlier->value * earlier->weight + finding->value * finding->weight) /
			  incident->weight;
	if (finding->lately > 0 &&
	    fabs(log(finding->lately / incident->value)) > log(far_apart(incident->kind)))
		incident->lately = finding->lately;
}

bool incident_kind_shows(enum incident_kind kind, enum symptom symptom)
{
	if (symptom == SYMPTOM_LATENCY)
		return kind == INCIDENT_LATENCY;
	/* What is down takes only the flows that cross it, and to their path that is loss. */
	return kind == INCIDENT_DOWN || kind == INCIDENT_LOSS || kind == INCIDENT_RETRANSMITS ||
	       kind == INCIDENT_RATE;
}

static enum blame blame_of(const struct fault *fault, const struct subject *path)
{
	if (fault->place.kind == FAULT_HOST)
		return strcmp(or_empty(fault->place.host), or_empty(path->peer)) != 0 ? BLAME_HOST
										      : BLAME_PEER;
	return fault->place.kind == FAULT_CABLE ? BLAME_LINK : BLAME_FABRIC;
}

/* The fleet knows more than one path does, except of what one of its own hosts has done. */
static void heed_faults(struct incident *incident)
{
	auto_text struct text cause = { 0 };

	if (incident->blame == BLAME_HOST || incident->blame == BLAME_PEER)
		return;
	list_for_each(fault, &incident->faults) {
		if (fault->place.kind == FAULT_HOST && incident->blame)
			continue;
		if (fault->last_seen + FAULT_HEEDED_FOR < incident->last_seen)
			continue;
		if (incident->blame != BLAME_FABRIC || !cause.length)
			incident->blame = blame_of(fault, &incident->subject);
		text_addf(&cause, "%s%s", cause.length ? "; " : "", or_empty(fault->summary));
	}
	if (cause.length)
		string_set(&incident->cause, cause.data);
}

static struct fault *place_for(struct incident *incident, const struct fault *fault)
{
	fault_list *faults = &incident->faults;
	struct fault *oldest = faults->item;

	list_for_each(known, faults) {
		/* A fault that has been placed replaces one that could not be. */
		if (fault_same_place(known, fault) || known->place.kind == FAULT_FABRIC)
			return known;
		oldest = known->last_seen < oldest->last_seen ? known : oldest;
	}
	return faults->count < MOST_FAULTS ? list_append(faults) : oldest;
}

bool incident_add_fault(struct incident *incident, const struct fault *fault)
{
	struct fault copy = *fault, *place;

	if ((incident->ended && incident->ended < fault->began) ||
	    (fault->ended && fault->ended < incident->began))
		return false;
	/* A fault may hurt thousands of paths, each of which would keep them all. */
	copy.paths.count = 0;
	copy.paths.item = NULL;
	place = place_for(incident, fault);
	fault_free(place);
	struct_copy(fault, place, &copy);
	heed_faults(incident);
	incident_summarise(incident);
	return true;
}

void incident_follow(struct incident *incident, const struct earlier_episodes *earlier,
		     const struct finding *finding, uint64_t wall_offset)
{
	if (finding->last) {
		/* The wall clock may have been set back meanwhile. */
		incident->last_seen = MAX(wall_time(finding->last, wall_offset), incident->began);
		incident->blame = finding->blame;
		string_set(&incident->cause, finding->cause);
		take_size(incident, earlier, finding);
		heed_faults(incident);
	}
	incident->lately = finding->open ? incident->lately : NAN;
	incident->episodes = earlier->count + 1;
	incident->ended = finding->open ? 0 : incident->last_seen;
	incident->outcome = finding->open ? OUTCOME_OPEN : OUTCOME_RECOVERED;
	incident_summarise(incident);
}
