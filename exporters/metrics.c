#include "exporters/metrics.h"

#include <string.h>

#include "daemon/watch/flow_watch.h"
#include "exporters/port_metrics.h"

#define RANKS 1000000

static const struct {
	enum metric metric;
	enum role role;
	enum count kind;
} path_counts[] = {
	{ METRIC_PATH_SENT_BYTES, ROLE_TX, COUNT_BYTES },
	{ METRIC_PATH_RECEIVED_BYTES, ROLE_RX, COUNT_BYTES },
	{ METRIC_PATH_SENT_MESSAGES, ROLE_TX, COUNT_MESSAGES },
	{ METRIC_PATH_RECEIVED_MESSAGES, ROLE_RX, COUNT_MESSAGES },
	{ METRIC_PATH_LOST_MESSAGES, ROLE_RX, COUNT_LOST },
	{ METRIC_PATH_LATE_MESSAGES, ROLE_RX, COUNT_LATE },
	{ METRIC_PATH_REORDERED_MESSAGES, ROLE_RX, COUNT_REORDERED },
	{ METRIC_PATH_DUPLICATE_MESSAGES, ROLE_RX, COUNT_DUPLICATE },
};

static void expose_state(struct exposition *out, const struct path *path)
{
	size_t mark = exposition_label(out, "tx_device", end_device(&path->runner, ROLE_TX));

	expose_count_with(out, METRIC_PATH_INFO, "rx_device", end_device(&path->runner, ROLE_RX),
			  1);
	exposition_unlabel(out, mark);
	expose_count(out, METRIC_PATH_UP, path_is_up(path));
	if (*path->config.peer && path->config.warm)
		expose_count(out, METRIC_PATH_PEER_UP, !path->fsm.peer_was_absent);
	for (enum path_state state = 0; state < PATH_STATE_COUNT; state++)
		expose_count_with(out, METRIC_PATH_STATE, "state", path_state_names[state],
				  state == path->fsm.state);
	for (enum wire wire = 0; wire < WIRE_COUNT; wire++)
		expose_count_with(out, METRIC_PATH_WIRE, "verdict", wire_names[wire],
				  wire == path_wire(path));
	expose_count(out, METRIC_PATH_RESTARTS, path->fsm.restarts);
	if (path->routes.probes_each)
		expose_count(out, METRIC_PATH_ROUTE_CHANGES, path->routes.changes);
}

static void expose_flows(struct exposition *out, const struct path *path)
{
	uint64_t counts[FLOW_HEALTHS];

	flow_watch_count_healths(path, counts);
	for (enum flow_health health = 0; health < FLOW_HEALTHS && flow_watch_flows(path); health++)
		expose_count_with(out, METRIC_PATH_FLOWS, "state", flow_health_names[health],
				  counts[health]);
}

/* A port has one rank, whichever host tells of it. */
static void expose_ports_used(struct exposition *out, const struct runner *runner)
{
	bool one_port = !runner_is_far(runner, ROLE_RX) &&
			!strcmp(end_device(runner, ROLE_TX), end_device(runner, ROLE_RX)) &&
			!strcmp(end_netns(runner, ROLE_TX), end_netns(runner, ROLE_RX));

	for_each_role(role) {
		const char *device = end_device(runner, role), *netns = end_netns(runner, role);
		bool far = runner_is_far(runner, role);
		uint64_t hash = text_hash(device) + 3 * text_hash(netns) +
				5 * text_hash(far ? runner->config->peer
						  : runner->cores->config->fleet.self);
		size_t mark;

		if (one_port && role == ROLE_RX)
			continue;
		mark = exposition_label(out, "device", device);
		exposition_label(out, "netns", netns);
		expose_real(out, far ? METRIC_PATH_PEER_PORT_RANK : METRIC_PATH_PORT_RANK,
			    (double)(hash % RANKS) / RANKS);
		exposition_unlabel(out, mark);
	}
}

/* A provider tells of none, so they are known only if its device has a port that counts them. */
static bool counts_retransmits(const struct path *path)
{
	const struct transport_facts *transport = &transports[path->config.transport];

	return transport->reliable &&
	       (!transport->has_providers || path->port_check.has_rdma_retransmits);
}

static void expose_traffic(struct exposition *out, const struct path *path,
			   const struct path_totals *totals)
{
	const struct tally *tx = &totals->tally[ROLE_TX], *rx = &totals->tally[ROLE_RX];

	if (path->config.settings.rate != RATE_MAX)
		expose_count(out, METRIC_PATH_TARGET_BYTES,
			     (uint64_t)path_fsm_target_bytes(&path->fsm, clock_now()));
	for (size_t i = 0; i < ARRAY_SIZE(path_counts); i++)
		expose_count(out, path_counts[i].metric,
			     totals->tally[path_counts[i].role].count[path_counts[i].kind]);
	if (path->config.settings.verify || rx->count[COUNT_CORRUPT])
		expose_count(out, METRIC_PATH_CORRUPT_MESSAGES, rx->count[COUNT_CORRUPT]);
	expose_count(out, METRIC_PATH_STRAY_MESSAGES, tally_strays(tx) + tally_strays(rx));
	if (counts_retransmits(path))
		expose_count(out, METRIC_PATH_RETRANSMITS,
			     tx->count[COUNT_RETRANSMITS] + path->port_check.rdma_retransmits);
	if (!transports[path->config.transport].reliable)
		for (enum drop_place place = 0; place < DROP_PLACES; place++)
			expose_count_with(out, METRIC_PATH_DROPS, "place", drop_place_names[place],
					  path->port_check.placed.at[place]);
	if (totals->round_trips) {
		struct coarse_histogram round_trips = histogram_coarsen(totals->round_trips);

		expose_histogram(out, METRIC_PATH_RTT, &round_trips);
		expose_count(out, METRIC_PATH_UNANSWERED_ECHOES, tx->count[COUNT_UNANSWERED]);
	}
	if (totals->delays.network.sum) {
		expose_histogram(out, METRIC_PATH_NETWORK_RTT, &totals->delays.network);
		expose_histogram(out, METRIC_PATH_HOST_DELAY, &totals->delays.hosts);
	}
	expose_count(out, METRIC_PATH_MIGRATIONS,
		     tx->count[COUNT_MIGRATIONS] + rx->count[COUNT_MIGRATIONS]);
}

static void expose_workers(struct exposition *out, const struct path_totals *totals)
{
	list_for_each(core, &totals->cores) {
		size_t mark = exposition_label(out, "end", role_name(core->role));

		if (core->cpu == CPU_UNPINNED)
			exposition_label(out, "cpu", "none");
		else
			exposition_label_number(out, "cpu", (uint64_t)core->cpu);
		expose_time(out, METRIC_WORKER_USEFUL, core->useful);
		expose_time(out, METRIC_WORKER_CPU, core->used);
		exposition_unlabel(out, mark);
	}
}

static void expose_path(struct exposition *out, const struct path *path)
{
	size_t mark = exposition_label(out, "path", path->config.name), bare;
	struct path_totals totals;

	path_read_totals(path, &totals);
	bare = out->labels.length;
	if (*path->config.peer)
		exposition_label(out, "peer", path->config.peer);
	expose_workers(out, &totals);
	expose_gpu(out, path, &totals);
	exposition_unlabel(out, bare);
	exposition_label(out, "transport", transports[path->config.transport].name);
	exposition_label(out, "peer", path->config.peer);
	expose_state(out, path);
	expose_flows(out, path);
	expose_ports_used(out, &path->runner);
	expose_traffic(out, path, &totals);
	exposition_unlabel(out, mark);
	path_totals_free(&totals);
}

static void expose_cpu(struct exposition *out, const struct cores *cores, int cpu)
{
	size_t mark = exposition_label_number(out, "cpu", (uint64_t)cpu);
	bool known = cores_sample_is_fresh(cores) && CPU_ISSET(cpu, &cores->latest.present);

	expose_count(out, METRIC_CPU_ISOLATED, CPU_ISSET(cpu, &cores->topology.isolated) != 0);
	expose_real(out, METRIC_CPU_BUSY, cores_busy(cores, cpu));
	if (known)
		expose_time(out, METRIC_CPU_FOREIGN, cores->foreign[cpu]);
	for (enum cpu_mode mode = 0; known && mode < MODE_COUNT; mode++) {
		size_t inner = exposition_label(out, "mode", cpu_mode_names[mode]);

		expose_time(out, METRIC_CPU_SECONDS, cores->spent[cpu][mode]);
		exposition_unlabel(out, inner);
	}
	exposition_unlabel(out, mark);
}

static void expose_expiry(struct exposition *out, const char *key, struct validity validity)
{
	if (validity.until)
		expose_count_with(out, METRIC_CERTIFICATE_EXPIRY, "key", key,
				  (uint64_t)MAX(validity.until, 0));
}

void metrics_write(const struct daemon *daemon, bool openmetrics, struct text *result)
{
	struct exposition out = { 0 };

	for (size_t i = 0; i < daemon->paths.count; i++)
		if (!daemon->paths.path[i]->temporary)
			expose_path(&out, daemon->paths.path[i]);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &daemon->cores->watched))
			expose_cpu(&out, daemon->cores, cpu);
	expose_ports(&out, &daemon->monitor);
	expose_source(&out, "cpu", &daemon->cores->source);
	expose_incidents(&out, &daemon->incidents);
	expose_fleet(&out, daemon);
	expose_sweeps(&out, daemon);
	expose_count_with(&out, METRIC_BUILD_INFO, "version", VERSION, 1);
	expose_count_with(&out, METRIC_HOST_INFO, "host", daemon->config.fleet.self, 1);
	expose_count(&out, METRIC_PAUSED, daemon->pauses.count > 0);
	expose_count(&out, METRIC_SERVED_ENDS, daemon->peer_server.count);
	expose_count(&out, METRIC_RELOAD_SUCCESS, !*daemon->reload_error.message);
	expose_count(&out, METRIC_NAME_CONFLICT, *peer_names_conflict(&daemon->peer_names) != '\0');
	expose_expiry(&out, "tls_cert", daemon->secrets.certificate_validity);
	expose_expiry(&out, "ca_file", daemon->secrets.authority_validity);
	exposition_finish(&out, openmetrics, result);
}
