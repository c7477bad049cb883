/* What the watch keeps of a warm path. For path_watch.c and flow_watch.c alone. */
#pragma once

#include "daemon/watch/incidents.h"
#include "watch/last_minute.h"
#include "watch/path_detectors.h"

struct watched_path {
	struct incidents *incidents;
	struct subject subject;
	struct path_detectors detectors;
	struct track *track;
	struct last_minute minute; /* of loss or, if the transport is reliable, of retransmits */

	uint64_t epoch, revision; /* of the path and the incidents, when they were last heeded */
	uint64_t loads;           /* of the levels, likewise */
	uint64_t levels_due;
	bool reported[PATH_KINDS]; /* as open */
	struct error stall;        /* what the sender found at the last one */

	/* Of each flow, as of the last tick of the run with that token. */
	uint64_t token;
	struct flow_totals {
		uint64_t sent, received, lost;
		enum flow_health health;
	} * flows;

	uint64_t attended, thawed; /* when the daemon last ran for it; and first, after a freeze */

	/* As of the last second. */
	struct port *ports; /* one for each end, if either has had one */
	bool link_down;
	uint64_t rdma_retransmits;
	double rdma_bytes;
};
