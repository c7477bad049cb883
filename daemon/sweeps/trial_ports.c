#include "daemon/sweeps/trial_ports.h"

#include "daemon/paths/end_port.h"

/* A peer's answer goes into every cell's environment. */
#define MOST_FACTS 64

static struct port_list *list_for(const struct trial_path *member, enum role role,
				  struct host_facts *host)
{
	return end_is_local(member->runner, role) ? &host->loopbacks : &host->ports;
}

/* Its strings are the runner's. */
static struct port_name name_of(const struct trial_path *member, enum role role)
{
	return (struct port_name){ (char *)end_host(member->runner, role),
				   (char *)end_netns(member->runner, role),
				   (char *)end_device(member->runner, role) };
}

static struct port_facts *find(const struct port_list *ports, const struct port_name *name)
{
	list_for_each(known, ports)
		if (port_name_equal(&known->name, name))
			return known;
	return NULL;
}

void trial_ports_order_settings(struct trial_path *member, struct monitor *monitor,
				struct host_facts *host)
{
	for_each_role(role) {
		struct port_name name = name_of(member, role);
		const struct port_facts *port = find(list_for(member, role, host), &name);

		member->wants_settings[role] = !port || !port->settings.count;
		if (member->wants_settings[role])
			end_order_settings(member->runner, role, monitor);
	}
}

static struct port_facts *provide_port(const struct end_evidence *end, struct port_list *ports)
{
	auto_json json_object *described = port_describe(&end->before, end->netns);
	auto_struct(port_facts) port = { 0 };

	from_json(port_facts, described, &port);
	if (!find(ports, &port.name) && end->before.time)
		struct_copy(port_facts, list_append(ports), &port);
	return find(ports, &port.name);
}

/* No trial names such a device, so it is the other way round. */
static struct port_facts *provide_loopback(const struct trial_path *member, enum role role,
					   struct port_list *ports, bool has_settings)
{
	const char *path = member->runner->config->name;
	struct port_facts loopback = { .name = name_of(member, role) };
	struct port_facts *known = find(ports, &loopback.name);

	if (!known && has_settings) {
		known = list_append(ports);
		struct_copy(port_facts, known, &loopback);
	}
	if (known)
		names_add_once(&known->paths, path);
	return known;
}

static void take_facts(struct pairs *facts, json_object *given)
{
	json_for_each(given, key, fact) {
		char name[64], value[512];

		text_copy_printable(name, sizeof(name), key);
		text_copy_printable(value, sizeof(value), json_scalar(fact));
		if (*value && facts->count < MOST_FACTS)
			pairs_set(facts, name, value);
	}
}

void trial_ports_note(const struct trial_path *member, const struct monitor *monitor,
		      struct host_facts *host)
{
	for_each_role(role) {
		json_object *settings = member->wants_settings[role]
						? end_settings(member->runner, role, monitor)
						: NULL;
		auto_json json_object *module = end_module(member->runner, role, monitor);
		struct port_list *ports = list_for(member, role, host);
		struct port_facts *port =
			end_is_local(member->runner, role)
				? provide_loopback(member, role, ports, settings)
				: provide_port(&member->evidence->end[role], ports);

		if (!port)
			continue;
		take_facts(&port->settings, settings);
		take_facts(&port->module, module);
	}
}
