/* Where lost messages went: to the places whose counters explain them, and never more than were
 * lost. */
#pragma once

#include "common/tally.h"
#include "host/ports/port.h"
#include "results/trial.h"

struct drops {
	uint64_t at[DROP_PLACES];
};

/* What the counters stand at. The ports may be NULL. */
struct drops drops_counted(const struct tally *receiver, const struct port *tx,
			   const struct port *rx);

/* Moves what it can of *@lost to @placed, and takes it from @witnessed. */
void drops_place(uint64_t *lost, struct drops *witnessed, struct drops *placed);
