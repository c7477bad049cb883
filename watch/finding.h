/* What a detector makes of one kind of trouble, and how that becomes an incident. */
#pragma once

#include "common/clock.h"
#include "watch/incident.h"

/* Trouble that comes back within this time is the same incident. */
#define REJOIN_WITHIN (5 * MINUTE)

/*
 * Of the present episode or, once that is over, of the last. Times are monotonic. A detector that
 * carries on an incident from before a restart is @open with a @last of 0, until it has seen the
 * trouble for itself.
 */
struct finding {
	bool open;
	uint64_t began, last; /* the first and the latest trouble */
	uint64_t rested;      /* the time between them in which nothing was measured */
	double value, usual;
	double lately; /* the mean of its last few intervals, where the value is a mean; else 0 */
	/* Episodes are averaged by this. With 0, the kind says whether values add up or replace. */
	double weight;
	enum blame blame;
	const char *cause; /* or NULL */
};

/* For how long the trouble was seen. */
static inline uint64_t finding_duration(const struct finding *finding)
{
	return finding->last - MIN(finding->began + finding->rested, finding->last);
}

/* What the earlier episodes of an incident came to. Starts zeroed. */
struct earlier_episodes {
	double value, weight, seconds;
	unsigned int count;
};

struct earlier_episodes incident_episodes_so_far(const struct incident *incident);

/* @wall_offset turns a monotonic time into one of the wall clock. */
void incident_begin(struct incident *incident, const struct finding *finding, uint64_t wall_offset);

/* Whether @finding, which has just opened, is @incident come back. */
bool incident_is_rejoined(const struct incident *incident, const struct finding *finding,
			  uint64_t wall_offset);

/* Whether it has ended so lately that its trouble may only be between episodes. */
bool incident_may_return(const struct incident *incident, uint64_t wall_now);

bool incident_kind_shows(enum incident_kind kind, enum symptom symptom);

/* Its blame and cause are then the fault's. Returns false if the two were not at the same time. */
bool incident_add_fault(struct incident *incident, const struct fault *fault);

/* Takes in what is found now, and ends the incident if that is no longer open. */
void incident_follow(struct incident *incident, const struct earlier_episodes *earlier,
		     const struct finding *finding, uint64_t wall_offset);
