/* The daemon's memory of one source of a probe: its latest reading, and totals that never fall. */
#pragma once

#include <sys/queue.h>

#include "common/list.h"
#include "daemon/monitor/source.h"
#include "host/ports/board.h"

struct rdma_history {
	struct rdma_counter last;
	uint64_t total;
};

/* What the paths through a port say of it. */
struct port_use {
	uint64_t link_speed; /* or 0 */
	bool restarts;       /* with each run, as under DPDK */
};

struct watched {
	char *label; /* "port:eth0", or "port:NETNS/eth0" */
	const char *netns;
	struct source source;
	uint64_t listed; /* when the probe last had it */
	bool gone;
	bool reported;       /* by a worker, and not by the probe */
	struct port_use use; /* in this round */

	/* The latest that was usable. Of a port and an RDMA port, @totals is like it but for
	 * counts. */
	struct reading latest, totals;

	/* Two earlier readings of a port, so that error ratios cover from 30 to 60 s. */
	struct port older, newer;

	/* Every counter that an RDMA port has ever shown, since one may be missing for a while. */
	LIST_OF(struct rdma_history) history;

	TAILQ_ENTRY(watched) link;
};

struct watched *watched_create(const struct reading *reading, const char *netns);
void watched_update(struct watched *watched, const struct reading *reading);
void watched_free(struct watched *watched);

bool watched_is_netdev_of(const struct watched *netdev, const struct watched *rdma);
bool watched_is_infiniband(const struct watched *watched); /* or EFA, which is read alike */
