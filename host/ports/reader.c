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

/* A module that is swapped takes the link down. This is for what else may change in one. */
#define MODULE_KEPT_FOR HOUR

struct folder {
	char path[PATH_MAX / 2];
};

static struct folder folder_of(const char *sysfs, const char *device)
{
	struct folder folder;

	snprintf(folder.path, sizeof(folder.path), "%s/class/net/%s", sysfs, device);
	return folder;
}

/* The last 8 of an IPoIB address's 20 bytes are its port's GUID. */
static bool read_port_guid(const char *folder, char guid[24])
{
	char address[64];

	if (file_read_number(0, "%s/type", folder) != ARPHRD_INFINIBAND ||
	    !file_read_attribute(address, sizeof(address), "%s/address", folder) ||
	    strlen(address) != 20 * 3 - 1)
		return false;
	return text_copy_printable(guid, 24, address + 12 * strlen("00:"));
}

/* An IPoIB partition has only its parent's index, which may be of another namespace. */
static bool find_ipoib_parent(const char *sysfs, const char *folder, char parent[IF_NAMESIZE])
{
	long long index = file_read_number(0, "%s/iflink", folder);
	auto_names struct names netdevs = { 0 };
	char own[24], other[24];

	if (index == file_read_number(0, "%s/ifindex", folder) || !read_port_guid(folder, own))
		return false;
	netdevs = file_list("*", "%s/class/net", sysfs);
	for (size_t i = 0; i < netdevs.count; i++) {
		struct folder each = folder_of(sysfs, netdevs.name[i]);

		if (file_read_number(0, "%s/ifindex", each.path) == index &&
		    read_port_guid(each.path, other) && !strcmp(own, other))
			return text_copy_printable(parent, IF_NAMESIZE, netdevs.name[i]);
	}
	return false;
}

/* A VLAN and the like lie on one device. A bond lies on several, and stands for itself. */
void port_find_lower(const char *sysfs, const char *device, char found[IF_NAMESIZE])
{
	*found = '\0';
	for (int depth = 0; depth < DEEPEST_STACK; depth++) {
		struct folder folder = folder_of(sysfs, *found ? found : device);
		auto_names struct names lower = { 0 };

		if (file_exists("%s/device", folder.path))
			return;
		lower = file_list("lower_*", "%s", folder.path);
		if (lower.count == 1)
			text_copy(found, IF_NAMESIZE, lower.name[0] + strlen("lower_"));
		else if (!find_ipoib_parent(sysfs, folder.path, found))
			return;
	}
}

static const char *physical_device(const struct port *port)
{
	return *port->lower ? port->lower : port->device;
}

static uint64_t read_carrier_changes(const char *folder)
{
	return (uint64_t)file_read_number(0, "%s/carrier_changes", folder);
}

bool port_carrier_has_changed(const char *sysfs, const struct port *port)
{
	return read_carrier_changes(folder_of(sysfs, physical_device(port)).path) !=
	       port->carrier_changes;
}

/* None of this goes to the driver. */
static void read_state(const char *folder, struct port *port)
{
	char flags[24];

	file_read_attribute(flags, sizeof(flags), "%s/flags", folder);
	port->enabled = strtoul(flags, NULL, 16) & IFF_UP;
	port->up = file_read_number(0, "%s/carrier", folder) == 1;
	port->carrier_changes = read_carrier_changes(folder);
}

/* An unknown speed reads as -1, or on old kernels as that in 16 or 32 bits. */
static uint64_t read_speed(const char *folder)
{
	long long speed = file_read_number(0, "%s/speed", folder);

	return speed > 0 && speed != UINT16_MAX && speed != UINT32_MAX ? (uint64_t)speed * MEGABIT
								       : 0;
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

static void read_constants(const char *folder, struct port *port)
{
	port->ethernet = file_read_number(0, "%s/type", folder) == ARPHRD_ETHER &&
			 !file_exists("%s/wireless", folder);
	port->hardware = file_exists("%s/device", folder);
	port->node = (int)file_read_number(-1, "%s/device/numa_node", folder);
	if (!port->hardware)
		return;
	port->virtual_function = file_exists("%s/device/physfn", folder);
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
	static const char *const patterns[] = { "hni_sts_?x_ok_octets", "hni_pcs_fecl_errors_?",
						"hni_pause_recv_?", "hni_pause_xoff_sent_?" };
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

/* The kernel has 0 for what a driver does not count, so only a count that has moved is known. */
static void take_kernel_errors(struct port *port, const struct rtnl_link_stats64 *counts)
{
	if (counts->rx_crc_errors && !counters_have(&port->counters, PORT_CRC_ERRORS))
		counters_set(&port->counters, PORT_CRC_ERRORS, counts->rx_crc_errors);
	if (counts->rx_missed_errors)
		counters_set(&port->counters, PORT_OUT_OF_BUFFER, counts->rx_missed_errors);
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
	if (port->hardware && !drivers_have_table(port->driver))
		take_kernel_errors(port, &counts);
	return MNL_CB_OK;
}

static void read_routing_netlink(struct port *port, bool whole)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	struct ifinfomsg *link;

	if (!netlink)
		return;
	/* The kernel's counts make some drivers ask their firmware, and a table's are better. */
	if (whole || !port->known_driver || !counters_have(&port->counters, PORT_RX_BYTES)) {
		link = mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETLINK, 0),
						  sizeof(*link));
		link->ifi_index = (int)port->index;
		netlink_finish(netlink, on_link, port);
	}
	mnl_nlmsg_put_extra_header(netlink_begin(netlink, RTM_GETQDISC, NLM_F_DUMP),
				   sizeof(struct tcmsg));
	netlink_finish(netlink, on_qdisc, port);
}

static int read_driver_counters(const char *folder, struct statistics *statistics, bool whole,
				struct port *port, struct error *error)
{
	uint64_t began = clock_now();
	int rc = whole || statistics->count
			 ? ethtool_ioctl_read(physical_device(port), port, statistics, error)
			 : 0;
	size_t named = statistics->count;

	port->time = began + (clock_now() - began) / 2;
	if (!strcmp(port->driver, "cxi_eth"))
		add_slingshot_telemetry(folder, statistics);
	drivers_translate(port, statistics);
	statistics->count = named;
	return rc;
}

static int read_counters(const char *folder, struct port_memory *memory, bool whole,
			 struct port *port, struct error *error)
{
	int by_ioctl = read_driver_counters(folder, &memory->statistics, whole, port, error);
	int by_netlink = ethtool_netlink_read(port, &memory->queries, error);
	struct statistics kernel = { 0 };

	add_file(&kernel, "carrier-downs", folder, "carrier_down_count");
	drivers_add_standard(port, &kernel);
	statistics_free(&kernel);
	/* The standard groups count differently, and must not stand in for one sample. */
	if (by_ioctl < 0)
		port->counters = (struct port_counters){ 0 };
	read_routing_netlink(port, whole);
	return by_ioctl < 0 || by_netlink < 0 ? -EIO : 0;
}

static bool is_same_link(const struct port *a, const struct port *b)
{
	return a->index == b->index && !strcmp(a->lower, b->lower) && a->enabled == b->enabled &&
	       a->up == b->up && a->carrier_changes == b->carrier_changes;
}

static void recall_facts(const struct port *last, struct port *port)
{
	unsigned int mtu = port->mtu;

	*port = *last;
	port->mtu = mtu;
	port->counters = (struct port_counters){ 0 };
	port->fec_bin_count = 0;
	port->kernel.known = false;
}

/* The names of the statistics can change while their number does not, as with PFC's priorities. */
static void renew_facts(const char *folder, struct port_memory *memory, struct port *port)
{
	statistics_free(&memory->statistics);
	memory->queries = ALL_QUERIES;
	port->speed = port->up ? read_speed(folder) : 0;
	port->down_reason[0] = '\0';
}

static int find_port(const char *sysfs, const char *device, struct port *port, struct error *error)
{
	struct folder folder = folder_of(sysfs, device);

	memset(port, 0, sizeof(*port));
	text_copy(port->device, sizeof(port->device), device);
	port->mtu = (unsigned int)file_read_number(0, "%s/mtu", folder.path);
	port_find_lower(sysfs, device, port->lower);
	folder = folder_of(sysfs, physical_device(port));
	port->index = if_nametoindex(physical_device(port));
	if (!port->index)
		return error_set(error, ENODEV, "there is no such device");
	/* sysfs shows the namespace of whoever mounted it, where the name may be another's. */
	if (file_read_number(0, "%s/ifindex", folder.path) != port->index)
		return error_set(error, ENODEV, "%s is missing, or of another namespace",
				 folder.path);
	read_state(folder.path, port);
	return 0;
}

int port_read_again(const char *sysfs, const char *device, struct port_memory *memory,
		    struct port *port, struct error *error)
{
	int rc = find_port(sysfs, device, port, error);
	struct folder folder = folder_of(sysfs, physical_device(port));
	bool whole;

	if (rc < 0)
		return rc;
	if (memory->readings && is_same_link(&memory->last, port)) {
		recall_facts(&memory->last, port);
	} else {
		memory->readings = 0;
		read_constants(folder.path, port);
	}
	whole = memory->readings++ % READINGS_OF_FACTS == 0;
	if (whole)
		renew_facts(folder.path, memory, port);
	if (port->hardware)
		port->pcie = pcie_read(folder.path, "device", "current");
	rc = read_counters(folder.path, memory, whole, port, error);
	memory->last = *port;
	if (rc < 0)
		memory->readings = 0;
	return rc;
}

int port_read(const char *sysfs, const char *device, struct port *port, struct error *error)
{
	struct port_memory memory = { 0 };
	int rc = port_read_again(sysfs, device, &memory, port, error);

	statistics_free(&memory.statistics);
	return rc;
}

int port_read_module_again(const struct port *port, struct cage_memory *memory,
			   struct module *module, struct error *error)
{
	int rc;

	if (!port->up || !is_same_link(&memory->port, port) ||
	    port->time - memory->port.time > MODULE_KEPT_FOR)
		*memory = (struct cage_memory){ .port = *port };
	rc = ethtool_netlink_read_module(port->index, &memory->module, module, error);
	if (rc == -EOPNOTSUPP)
		rc = ethtool_ioctl_read_module(physical_device(port), &memory->module, module,
					       error);
	if (rc < 0)
		memory->module.count = 0;
	/* An empty cage is an error of each driver's own choosing. */
	return rc == -EOPNOTSUPP || rc == -EPERM || (rc < 0 && !port->up) ? -ENOMEDIUM : rc;
}

int port_read_module(const struct port *port, struct module *module, struct error *error)
{
	return port_read_module_again(port, &(struct cage_memory){ 0 }, module, error);
}
