#include "watch/last_minute.h"

#include <math.h>

#include "common/clock.h"

void last_minute_add(struct last_minute *minute, const struct counted *counted, uint64_t now)
{
	uint32_t second = (uint32_t)(now / SECOND);
	struct minute_slot *slot = &minute->slot[second % MINUTE_SLOTS];

	if (slot->second != second)
		*slot = (struct minute_slot){ .second = second };
	slot->events += (float)counted->events;
	slot->total += (float)counted->total;
}

double last_minute_ratio(const struct last_minute *minute, uint64_t now)
{
	double events = 0, total = 0;

	for (size_t i = 0; i < MINUTE_SLOTS; i++) {
		if (now / SECOND - minute->slot[i].second < MINUTE_SLOTS) {
			events += minute->slot[i].events;
			total += minute->slot[i].total;
		}
	}
	return total ? fmin(events / total, 1) : NAN;
}
