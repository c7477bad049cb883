/* What a mesh keeps of its hosts' sweeps. */
#include "cli/mesh.h"
#include "host/ports/port.h"

static void add_refusal(struct mesh *mesh, size_t from, size_t to, const char *reason)
{
	struct refused_pair refused = { .host = { from, to } };

	list_for_each(known, &mesh->refused)
		if (known->host[ROLE_TX] == from && known->host[ROLE_RX] == to)
			return;
	error_format(&refused.reason, "%s", reason);
	*list_append(&mesh->refused) = refused;
}

static bool counts_traffic(const char *name)
{
	static const enum port_counter traffic[] = { PORT_RX_BYTES, PORT_TX_BYTES, PORT_RX_PACKETS,
						     PORT_TX_PACKETS, PORT_RX_BITS };

	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
		if (!strcmp(name, port_counter_name(traffic[i]).name))
			return true;
	return false;
}

static void add_rise(struct mesh_port *port, const char *name, double rise)
{
	struct counter_rise *counter = NULL;

	if (!(rise >= 1 && rise < (double)INT64_MAX) || counts_traffic(name))
		return;
	list_for_each(known, &port->counters)
		counter = string_equal(known->name, name) ? known : counter;
	if (!counter) {
		counter = list_append(&port->counters);
		counter->name = must_strdup(name);
	}
	counter->rise += (uint64_t)rise;
}

static void take_counters(struct mesh_port *port, const struct trial_port *seen)
{
	auto_json json_object *rises = seen->rises ? json_from_own(seen->rises) : NULL;

	json_for_each(json_get(rises, "counters"), name, rise)
		add_rise(port, name, json_number(rise));
	json_for_each(json_get(rises, "rdma"), trouble, count)
		if (strcmp(trouble, "port") != 0)
			add_rise(port, trouble, json_number(count));
	if (!isnan(seen->link_errors))
		port->link_errors = fmax(port->link_errors, 0) + seen->link_errors;
}

/* A host knows more of its own port than its peer is told. */
static void take_port_facts(struct host_facts *host, const struct port_facts *facts, bool own)
{
	struct port_facts shown = *facts, *kept = NULL;

	shown.name.host = NULL;
	shown.whole = own ? facts->whole : NULL;
	list_for_each(known, &host->ports)
		kept = port_name_equal(&known->name, &shown.name) ? known : kept;
	if (kept && !own)
		return;
	if (kept)
		port_facts_free(kept);
	struct_copy(port_facts, kept ? kept : list_append(&host->ports), &shown);
}

static uint64_t lower_of(uint64_t known, uint64_t other)
{
	return known && other ? MIN(known, other) : MAX(known, other);
}

static void name_device(struct mesh_port *port, enum role role, const char *device)
{
	if (!port->device) {
		string_set(&port->device, device);
	} else if (!string_equal(port->device, device) && role == ROLE_RX) {
		string_set(&port->rx_device, device);
	} else if (!string_equal(port->device, device)) {
		string_set(&port->rx_device, port->device);
		string_set(&port->device, device);
	}
}

static void take_port(struct mesh_result *result, size_t rail, size_t host,
		      const struct trial_port *seen, const struct sweep *sweep)
{
	struct mesh_port *port = mesh_port_of(result, rail, host);

	name_device(port, seen->role, seen->name.device);
	list_for_each(facts, &sweep->details.host.ports) {
		if (!port_name_equal(&facts->name, &seen->name))
			continue;
		port->mtu = lower_of(port->mtu, facts->mtu);
		port->speed_bps = lower_of(port->speed_bps, facts->speed_bps);
		port->physical |= facts->pcie.width > 0;
		take_port_facts(&result->facts.item[host], facts, !facts->name.host);
	}
}

/*
 * A port counts frames that are too large for it as errors, so light trials add none. One that has
 * sent and received at once is in the trials of both directions, with the same counts.
 */
static void take_ports(struct mesh *mesh, size_t rail, const size_t host[ROLE_COUNT],
		       const struct trial *trial, const struct sweep_purpose *purpose)
{
	if (!trial->counts)
		return;
	list_for_each(seen, &trial->counts->ports) {
		struct mesh_port *port = mesh_port_of(&mesh->result, rail, host[seen->role]);

		take_port(&mesh->result, rail, host[seen->role], seen,
			  mesh->group.hosts[purpose->host].sweep);
		if (purpose->kind != TRIAL_LIGHT &&
		    (host[ROLE_TX] == purpose->host || port->rx_device))
			take_counters(port, seen);
	}
}

static void take_host_facts(struct host_facts *host, const struct host_facts *own)
{
	list_for_each(fact, &own->facts)
		pairs_set(&host->facts, fact->name, fact->value);
	host_facts_add_software(host, own);
	for (size_t i = host->gpus.count; i < own->gpus.count; i++) {
		struct host_gpu *gpu = list_append(&host->gpus);

		string_set(&gpu->pci, own->gpus.item[i].pci);
		list_for_each(fact, &own->gpus.item[i].facts)
			pairs_set(&gpu->facts, fact->name, fact->value);
	}
}

static size_t rail_of(struct mesh *mesh, const struct identity *identity)
{
	auto_free char *variant = mesh_variant_of(identity, mesh->listed);

	return mesh_provide_rail(&mesh->result, identity->key.path, identity->key.transport,
				 variant);
}

/* A rail is known even if it was declined, so that it cannot go unmeasured unnoticed. */
static void take_cell(struct mesh *mesh, const struct sweep_purpose *purpose, struct cell *cell)
{
	const struct sweep *sweep = mesh->group.hosts[purpose->host].sweep;
	const struct names *hosts = &mesh->result.hosts;
	bool inbound = string_equal(identity_setting(&cell->identity, "direction"), "both-in");
	size_t rail = purpose->rail == NO_RAIL ? rail_of(mesh, &cell->identity) : purpose->rail;
	size_t peer = purpose->peer == NO_HOST ? names_find(hosts, or_empty(cell->identity.peer))
					       : purpose->peer;
	const size_t host[] = { inbound ? peer : purpose->host, inbound ? purpose->host : peer };

	list_for_each(trial, &cell->trials) {
		if (trial->declined) {
			add_refusal(mesh, purpose->host, purpose->peer, or_empty(trial->error));
			return;
		}
	}
	if (peer == hosts->count || !cell->trials.count)
		return;
	if (inbound)
		mesh_turn_cell(cell, hosts->name[purpose->host]);
	list_for_each(trial, &cell->trials)
		take_ports(mesh, rail, host, trial, purpose);
	mesh_add(&mesh->result, rail, host, purpose->kind, sweep->heading.id, cell);
}

static bool has_path(const struct sweep *sweep, const char *path)
{
	list_for_each(cell, &sweep->cells)
		if (string_equal(cell->identity.key.path, path))
			return true;
	return false;
}

/* A list may have values that suit only some transports. A path with no cell is a rail to miss. */
static void take_skipped(struct mesh *mesh, const struct sweep *sweep,
			 const struct skipped_cell *cell)
{
	const char *path = cell->identity.key.path;
	auto_free char *variant = mesh_variant_of(&cell->identity, mesh->listed);

	if (!has_path(sweep, path))
		rail_of(mesh, &cell->identity);
	list_for_each(known, &mesh->result.skipped)
		if (string_equal(known->path, path) && string_equal(known->variant, variant))
			return;
	*list_append(&mesh->result.skipped) =
		(struct skipped_variant){ string_copy(path), string_copy(variant),
					  string_copy(cell->reason) };
}

void mesh_take_sweep(struct mesh *mesh, const struct sweep_purpose *purpose)
{
	struct remote_host *leader = &mesh->group.hosts[purpose->host];
	struct host_facts *facts = mesh->result.facts.item;
	struct sweep *sweep = leader->sweep;

	if (*leader->refusal.message)
		add_refusal(mesh, purpose->host, purpose->peer, leader->refusal.message);
	if (!sweep)
		return;
	if (sweep->heading.state != SWEEP_DONE && sweep->heading.state != SWEEP_FAILED) {
		error_format(&leader->excluded, "its sweep was %s%s%s",
			     sweep_state_name(sweep->heading.state),
			     sweep->heading.error ? ": " : "", or_empty(sweep->heading.error));
		leader->plain_reason = "its sweep was broken off";
		return;
	}
	take_host_facts(&facts[purpose->host], &sweep->details.host);
	/* It may lead no sweep of its own. */
	if (mesh->duplex && sweep->details.host.peers.count)
		take_host_facts(&facts[purpose->peer], sweep->details.host.peers.item);
	list_for_each(cell, &sweep->cells)
		take_cell(mesh, purpose, cell);
	list_for_each(skipped, &sweep->details.skipped)
		take_skipped(mesh, sweep, skipped);
}
