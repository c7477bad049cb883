#include "results/old/circumstances.h"

#include <string.h>

#include "common/text.h"
#include "common/units.h"

static void put_fact(json_object *facts, const char *name, const char *owner, json_object *value)
{
	auto_text struct text key = { 0 };

	text_addf(&key, "%s%s%s", name, *owner ? " of " : "", owner);
	if (!strcmp(name, "speed_bps") && value) {
		text_clear(&key);
		text_addf(&key, "link speed of %s", owner);
		json_put_string(facts, key.data,
				units_approximate(json_object_get_double(value), "bit/s").text);
	} else {
		json_put_string(facts, key.data, json_scalar(value));
	}
}

static bool is_same_port(json_object *a, json_object *b)
{
	static const char *const keys[] = { "host", "netns", "device" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(json_get_string(a, keys[i]), json_get_string(b, keys[i])) != 0)
			return false;
	return true;
}

static bool is_used(json_object *cell, json_object *port)
{
	json_object *trials = json_get(cell, "trials");

	for (size_t i = 0; i < json_length(trials); i++) {
		json_object *used = json_get(json_at(trials, i), "ports");

		for (size_t j = 0; j < json_length(used); j++)
			if (is_same_port(json_at(used, j), port))
				return true;
	}
	return false;
}

static void put_port(json_object *facts, json_object *port)
{
	static const char *const telling[] = {
		"driver", "driver_version", "firmware", "speed_bps", "lanes", "mtu", "fec", "pci"
	};
	auto_text struct text owner = { 0 }, probe = { 0 };

	text_add(&owner, json_get_string(port, "device"));
	if (json_get(port, "host"))
		text_addf(&owner, " at %s", json_get_string(port, "host"));
	text_addf(&probe, "mtu of %s", owner.data);
	/* Both ends may be called eth0. */
	if (json_get(facts, probe.data))
		text_addf(&owner, " in %s", json_get_string(port, "netns"));
	for (size_t i = 0; i < ARRAY_SIZE(telling); i++)
		put_fact(facts, telling[i], owner.data, json_get(port, telling[i]));
	json_for_each(json_get(port, "pcie"), name, value) {
		text_clear(&probe);
		text_addf(&probe, "PCIe %s", name);
		put_fact(facts, probe.data, owner.data, value);
	}
}

static void put_all(json_object *facts, json_object *members, const char *prefix, const char *owner)
{
	json_for_each(members, name, value) {
		auto_text struct text key = { 0 };

		text_addf(&key, "%s%s", prefix, name);
		if (!json_object_is_type(value, json_type_object) &&
		    !json_object_is_type(value, json_type_array))
			put_fact(facts, key.data, owner, value);
	}
}

json_object *circumstances_of(json_object *cell, json_object *host, json_object *labels)
{
	json_object *facts = json_new_object(), *ports = json_get(host, "ports");
	json_object *peer = json_get(json_get(host, "peers"), json_get_string(cell, "peer"));

	put_all(facts, host, "", "");
	json_put_string(facts, "host", json_get_string(host, "name"));
	json_object_object_del(facts, "name");
	put_all(facts, json_get(host, "libraries"), "version of ", "");
	put_all(facts, peer, "", "the peer");
	put_all(facts, json_get(peer, "libraries"), "version of ", "the peer");
	put_all(facts, labels, "label ", "");
	for (size_t i = 0; i < json_length(ports); i++)
		if (is_used(cell, json_at(ports, i)))
			put_port(facts, json_at(ports, i));
	if (!json_get(json_get(cell, "settings"), "gpu"))
		return facts;
	json_for_each(json_get(host, "gpus"), pci, gpu)
		put_all(facts, gpu, "GPU ", pci);
	json_for_each(json_get(peer, "gpus"), its_pci, its_gpu)
		put_all(facts, its_gpu, "peer's GPU ", its_pci);
	return facts;
}

/* A library is only listed by a sweep that used it. */
static void add_change(json_object *changes, const char *what, json_object *old, json_object *new)
{
	json_object *change;

	if (json_object_equal(old, new) ||
	    (!(old && new) && !strncmp(what, "version of ", strlen("version of "))))
		return;
	change = json_append(changes, json_new_object());
	json_put_string(change, "what", what);
	json_put_string(change, "before", json_scalar(old));
	json_put_string(change, "after", json_scalar(new));
}

json_object *circumstances_changes(json_object *before, json_object *after)
{
	json_object *changes = json_new_array();

	if (!before || !after)
		return changes;
	json_for_each(after, name, value)
		add_change(changes, name, json_get(before, name), value);
	json_for_each(before, gone, old)
		if (!json_get(after, gone))
			add_change(changes, gone, old, NULL);
	return changes;
}

void circumstances_describe(json_object *changes, struct text *text)
{
	for (size_t i = 0; i < json_length(changes); i++) {
		json_object *change = json_at(changes, i);
		const char *before = json_get_string(change, "before"),
			   *after = json_get_string(change, "after");

		text_addf(text, "%s%s from %s to %s", i ? "; " : "",
			  json_get_string(change, "what"), *before ? before : "none",
			  *after ? after : "none");
	}
}
