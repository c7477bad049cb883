#include "host/ports/reader.h"

#include <limits.h>
#include <linux/gen_stats.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "host/ports/drivers.h"
#include "host/ports/ethtool_ioctl.h"
#include "host/ports/ethtool_netlink.h"

#define DEEPEST_STACK 4

struct folder {
	char path[PATH_MAX / 2];
};

static struct folder folder_of(const char *sysfs, const char *device)
{
	struct folder folder;

	snprintf(folder.path, sizeof(folder.path), "%s/class/net/%s", sysfs, device);
	return folder;
}

/* A VLAN and the like lie on one device. A bond lies on several, and stands for itself. */
static void find_lower(const char *sysfs, struct port *port)
{
	for (int depth = 0; depth < DEEPEST_STACK; depth++) {
		struct folder folder = folder_of(sysfs, *port->lower ? port->lower : port->device);
		auto_names struct names lower = file_list("lower_*", "%s", folder.path);

		if (lower.count != 1 || file_exists("%s/device", folder.path))
			return;
		text_copy(port->lower, sizeof(port->lower), lower.name[0] + strlen("lower_"));
	}
}

/* An unknown speed reads as -1, or on old kernels as that in 16 or 32 bits. */
static void read_link(const char *folder, struct port *port)
{
	long long speed = file_read_number(0, "%s/speed", folder);
	char flags[24];

	file_read_attribute(flags, sizeof(flags), "%s/flags", folder);
	port->enabled = strtoul(flags, NULL, 16) & IFF_UP;
	port->up = file_read_number(0, "%s/carrier", folder) == 1;
	port->carrier_changes = (uint64_t)file_read_number(0, "%s/carrier_changes", folder);
	port->ethernet = file_read_number(0, "%s/type", folder) == ARPHRD_ETHER &&
			 !file_exists("%s/wireless", folder);
	if (port->up && speed > 0 && speed != UINT16_MAX && speed != UINT32_MAX)
		port->speed = (uint64_t)speed * MEGABIT;
}

static void read_card(const char *folder, struct port *port)
{
	auto_names struct names rdma = file_list("*", "%s/device/infiniband", folder);

	file_read_attribute(port->port_name, sizeof(port->port_name), "%s/phys_port_name", folder);
	if (!file_read_attribute(port->card, sizeof(port->card), "%s/phys_switch_id", folder) &&
	    rdma.count)
		file_read_attribute(port->card, sizeof(port->card),
				    "%s/device/infiniband/%s/sys_image_guid", folder, rdma.name[0]);
	if (!port->card[strspn(port->card, "0:")])
		port->card[0] = '\0';
	text_make_printable(port->port_name);
	text_make_printable(port->card);
}

static void read_hardware(const char *folder, struct port *port)
{
	port->hardware = file_exists("%s/device", folder);
	port->node = (int)file_read_number(-1, "%s/device/numa_node", folder);
	if (!port->hardware)
		return;
	port->virtual_function = file_exists("%s/device/physfn", folder);
	port->pcie = pcie_read(folder, "device", "current");
	port->pcie_best = pcie_read(folder, "device", "max");
	port->pcie_slot = pcie_read(folder, "device/..", "max");
	read_card(folder, port);
}

static void add_file(struct statistics *statistics, const char *name, const char *folder,
		     const char *file)
{
	long long value = file_read_number(-1, "%s/%s", folder, file);

	if (value >= 0)
		statistics_add(statistics, name, SIZE_MAX, (uint64_t)value);
}

static void add_slingshot_telemetry(const char *folder, struct statistics *statistics)
{
	static const char *const patterns[] = { "hni_sts_?x_ok_octets", "hni_pcs_fecl_errors_?" };
	auto_text struct text telemetry = { 0 };

	text_addf(&telemetry, "%s/device/telemetry", folder);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		auto_names struct names files = file_list(patterns[i], "%s", telemetry.data);

		for (size_t j = 0; j < files.count; j++)
			add_file(statistics, files.name[j], telemetry.data, files.name[j]);
	}
}

/* The root's count includes those of the queues below it. */
static int on_qdisc(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	struct attributes all = attributes_of_message(message, sizeof(*qdisc));
	struct attributes kind = attributes_in(attributes_find(all, TCA_KIND));
	struct attributes queue = attributes_in(
		attributes_find(attributes_in(attributes_find(all, TCA_STATS2)), TCA_STATS_QUEUE));
	struct port *port = context;

	if ((unsigned int)qdisc->tcm_ifindex == port->index && qdisc->tcm_parent == TC_H_ROOT &&
	    queue.length >= sizeof(struct gnet_stats_queue) && kind.length &&
	    strncmp(kind.start, "noqueue", kind.length) != 0)
		counters_set(&port->counters, PORT_QDISC_DROPS,
			     ((const struct gnet_stats_queue *)queue.start)->drops);
	return MNL_CB_OK;
}

static int on_link(const struct nlmsghdr *message, void *context)
{
	struct attributes all = attributes_of_message(message, sizeof(struct ifinfomsg));
	struct attributes found = attributes_in(attributes_find(all, IFLA_STATS64));
	struct rtnl_link_stats64 counts = { 0 };
	struct port *port = context;
	uint64_t most = 0;

	attributes_number(all, IFLA_MAX_MTU, &most);
	if (found.length)
		memcpy(&counts, found.start, MIN(found.length, sizeof(counts)));
	port->kernel.known = found.length;
	port->kernel.rx_bytes = counts.rx_bytes;
	port->kernel.tx_bytes = counts.tx_bytes;
	port->max_mtu = (unsigned int)most;
	return MNL_CB_OK;
}

static void read_routing_netlink(struct port *port)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	struct ifinfomsg *link;

	if (!netlink)
		return;
	link = mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETLINK, 0), sizeof(*link));
	link->ifi_index = (int)port->index;
	netlink_finish(netlink, on_link, port);
	mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETQDISC, NLM_F_DUMP),
				   sizeof(struct tcmsg));
	netlink_finish(netlink, on_qdisc, port);
}

static int read_counters(const char *folder, const char *device, struct port *port,
			 struct error *error)
{
	struct statistics statistics = { 0 };
	uint64_t began = clock_now();
	int by_ioctl = ethtool_ioctl_read(device, port, &statistics, error), by_netlink;

	port->time = began + (clock_now() - began) / 2;
	by_netlink = ethtool_netlink_read(port, &statistics, error);
	add_file(&statistics, "carrier-downs", folder, "carrier_down_count");
	if (!strcmp(port->driver, "cxi_eth"))
		add_slingshot_telemetry(folder, &statistics);
	/* The standard groups count differently, and must not stand in for one sample. */
	if (!by_ioctl)
		drivers_translate(port, &statistics);
	statistics_free(&statistics);
	read_routing_netlink(port);
	return by_ioctl < 0 || by_netlink < 0 ? -EIO : 0;
}

int port_read(const char *sysfs, const char *device, struct port *port, struct error *error)
{
	struct folder folder = folder_of(sysfs, device);

	memset(port, 0, sizeof(*port));
	text_copy(port->device, sizeof(port->device), device);
	port->mtu = (unsigned int)file_read_number(0, "%s/mtu", folder.path);
	find_lower(sysfs, port);
	if (*port->lower) {
		device = port->lower;
		folder = folder_of(sysfs, device);
	}
	port->index = if_nametoindex(device);
	if (!port->index)
		return error_set(error, ENODEV, "there is no such device");
	/* sysfs shows the namespace of whoever mounted it, where the name may be another's. */
	if (file_read_number(0, "%s/ifindex", folder.path) != port->index)
		return error_set(error, ENODEV, "%s is missing, or of another namespace",
				 folder.path);
	read_link(folder.path, port);
	read_hardware(folder.path, port);
	return read_counters(folder.path, device, port, error);
}

int port_read_module(const struct port *port, struct module *module, struct error *error)
{
	int rc = ethtool_netlink_read_module(port->index, module, error);

	if (rc == -EOPNOTSUPP)
		rc = ethtool_ioctl_read_module(*port->lower ? port->lower : port->device, module,
					       error);
	/* An empty cage is an error of each driver's own choosing. */
	return rc == -EOPNOTSUPP || rc == -EPERM || (rc < 0 && !port->up) ? -ENOMEDIUM : rc;
}
