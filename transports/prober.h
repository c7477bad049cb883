/* Probes a warm run's routes for their MTU in turn, on the control thread, which never waits. */
#pragma once

#include "transports/burst.h"
#include "transports/mtu_search.h"

/* Starts zeroed, which is off. */
struct prober {
	uint64_t due;
	bool searching;
	bool failing; /* the last that was found is below the device's */
	unsigned int flow;
	bool rounded; /* every flow has had a search */
	struct mtu_search search;
	struct mtu_report report; /* until it is taken */
};

void prober_start(struct prober *prober, const struct run *run, uint64_t now);

/* When prober_advance() has something to do; NEVER if it has not. */
uint64_t prober_due(const struct prober *prober);
void prober_advance(struct prober *prober, const struct run *run, uint64_t now);

struct mtu_report prober_take_report(struct prober *prober);
