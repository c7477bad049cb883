#include "results/environment.h"

#define VERSION_OF "version of "

static void put(struct pairs *facts, const char *prefix, const char *name, const char *owner,
		const char *value)
{
	auto_text struct text key = { 0 };

	if (!value || !*value)
		return;
	text_add_all(&key, prefix, name, *owner ? " of " : "", owner);
	pairs_set(facts, key.data, value);
}

static void put_all(struct pairs *facts, const char *prefix, const struct pairs *all,
		    const char *owner)
{
	list_for_each(pair, all)
		put(facts, prefix, pair->name, owner, pair->value);
}

static void put_number(struct pairs *facts, const char *name, const char *owner, uint64_t number)
{
	auto_text struct text text = { 0 };

	if (number)
		text_add_u64(&text, number);
	put(facts, "", name, owner, text.data);
}

static void put_settings(struct pairs *settings, const struct port_facts *port, const char *owner)
{
	auto_text struct text model = { 0 };

	text_addf(&model, "%s %s", or_empty(pairs_get(&port->module, "vendor")),
		  or_empty(pairs_get(&port->module, "part")));
	put(settings, "", "module", owner, text_trim(model.data));
	put(settings, "", "module serial", owner, pairs_get(&port->module, "serial"));
	put_all(settings, "", &port->settings, owner);
}

static void put_port(struct environment *environment, const struct port_facts *port,
		     const char *owner)
{
	struct pairs *facts = &environment->facts;

	put(facts, "", "driver", owner, port->driver);
	put(facts, "", "driver_version", owner, port->driver_version);
	put(facts, "", "firmware", owner, port->firmware);
	if (port->speed_bps)
		put(facts, "", "link speed", owner,
		    units_approximate((double)port->speed_bps, "bit/s").text);
	put_number(facts, "lanes", owner, port->lanes);
	put_number(facts, "mtu", owner, port->mtu);
	put(facts, "", "fec", owner, port->fec);
	put(facts, "", "pci", owner, port->pci);
	put_number(facts, "PCIe generation", owner, port->pcie.generation);
	put_number(facts, "PCIe width", owner, port->pcie.width);
	put_number(facts, "PCIe max_generation", owner, port->pcie.max_generation);
	put_number(facts, "PCIe max_width", owner, port->pcie.max_width);
	put_settings(&environment->settings, port, owner);
}

static void put_named_port(struct environment *environment, const struct port_facts *port)
{
	auto_text struct text name = { 0 }, probe = { 0 };

	text_add(&name, or_empty(port->name.device));
	if (port->name.host)
		text_addf(&name, " at %s", port->name.host);
	text_addf(&probe, "mtu of %s", name.data);
	/* Both ends may be called eth0. */
	if (pairs_get(&environment->facts, probe.data))
		text_addf(&name, " in %s", or_empty(port->name.netns));
	put_port(environment, port, name.data);
}

static bool uses_loopback(const struct identity *identity, const struct port_facts *loopback)
{
	return names_find(&loopback->paths, identity->key.path) < loopback->paths.count &&
	       (!loopback->name.host || string_equal(loopback->name.host, identity->peer));
}

static bool uses_port(const struct cell *cell, const struct port_name *port)
{
	list_for_each(trial, &cell->trials) {
		if (!trial->counts)
			continue;
		list_for_each(used, &trial->counts->ports)
			if (port_name_equal(&used->name, port))
				return true;
	}
	return false;
}

static void put_gpus(struct pairs *facts, const char *prefix, const struct host_facts *host)
{
	list_for_each(gpu, &host->gpus)
		put_all(facts, prefix, &gpu->facts, or_empty(gpu->pci));
}

static void put_path(struct pairs *settings, const struct host_facts *host, const char *name,
		     const char *owner)
{
	list_for_each(path, &host->paths)
		if (string_equal(path->path, name))
			put_all(settings, "", &path->facts, owner);
}

struct environment environment_of(const struct cell *cell, const struct sweep *sweep)
{
	const struct host_facts *host = &sweep->details.host, *peer = &(struct host_facts){ 0 };
	struct environment environment = { .known = true };
	struct pairs *facts = &environment.facts;

	list_for_each(other, &host->peers)
		if (!strcmp(or_empty(other->peer), or_empty(cell->identity.peer)))
			peer = other;
	list_for_each(fact, &host->facts)
		put(facts, "", strcmp(fact->name, "name") != 0 ? fact->name : "host", "",
		    fact->value);
	put_all(facts, VERSION_OF, &host->libraries, "");
	put_all(facts, "", &peer->facts, "the peer");
	put_all(facts, VERSION_OF, &peer->libraries, "the peer");
	put_path(&environment.settings, host, cell->identity.key.path, "");
	put_path(&environment.settings, peer, cell->identity.key.path, "the peer");
	put_all(facts, "label ", &sweep->heading.labels, "");
	list_for_each(port, &host->ports)
		if (uses_port(cell, &port->name))
			put_named_port(&environment, port);
	list_for_each(port, &host->loopbacks)
		if (uses_loopback(&cell->identity, port))
			put_named_port(&environment, port);
	if (identity_setting(&cell->identity, "gpu")) {
		put_gpus(facts, "GPU ", host);
		put_gpus(facts, "peer's GPU ", peer);
	}
	return environment;
}

struct environment environment_of_host(const struct host_facts *host)
{
	struct environment environment = { .known = pairs_get(&host->facts, "kernel") };

	list_for_each(fact, &host->facts)
		if (strcmp(fact->name, "name") != 0)
			put(&environment.facts, "", fact->name, "", fact->value);
	put_all(&environment.facts, VERSION_OF, &host->libraries, "");
	put_gpus(&environment.settings, "GPU ", host);
	list_for_each(path, &host->paths)
		put_all(&environment.settings, "", &path->facts, or_empty(path->path));
	return environment;
}

struct environment environment_of_port(const struct port_facts *port)
{
	struct environment environment = { .known = true };

	put_port(&environment, port, "");
	return environment;
}

bool environment_equal(const struct environment *a, const struct environment *b)
{
	return pairs_equal(&a->facts, &b->facts) && pairs_equal(&a->settings, &b->settings);
}

/* A library is only listed by a sweep that used it. */
static void add_change(struct host_changes *changes, const char *what, const char *before,
		       const char *after)
{
	struct host_change *change;

	if (before && after ? !strcmp(before, after)
			    : !strncmp(what, VERSION_OF, strlen(VERSION_OF)))
		return;
	change = list_append(changes);
	string_set(&change->what, what);
	string_set(&change->before, before);
	string_set(&change->after, after);
}

struct host_changes environment_changes(const struct environment *before,
					const struct environment *after)
{
	struct host_changes changes = { 0 };

	if (!before->known || !after->known)
		return changes;
	list_for_each(fact, &after->facts)
		add_change(&changes, fact->name, pairs_get(&before->facts, fact->name),
			   fact->value);
	list_for_each(fact, &before->facts)
		if (!pairs_get(&after->facts, fact->name))
			add_change(&changes, fact->name, fact->value, NULL);
	list_for_each(setting, &after->settings) {
		const char *was = pairs_get(&before->settings, setting->name);

		if (was)
			add_change(&changes, setting->name, was, setting->value);
	}
	return changes;
}
