/* The detector of link_degraded: a link, or the PCIe behind it, that is slower than it can be. */
#pragma once

#include "watch/link_interval.h"
#include "watch/recurrence.h"

/* In bits per second; 0 if there is none. */
struct capacity_level {
	uint64_t best;     /* that was seen */
	uint64_t accepted; /* in place of more, until there is that again */
};

struct link_levels {
	struct capacity_level line, pcie;
	unsigned int lanes; /* at the line's best */
};

/* Starts zeroed. */
struct link_degraded {
	struct finding finding;
	struct text cause;
	struct persistence persistence;
	struct link_levels levels;
	bool accepting;
};

/* @link_speed is what a path says that it should be, or 0. */
void link_degraded_update(struct link_degraded *degraded, const struct link_interval *interval,
			  uint64_t link_speed);

/* Closes the finding, and takes the next reading as usual. */
void link_degraded_accept(struct link_degraded *degraded);
