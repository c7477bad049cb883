#include "watch/finding.h"

#include <math.h>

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

void incident_follow(struct incident *incident, const struct earlier_episodes *earlier,
		     const struct finding *finding, uint64_t wall_offset)
{
	if (finding->last) {
		/* The wall clock may have been set back meanwhile. */
		incident->last_seen = MAX(wall_time(finding->last, wall_offset), incident->began);
		incident->blame = finding->blame;
		string_set(&incident->cause, finding->cause);
		take_size(incident, earlier, finding);
	}
	incident->lately = finding->open ? incident->lately : NAN;
	incident->episodes = earlier->count + 1;
	incident->ended = finding->open ? 0 : incident->last_seen;
	incident->outcome = finding->open ? OUTCOME_OPEN : OUTCOME_RECOVERED;
	incident_summarise(incident);
}
