#include "daemon/paths/end_port.h"

const char *end_device(const struct runner *runner, enum role role)
{
	const char *found = runner->side[role].device;

	return *found ? found : runner->config->end[role].device;
}

const char *end_netns(const struct runner *runner, enum role role)
{
	if (runner_is_far(runner, role))
		return runner_reply(runner, role, OP_OPEN)->netns;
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

const struct rdma_link *end_rdma(const struct runner *runner, enum role role)
{
	return runner_reply(runner, role, OP_CONNECT)->worker.rdma;
}

const struct watched *end_watched_rdma(const struct runner *runner, enum role role,
				       const struct monitor *monitor)
{
	const struct rdma_link *rdma = end_rdma(runner, role);

	if (!rdma || runner_is_far(runner, role))
		return NULL;
	return monitor_find(monitor, READING_RDMA, runner->config->end[role].netns,
			    rdma_name(rdma->device, rdma->port).text);
}

static bool is_in_our_kernel(const struct runner *runner, enum role role)
{
	return !runner_is_far(runner, role) && *end_device(runner, role) &&
	       runner->side[role].in_kernel;
}

static bool needs_probe(const struct runner *runner, enum role role)
{
	return is_in_our_kernel(runner, role) && !end_is_local(runner, role);
}

static const struct watched *watched_port(const struct runner *runner, enum role role,
					  const struct monitor *monitor)
{
	if (end_is_local(runner, role))
		return NULL;
	return monitor_find(monitor, READING_PORT, end_netns(runner, role),
			    end_device(runner, role));
}

/* Any transport may run over InfiniBand, whose netdev, if it has one, knows nothing of the link. */
static const struct watched *watched_infiniband(const struct runner *runner, enum role role,
						const struct monitor *monitor)
{
	const struct watched *rdma = end_watched_rdma(runner, role, monitor);

	if (!needs_probe(runner, role))
		return NULL;
	if (!rdma)
		rdma = monitor_find_rdma(monitor, end_netns(runner, role),
					 end_device(runner, role));
	return rdma && watched_is_infiniband(rdma) ? rdma : NULL;
}

void end_want_port(const struct runner *runner, enum role role, struct monitor *monitor)
{
	const struct path_config *config = runner->config;
	struct port_use use = { config->link_speed, transports[config->transport].owns_device };

	if (needs_probe(runner, role))
		monitor_want(monitor, end_netns(runner, role), end_device(runner, role));
	else if (runner->side[role].port)
		monitor_report(monitor, runner->side[role].port);
	else
		return;
	if (use.link_speed || use.restarts)
		monitor_note_use(monitor, end_netns(runner, role), end_device(runner, role), use);
}

bool end_port_totals(const struct runner *runner, enum role role, const struct monitor *monitor,
		     struct port *port)
{
	const struct watched *watched, *infiniband;

	if (runner_is_far(runner, role)) {
		*port = port_from_peer(runner_reply(runner, role, OP_TICK)->reading,
				       end_host(runner, role), clock_now());
		return port->time;
	}
	watched = watched_port(runner, role, monitor);
	*port = watched ? watched->totals.port : (struct port){ 0 };
	infiniband = watched_infiniband(runner, role, monitor);
	if (infiniband)
		port_take_infiniband(port, &infiniband->totals.rdma);
	return watched || infiniband;
}

void end_order_port(const struct runner *runner, enum role role, struct monitor *monitor)
{
	if (needs_probe(runner, role))
		monitor_order_port(monitor, end_netns(runner, role), end_device(runner, role));
}

void end_order_settings(const struct runner *runner, enum role role, struct monitor *monitor)
{
	if (is_in_our_kernel(runner, role))
		monitor_order_settings(monitor, end_netns(runner, role), end_device(runner, role));
}

json_object *end_settings(const struct runner *runner, enum role role,
			  const struct monitor *monitor)
{
	if (runner_is_far(runner, role))
		return runner_reply(runner, role, OP_SAMPLE)->settings;
	return is_in_our_kernel(runner, role) ? monitor_settings(monitor, end_netns(runner, role),
								 end_device(runner, role))
					      : NULL;
}

json_object *end_module(const struct runner *runner, enum role role, const struct monitor *monitor)
{
	const struct watched *port;
	const struct module *module;
	json_object *identity;

	if (runner_is_far(runner, role))
		return json_object_get(runner_reply(runner, role, OP_SAMPLE)->module);
	port = watched_port(runner, role, monitor);
	module = port ? monitor_module_of(monitor, port) : NULL;
	if (!module)
		return NULL;
	identity = json_new_object();
	json_put_string(identity, "vendor", module->vendor);
	json_put_string(identity, "part", module->part);
	json_put_string(identity, "serial", module->serial);
	return identity;
}

void end_read_port(const struct runner *runner, enum role role, const struct monitor *monitor,
		   uint64_t ordered, struct port *port, struct rdma_port *rdma)
{
	const struct step_reply *sample = runner_reply(runner, role, OP_SAMPLE);
	const struct watched *watched;

	/* The clocks are not compared: the peer's readings are no older than our order. */
	if (runner_is_far(runner, role)) {
		*port = port_from_peer(sample->reading, end_host(runner, role), ordered);
		*rdma = sample->rdma_reading ? sample->rdma_reading->port : (struct rdma_port){ 0 };
		return;
	}
	watched = end_watched_rdma(runner, role, monitor);
	if (!watched)
		watched = watched_infiniband(runner, role, monitor);
	*rdma = watched && watched->latest.rdma.time >= ordered ? watched->latest.rdma
								: (struct rdma_port){ 0 };
	watched = watched_port(runner, role, monitor);
	/* A worker reads its port as it connects, and as it closes. */
	if (runner->side[role].port) {
		*port = *runner->side[role].port;
		port->time = clock_now();
	} else {
		*port = watched && watched->latest.port.time >= ordered ? watched->latest.port
									: (struct port){ 0 };
	}
	if (rdma_stands_for_link(rdma) && needs_probe(runner, role))
		port_take_infiniband(port, rdma);
}
