#include "cli/loopback_setup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/transport.h"
#include "host/netns.h"

#define PLAN_FILE "/run/warmwire-loopback.json"
#define HOME_NETNS "warmwire-home"
#define ETHERNET_MTU 1500

static SHAPE(original_port, FIELD(original_port, mtu, ALWAYS), FIELD(original_port, up, ALWAYS),
	     FIELD_JSON(original_port, addresses));

SHAPE(loopback_end, FIELD(loopback_end, netns), FIELD(loopback_end, address),
      FIELD(loopback_end, rdma, ALWAYS), FIELD_STRUCT(loopback_end, was, original_port),
      FIELD(loopback_end, device), FIELD(loopback_end, pci), FIELD(loopback_end, port_name),
      FIELD(loopback_end, link), FIELD(loopback_end, speed_bps));

SHAPE(loopback_plan, FIELD_LIST(loopback_plan, ends, loopback_end), FIELD(loopback_plan, mtu),
      FIELD(loopback_plan, rdma_was_shared), FIELD(loopback_plan, rdma_moved));

static int plan_end(struct loopback_end *end, const char *sysfs, const struct port *port,
		    struct error *error)
{
	if (netns_identity(end->netns))
		return error_set(error, EEXIST,
				 "there is a namespace %s already, and it is not ours", end->netns);
	text_copy(end->device, sizeof(end->device), port->device);
	text_copy(end->pci, sizeof(end->pci), port->pci);
	text_copy(end->port_name, sizeof(end->port_name), port->port_name);
	end->rdma = file_list("*", "%s/class/net/%s/device/infiniband", sysfs, port->device);
	end->was = (struct original_port){ port->mtu, port->enabled,
					   tool_read_addresses(port->device, error) };
	return end->was.addresses ? 0 : -EIO;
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

int setup_plan(struct loopback_plan *plan, const char *sysfs, const struct port *const pair[2],
	       unsigned int mtu, struct error *error)
{
	static const struct loopback_end ends[2] = {
		{ .netns = "warmwire-a", .address = "10.250.0.1" },
		{ .netns = "warmwire-b", .address = "10.250.0.2" }
	};
	int rc = choose_mtu(pair, &mtu, error);

	*plan = (struct loopback_plan){ .mtu = mtu };
	for (size_t i = 0; i < ARRAY_SIZE(ends) && !rc; i++) {
		*list_append(&plan->ends) = ends[i];
		rc = plan_end(&plan->ends.item[i], sysfs, pair[i], error);
	}
	return rc;
}

/*
 * RDMA devices can be moved only in exclusive mode, which the kernel grants only while there are no
 * other namespaces. In shared mode every namespace sees them, which serves as well.
 */
static void make_rdma_movable(struct tools *tools, struct loopback_plan *plan)
{
	struct error ignored;

	if (!plan->ends.item[0].rdma.count && !plan->ends.item[1].rdma.count)
		return;
	plan->rdma_was_shared = !tool_prints(WORDS("rdma", "system", "show"), "exclusive");
	plan->rdma_moved = !plan->rdma_was_shared || !tool_change(tools, &ignored, "rdma", "system",
								  "set", "netns", "exclusive");
}

static int build_end(struct tools *tools, const struct loopback_plan *plan,
		     const struct loopback_end *end, struct error *error)
{
	const char *netns = end->netns, *device = end->device;
	auto_text struct text address = { 0 };

	text_addf(&address, "%s/24", end->address);
	if (tool_change(tools, error, "ip", "netns", "add", netns) < 0 ||
	    tool_change(tools, error, "ip", "link", "set", "dev", device, "netns", netns) < 0)
		return -EIO;
	for (size_t i = 0; plan->rdma_moved && i < end->rdma.count; i++)
		if (tool_change(tools, error, "rdma", "dev", "set", end->rdma.name[i], "netns",
				netns) < 0)
			return -EIO;
	if (tool_change(tools, error, "ip", "-n", netns, "link", "set", "dev", "lo", "up") < 0 ||
	    tool_change(tools, error, "ip", "-n", netns, "address", "add", address.data, "dev",
			device) < 0)
		return -EIO;
	return tool_change(tools, error, "ip", "-n", netns, "link", "set", "dev", device, "mtu",
			   number_word(plan->mtu).text, "up");
}

static int save(const struct loopback_plan *plan, struct error *error)
{
	auto_close int fd = open(PLAN_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	auto_json json_object *saved = to_json(loopback_plan, plan);
	const char *text = json_text(saved);

	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		return error_from_errno(error, "cannot write " PLAN_FILE);
	return 0;
}

int setup_build(struct tools *tools, struct loopback_plan *plan, struct error *error)
{
	make_rdma_movable(tools, plan);
	if (!tools->dry_run && save(plan, error) < 0)
		return -EIO;
	list_for_each(end, &plan->ends)
		if (build_end(tools, plan, end, error) < 0)
			return -EIO;
	return 0;
}

static int restore_address(struct tools *tools, const char *device,
			   const struct ip_address *address, struct error *error)
{
	struct number_word metric = number_word(address->metric);
	char prefixed[sizeof(address->local) + 16];
	const char *const extras[][2] = {
		{ "peer", *address->peer ? prefixed : "" },
		{ "broadcast", address->broadcast },
		{ "label", address->label },
		{ "scope", address->scope },
		{ "metric", address->metric ? metric.text : "" },
	};
	const char *words[20] = { "ip",      "address",
				  "replace", *address->peer ? address->local : prefixed,
				  "dev",     device };
	size_t count = 6;

	/* The prefix goes with the peer's address, if there is one. */
	snprintf(prefixed, sizeof(prefixed), "%s/%u",
		 *address->peer ? address->peer : address->local, address->prefixlen);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		if (!*extras[i][1])
			continue;
		words[count++] = extras[i][0];
		words[count++] = extras[i][1];
	}
	if (address->noprefixroute)
		words[count] = "noprefixroute";
	return tool_change_words(tools, error, words);
}

static int restore_port(struct tools *tools, const char *device, const struct original_port *was,
			struct error *error)
{
	struct ip_address address;
	int rc;

	/* One that has been unplugged or renamed must not keep the setup from ever coming down. */
	if (!tools->dry_run && !if_nametoindex(device)) {
		fprintf(stderr, "warmwire: %s is gone, and cannot be restored\n", device);
		return 0;
	}
	rc = tool_change(tools, error, "ip", "link", "set", "dev", device, "mtu",
			 number_word(was->mtu).text, was->up ? "up" : "down");
	for (size_t i = 0; i < json_length(was->addresses) && !rc; i++) {
		from_json(ip_address, json_at(was->addresses, i), &address);
		rc = restore_address(tools, device, &address, error);
	}
	return rc;
}

/* rdma takes a namespace only by name, so our own is given one for a moment. */
static int fetch_rdma(struct tools *tools, const char *netns, const struct names *devices,
		      const char *home, struct error *error)
{
	struct error ignored;
	int rc;

	if (!devices->count)
		return 0;
	rc = tool_change(tools, error, "ip", "netns", "attach", HOME_NETNS, home);
	for (size_t i = 0; i < devices->count && !rc; i++) {
		const char *device = devices->name[i];

		if (tool_prints(WORDS("ip", "netns", "exec", netns, "rdma", "dev", "show", device),
				""))
			rc = tool_change(tools, error, "ip", "netns", "exec", netns, "rdma", "dev",
					 "set", device, "netns", HOME_NETNS);
	}
	tool_change(tools, &ignored, "ip", "netns", "delete", HOME_NETNS);
	return rc;
}

/* A worker may keep the namespace alive, so the devices are fetched, not left to fall out of it. */
static int empty_namespace(struct tools *tools, const struct loopback_plan *plan,
			   const struct loopback_end *end, struct error *error)
{
	const char *netns = end->netns, *device = end->device;
	char home[16];

	if (!netns_identity(netns))
		return 0;
	snprintf(home, sizeof(home), "%d", getpid());
	if (tool_prints(WORDS("ip", "-n", netns, "link", "show", "dev", device), "") &&
	    tool_change(tools, error, "ip", "-n", netns, "link", "set", "dev", device, "netns",
			home) < 0)
		return -EIO;
	if (plan->rdma_moved && fetch_rdma(tools, netns, &end->rdma, home, error) < 0)
		return -EIO;
	return tool_change(tools, error, "ip", "netns", "delete", netns);
}

bool setup_is_intact(const struct loopback_plan *plan)
{
	list_for_each(end, &plan->ends)
		if (!tool_prints(WORDS("ip", "-n", end->netns, "link", "show", "dev", end->device),
				 ""))
			return false;
	return true;
}

int setup_tear_down(struct tools *tools, const struct loopback_plan *plan, struct error *error)
{
	struct error while_namespaces_remain;
	int outcome = 0;

	list_for_each(end, &plan->ends)
		if (empty_namespace(tools, plan, end, error) < 0 ||
		    restore_port(tools, end->device, &end->was, error) < 0)
			outcome = -EIO;
	if (plan->rdma_moved && plan->rdma_was_shared)
		tool_change(tools, &while_namespaces_remain, "rdma", "system", "set", "netns",
			    "shared");
	return outcome;
}

int setup_load(struct loopback_plan *plan, struct error *error)
{
	auto_text struct text content = { 0 };
	auto_json json_object *saved = NULL;
	int rc = file_read(PLAN_FILE, MIB, &content, error);

	if (rc < 0)
		return rc == -ENOENT ? 0 : rc;
	rc = json_parse(content.data, content.length, &saved, error);
	from_json(loopback_plan, saved, plan);
	if (!rc && plan->ends.count != ROLE_COUNT)
		rc = error_set(error, EINVAL, "it does not describe two ports");
	if (rc < 0)
		error_prefix(error, PLAN_FILE ": ");
	return rc;
}

void setup_remove_state(void)
{
	unlink(PLAN_FILE);
}
