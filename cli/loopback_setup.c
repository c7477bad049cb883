#include "cli/loopback_setup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "host/netns.h"

#define PLAN_FILE "/run/warmwire-loopback.json"
#define HOME_NETNS "warmwire-home"
#define ETHERNET_MTU 1500

static const struct {
	const char *netns, *address;
} sides[2] = { { "warmwire-a", "10.250.0.1" }, { "warmwire-b", "10.250.0.2" } };

static const char *text_of(json_object *object, const char *key)
{
	return json_scalar(json_get(object, key));
}

static int plan_side(json_object *side, const char *sysfs, const struct port *port,
		     struct error *error)
{
	auto_json json_object *links =
		tool_read_json(WORDS("ip", "-j", "address", "show", "dev", port->device), error);
	auto_names struct names devices =
		file_list("*", "%s/class/net/%s/device/infiniband", sysfs, port->device);
	json_object *rdma = json_put(side, "rdma", json_new_array());
	json_object *was = json_put(side, "was", json_new_object());

	json_put_string(side, "device", port->device);
	json_put_string(side, "pci", port->pci);
	json_put_string(side, "port_name", port->port_name);
	for (size_t i = 0; i < devices.count; i++)
		json_append(rdma, json_object_new_string(devices.name[i]));
	json_put_u64(was, "mtu", port->mtu);
	json_put_bool(was, "up", port->enabled);
	json_put(was, "addresses", json_object_get(json_get(json_at(links, 0), "addr_info")));
	return links ? 0 : -EIO;
}

static int choose_mtu(const struct port *const pair[2], unsigned int *mtu, struct error *error)
{
	unsigned int wanted = *mtu ? *mtu : JUMBO_MTU;

	for (int i = 0; i < 2; i++) {
		unsigned int most =
			pair[i]->max_mtu ? pair[i]->max_mtu : MAX(pair[i]->mtu, ETHERNET_MTU);

		if (*mtu > most && pair[i]->max_mtu)
			return error_set(error, ERANGE, "--mtu: %s takes at most %u",
					 pair[i]->device, most);
		wanted = *mtu ? wanted : MIN(wanted, most);
	}
	*mtu = wanted;
	return 0;
}

json_object *setup_plan(const char *sysfs, const struct port *const pair[2], unsigned int mtu,
			struct error *error)
{
	auto_json json_object *plan = json_new_object();
	json_object *ends = json_put(plan, "ends", json_new_array());

	if (choose_mtu(pair, &mtu, error) < 0)
		return NULL;
	json_put_u64(plan, "mtu", mtu);
	for (int i = 0; i < 2; i++) {
		json_object *side = json_append(ends, json_new_object());

		if (netns_identity(sides[i].netns)) {
			error_format(error, "there is a namespace %s already, and it is not ours",
				     sides[i].netns);
			return NULL;
		}
		json_put_string(side, "netns", sides[i].netns);
		json_put_string(side, "address", sides[i].address);
		if (plan_side(side, sysfs, pair[i], error) < 0)
			return NULL;
	}
	return json_object_get(plan);
}

/*
 * RDMA devices can be moved only in exclusive mode, which the kernel grants only while there are no
 * other namespaces. In shared mode every namespace sees them, which serves as well.
 */
static void make_rdma_movable(struct tools *tools, json_object *plan)
{
	json_object *ends = json_get(plan, "ends");
	struct error ignored;
	bool exclusive;

	if (!json_length(json_get(json_at(ends, 0), "rdma")) &&
	    !json_length(json_get(json_at(ends, 1), "rdma")))
		return;
	exclusive = tool_prints(WORDS("rdma", "system", "show"), "exclusive");
	json_put_bool(plan, "rdma_was_shared", !exclusive);
	json_put_bool(plan, "rdma_moved",
		      exclusive ||
			      !tool_change(tools,
					   WORDS("rdma", "system", "set", "netns", "exclusive"),
					   &ignored));
}

static int build_side(struct tools *tools, json_object *plan, json_object *side,
		      struct error *error)
{
	const char *netns = text_of(side, "netns"), *device = text_of(side, "device");
	json_object *rdma = json_get_bool(plan, "rdma_moved") ? json_get(side, "rdma") : NULL;
	auto_text struct text address = { 0 };

	text_addf(&address, "%s/24", text_of(side, "address"));
	if (tool_change(tools, WORDS("ip", "netns", "add", netns), error) < 0 ||
	    tool_change(tools, WORDS("ip", "link", "set", "dev", device, "netns", netns), error) <
		    0)
		return -EIO;
	for (size_t i = 0; i < json_length(rdma); i++)
		if (tool_change(tools,
				WORDS("rdma", "dev", "set",
				      json_object_get_string(json_at(rdma, i)), "netns", netns),
				error) < 0)
			return -EIO;
	if (tool_change(tools, WORDS("ip", "-n", netns, "link", "set", "dev", "lo", "up"), error) <
		    0 ||
	    tool_change(tools,
			WORDS("ip", "-n", netns, "address", "add", address.data, "dev", device),
			error) < 0)
		return -EIO;
	return tool_change(tools,
			   WORDS("ip", "-n", netns, "link", "set", "dev", device, "mtu",
				 text_of(plan, "mtu"), "up"),
			   error);
}

int setup_build(struct tools *tools, json_object *plan, struct error *error)
{
	json_object *ends = json_get(plan, "ends");

	make_rdma_movable(tools, plan);
	if (!tools->dry_run && setup_save(plan, error) < 0)
		return -EIO;
	for (size_t i = 0; i < json_length(ends); i++)
		if (build_side(tools, plan, json_at(ends, i), error) < 0)
			return -EIO;
	return 0;
}

static int restore_address(struct tools *tools, const char *device, json_object *address,
			   struct error *error)
{
	static const char *const extras[][2] = { { "address", "peer" },
						 { "broadcast", "broadcast" },
						 { "label", "label" },
						 { "scope", "scope" },
						 { "metric", "metric" } };
	const char *words[20] = { "ip", "address", "replace", NULL, "dev", device };
	auto_text struct text prefixed = { 0 };
	bool has_peer = json_get(address, "address");
	size_t count = 6;

	/* The prefix goes with the peer's address, if there is one. */
	text_addf(&prefixed, "%s/%s", text_of(address, has_peer ? "address" : "local"),
		  text_of(address, "prefixlen"));
	words[3] = has_peer ? text_of(address, "local") : prefixed.data;
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		if (!json_get(address, extras[i][0]))
			continue;
		words[count++] = extras[i][1];
		words[count++] = i ? text_of(address, extras[i][0]) : prefixed.data;
	}
	if (json_get_bool(address, "noprefixroute"))
		words[count] = "noprefixroute";
	return tool_change(tools, words, error);
}

static int restore_port(struct tools *tools, json_object *side, struct error *error)
{
	json_object *was = json_get(side, "was"), *addresses = json_get(was, "addresses");
	const char *device = text_of(side, "device");
	int rc;

	/* One that has been unplugged or renamed must not keep the setup from ever coming down. */
	if (!tools->dry_run && !if_nametoindex(device)) {
		fprintf(stderr, "warmwire: %s is gone, and cannot be restored\n", device);
		return 0;
	}
	rc = tool_change(tools,
			 WORDS("ip", "link", "set", "dev", device, "mtu", text_of(was, "mtu"),
			       json_get_bool(was, "up") ? "up" : "down"),
			 error);
	for (size_t i = 0; i < json_length(addresses) && !rc; i++)
		rc = restore_address(tools, device, json_at(addresses, i), error);
	return rc;
}

/* rdma takes a namespace only by name, so our own is given one for a moment. */
static int fetch_rdma(struct tools *tools, const char *netns, json_object *devices,
		      const char *home, struct error *error)
{
	struct error ignored;
	int rc;

	if (!json_length(devices))
		return 0;
	rc = tool_change(tools, WORDS("ip", "netns", "attach", HOME_NETNS, home), error);
	for (size_t i = 0; i < json_length(devices) && !rc; i++) {
		const char *device = json_object_get_string(json_at(devices, i));

		if (tool_prints(WORDS("ip", "netns", "exec", netns, "rdma", "dev", "show", device),
				""))
			rc = tool_change(tools,
					 WORDS("ip", "netns", "exec", netns, "rdma", "dev", "set",
					       device, "netns", HOME_NETNS),
					 error);
	}
	tool_change(tools, WORDS("ip", "netns", "delete", HOME_NETNS), &ignored);
	return rc;
}

/* A worker may keep the namespace alive, so the devices are fetched, not left to fall out of it. */
static int empty_namespace(struct tools *tools, json_object *plan, json_object *side,
			   struct error *error)
{
	const char *netns = text_of(side, "netns"), *device = text_of(side, "device");
	json_object *rdma = json_get_bool(plan, "rdma_moved") ? json_get(side, "rdma") : NULL;
	char home[16];

	if (!netns_identity(netns))
		return 0;
	snprintf(home, sizeof(home), "%d", getpid());
	if (tool_prints(WORDS("ip", "-n", netns, "link", "show", "dev", device), "") &&
	    tool_change(tools,
			WORDS("ip", "-n", netns, "link", "set", "dev", device, "netns", home),
			error) < 0)
		return -EIO;
	if (fetch_rdma(tools, netns, rdma, home, error) < 0)
		return -EIO;
	return tool_change(tools, WORDS("ip", "netns", "delete", netns), error);
}

bool setup_is_intact(json_object *plan)
{
	for (size_t i = 0; i < json_length(json_get(plan, "ends")); i++) {
		json_object *side = json_at(json_get(plan, "ends"), i);

		if (!tool_prints(WORDS("ip", "-n", text_of(side, "netns"), "link", "show", "dev",
				       text_of(side, "device")),
				 ""))
			return false;
	}
	return true;
}

int setup_tear_down(struct tools *tools, json_object *plan, struct error *error)
{
	json_object *ends = json_get(plan, "ends");
	struct error while_namespaces_remain;
	int outcome = 0;

	for (size_t i = 0; i < json_length(ends); i++)
		if (empty_namespace(tools, plan, json_at(ends, i), error) < 0 ||
		    restore_port(tools, json_at(ends, i), error) < 0)
			outcome = -EIO;
	if (json_get_bool(plan, "rdma_moved") && json_get_bool(plan, "rdma_was_shared"))
		tool_change(tools, WORDS("rdma", "system", "set", "netns", "shared"),
			    &while_namespaces_remain);
	return outcome;
}

int setup_load(json_object **plan, struct error *error)
{
	auto_text struct text content = { 0 };
	int rc = file_read(PLAN_FILE, MIB, &content, error);

	if (rc < 0)
		return rc == -ENOENT ? 0 : rc;
	rc = json_parse(content.data, content.length, plan, error);
	if (rc < 0)
		error_prefix(error, PLAN_FILE ": ");
	return rc;
}

int setup_save(json_object *plan, struct error *error)
{
	auto_close int fd = open(PLAN_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	const char *text = json_text(plan);

	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		return error_from_errno(error, "cannot write " PLAN_FILE);
	return 0;
}

void setup_remove_state(void)
{
	unlink(PLAN_FILE);
}
