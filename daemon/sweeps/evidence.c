#include "daemon/sweeps/evidence.h"

#include <math.h>

#include "common/clock.h"

double evidence_seconds(const struct evidence *evidence, enum role role)
{
	return clock_seconds(evidence->end[role].window.time);
}

double evidence_per_second(const struct evidence *evidence, enum role role, enum count kind)
{
	return (double)mark_total(&evidence->end[role].window).count[kind] /
	       evidence_seconds(evidence, role);
}

double evidence_useful(const struct evidence *evidence, enum role role, unsigned int stream)
{
	const struct mark *window = &evidence->end[role].window;

	/* A poll that straddles a mark is counted whole on the later side. */
	return fmin((double)window->stream[stream].count[COUNT_USEFUL_NS] / (double)window->time,
		    1);
}

uint64_t evidence_lost(const struct evidence *evidence)
{
	uint64_t sent = evidence->end[ROLE_TX].run.count[COUNT_MESSAGES];
	uint64_t received = evidence->end[ROLE_RX].run.count[COUNT_MESSAGES];

	return transports[evidence->transport].reliable ? 0 : sent - MIN(sent, received);
}
