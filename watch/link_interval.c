#include "watch/link_interval.h"

#include <math.h>

static const enum port_counter ethernet_counters[] = {
	[LINK_CRC] = PORT_CRC_ERRORS,
	[LINK_UNCORRECTABLE] = PORT_FEC_UNCORRECTABLE_BLOCKS,
	[LINK_SYMBOL] = PORT_SYMBOL_ERRORS,
};

static const char *const rdma_counters[LINK_ERRORS] = {
	[LINK_IB_SYMBOL] = "symbol_error",
	[LINK_IB_RECEIVE] = "port_rcv_errors",
	[LINK_IB_RECOVERY] = "link_error_recovery",
	[LINK_IB_INTEGRITY] = "local_link_integrity_errors",
};

const char *link_error_name(enum link_error error)
{
	return rdma_counters[error] ? rdma_counters[error]
				    : port_counter_name(ethernet_counters[error]).name;
}

struct link_interval link_interval_of_port(const struct port *before, const struct port *after)
{
	struct link_interval interval = {
		.from = before->time,
		.to = after->time,
		.up = after->up,
		.idle = port_rise(before, after, PORT_RX_BYTES, 2) == 0,
		.losses = port_rise(before, after, PORT_LINK_DOWNS, 1),
		.down_reason = after->down_reason,
		.speed = after->speed,
		.lanes = after->lanes,
		.pcie = after->pcie,
		.pcie_best = after->pcie_best,
		.pcie_slot = after->pcie_slot,
	};

	interval.steady = before->up && after->up && !(interval.losses > 0) &&
			  before->carrier_changes == after->carrier_changes;
	for (enum link_error error = 0; error < LINK_ERRORS; error++)
		interval.errors[error] =
			rdma_counters[error]
				? NAN
				: port_rise(before, after, ethernet_counters[error], 1);
	return interval;
}

/* A counter that is missing for a while takes up where it left off. */
static double advance(struct rdma_counter *mark, const struct rdma_counter *counter)
{
	double rise = NAN;

	if (!counter || !*counter->name)
		return NAN;
	if (*mark->name && !(mark->saturated && counter->saturated))
		rise = (double)rdma_rise(mark, counter);
	*mark = *counter;
	return rise;
}

struct link_interval link_interval_of_rdma(struct rdma_marks *marks, const struct rdma_port *port,
					   uint64_t now)
{
	struct link_interval interval = {
		.from = marks->time ? marks->time : now,
		.to = now,
		.up = port->up,
		.idle = advance(&marks->received, &port->bytes[RDMA_RX]) == 0,
		.losses = advance(&marks->downs, rdma_find_event(port, "link_downed")),
		.down_reason = "",
		.speed = port->speed,
		.lanes = port->lanes,
		.sdr = rdma_is_sdr(port),
		.pcie = port->pcie,
		.pcie_best = port->pcie_best,
		.pcie_slot = port->pcie_slot,
	};

	/* Without the counter, or once it is stuck, only a loss that a reading sees is known. */
	if (!*marks->downs.name || (isnan(interval.losses) && marks->downs.saturated))
		interval.losses = marks->up && !port->up;
	interval.steady = port->up && (marks->up || !marks->time) && !(interval.losses > 0);
	for (enum link_error error = 0; error < LINK_ERRORS; error++) {
		const char *name = rdma_counters[error];

		interval.errors[error] =
			advance(&marks->errors[error], name ? rdma_find_event(port, name) : NULL);
		interval.saturated[error] = marks->errors[error].saturated;
	}
	marks->time = now;
	marks->up = port->up;
	return interval;
}
