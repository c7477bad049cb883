#include "daemon/paths/end_port.h"

#include "daemon/peer_client/codec.h"
#include "host/ports/report.h"

const char *end_device(const struct runner *runner, enum role role)
{
	const char *found = runner->side[role].device;

	return *found ? found : runner->config->end[role].device;
}

const char *end_netns(const struct runner *runner, enum role role)
{
	if (runner_is_far(runner, role))
		return json_get_string(runner_reply(runner, role, OP_OPEN), "netns");
	return runner->side[role].in_kernel ? runner->config->end[role].netns : "";
}

const char *end_host(const struct runner *runner, enum role role)
{
	return runner_is_far(runner, role) ? runner->config->peer : "";
}

bool end_is_local(const struct runner *runner, enum role role)
{
	return runner->side[role].local;
}

json_object *end_rdma(const struct runner *runner, enum role role)
{
	return json_get(runner_reply(runner, role, OP_CONNECT), "rdma");
}

const struct watched *end_watched_rdma(const struct runner *runner, enum role role,
				       const struct monitor *monitor)
{
	json_object *rdma = end_rdma(runner, role);
	auto_text struct text name = { 0 };

	if (!rdma)
		return NULL;
	text_addf(&name, "%s/%ju", json_get_string(rdma, "device"),
		  (uintmax_t)json_get_u64(rdma, "port"));
	return monitor_find(monitor, READING_RDMA, runner->config->end[role].netns, name.data);
}

static bool needs_probe(const struct runner *runner, enum role role)
{
	return !runner_is_far(runner, role) && *end_device(runner, role) &&
	       runner->side[role].in_kernel && !end_is_local(runner, role);
}

static const struct watched *watched_port(const struct runner *runner, enum role role,
					  const struct monitor *monitor)
{
	if (end_is_local(runner, role))
		return NULL;
	return monitor_find(monitor, READING_PORT, end_netns(runner, role),
			    end_device(runner, role));
}

void end_want_port(const struct runner *runner, enum role role, struct monitor *monitor)
{
	const struct side *side = &runner->side[role];
	struct port port;

	if (needs_probe(runner, role)) {
		monitor_want(monitor, end_netns(runner, role), end_device(runner, role));
	} else if (side->port) {
		port_from_report(&port, side->port, side->port_time);
		monitor_report(monitor, &port);
	}
}

bool end_port_totals(const struct runner *runner, enum role role, const struct monitor *monitor,
		     struct port *port)
{
	const struct watched *watched;

	if (runner_is_far(runner, role)) {
		decode_port(json_get(runner_reply(runner, role, OP_TICK), "reading"),
			    end_host(runner, role), clock_now(), port);
		return port->time;
	}
	watched = watched_port(runner, role, monitor);
	if (watched)
		*port = watched->totals.port;
	return watched;
}

void end_order_port(const struct runner *runner, enum role role, struct monitor *monitor)
{
	if (needs_probe(runner, role))
		monitor_order_port(monitor, end_netns(runner, role), end_device(runner, role));
}

void end_read_port(const struct runner *runner, enum role role, const struct monitor *monitor,
		   uint64_t ordered, struct port *port, struct rdma_port *rdma)
{
	json_object *sample = runner_reply(runner, role, OP_SAMPLE);
	const struct watched *watched;

	/* The clocks are not compared: the peer's readings are no older than our order. */
	if (runner_is_far(runner, role)) {
		decode_port(json_get(sample, "reading"), end_host(runner, role), ordered, port);
		decode_rdma(json_get(sample, "rdma_reading"), rdma);
		return;
	}
	watched = end_watched_rdma(runner, role, monitor);
	if (watched && watched->source.sampled >= ordered)
		*rdma = watched->latest.rdma;
	watched = watched_port(runner, role, monitor);
	/* A worker reads its port as it connects, and as it closes. */
	if (runner->side[role].port)
		port_from_report(port, runner->side[role].port, clock_now());
	else if (watched && watched->latest.port.time >= ordered)
		*port = watched->latest.port;
	else
		*port = (struct port){ 0 };
}
