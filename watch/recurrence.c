#include "watch/recurrence.h"

#include <math.h>

/* In seconds. */
#define SHORTEST_WAIT 10.0
#define FIRST_WAIT 60.0
#define LONGEST_WAIT 900.0

/* With these, events that come at random seldom seem to have stopped. */
#define GAPS_TO_WAIT 6
#define FADING 0.95

void recurrence_note(struct recurrence *recurrence, uint64_t now)
{
	double gap = clock_seconds(now - recurrence->last);

	if (!recurrence->last || gap > LONGEST_WAIT)
		recurrence->spacing = FIRST_WAIT / GAPS_TO_WAIT;
	else
		recurrence->spacing = fmax(gap, FADING * recurrence->spacing);
	recurrence->last = now;
}

bool recurrence_has_stopped(struct recurrence *recurrence, uint64_t now)
{
	if (!recurrence->last)
		recurrence_note(recurrence, now);
	return clock_seconds(now - recurrence->last) >=
	       fmin(fmax(GAPS_TO_WAIT * recurrence->spacing, SHORTEST_WAIT), LONGEST_WAIT);
}

bool persistence_add_bad(struct persistence *persistence, const struct persistence_rule *rule,
			 uint64_t from, uint64_t to, struct finding *finding)
{
	bool starts = !persistence->bad || !finding->last;

	if (starts)
		finding->began = from;
	finding->last = to;
	persistence->bad += MAX(to - from, 1);
	persistence->good = 0;
	finding->open |= persistence->bad >= rule->open_after;
	return starts;
}

void persistence_add_good(struct persistence *persistence, const struct persistence_rule *rule,
			  uint64_t from, uint64_t to, struct finding *finding)
{
	persistence->good += to - from;
	if (persistence->good < rule->close_after)
		return;
	persistence->bad = 0;
	finding->open = false;
}
