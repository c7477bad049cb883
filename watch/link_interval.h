/* What a link did between two readings, in the same terms for Ethernet and for InfiniBand. */
#pragma once

#include "host/ports/port.h"
#include "host/ports/rdma.h"

enum link_error {
	LINK_CRC,
	LINK_UNCORRECTABLE,
	LINK_SYMBOL,
	LINK_IB_SYMBOL,
	LINK_IB_RECEIVE,
	LINK_IB_RECOVERY,
	LINK_IB_INTEGRITY,
	LINK_ERRORS
};

/* As the metrics have it. */
const char *link_error_name(enum link_error error);

/* A rise that is not known is NAN. The facts are those at its end, and 0 if unknown. */
struct link_interval {
	uint64_t from, to;
	bool up;
	bool steady;   /* up throughout */
	bool idle;     /* known to have carried nothing */
	double losses; /* of the link */
	const char *down_reason;
	double errors[LINK_ERRORS];
	bool saturated[LINK_ERRORS];
	uint64_t speed;
	unsigned int lanes;
	bool sdr; /* see rdma_is_sdr() */
	struct pcie_link pcie, pcie_best, pcie_slot;
};

struct link_interval link_interval_of_port(const struct port *before, const struct port *after);

/* What is kept of an RDMA port from one reading to the next. Starts zeroed. */
struct rdma_marks {
	uint64_t time;
	bool up;
	struct rdma_counter received, downs, errors[LINK_ERRORS];
};

/* Since the reading that left @marks, which then become this one's. */
struct link_interval link_interval_of_rdma(struct rdma_marks *marks, const struct rdma_port *port,
					   uint64_t now);
