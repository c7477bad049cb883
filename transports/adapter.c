#include "transports/adapter.h"

#include <linux/ethtool.h>
#include <linux/mempolicy.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/netlink.h"

#define DEEPEST_STACK 4
#define MOST_NODES 1024
#define NODES_IN_WORD (8 * sizeof(unsigned long))

struct link {
	char kind[32];
	uint64_t lower, master; /* 0 if there is none in this namespace */
};

static int on_link(const struct nlmsghdr *message, void *context)
{
	struct attributes all = attributes_of_message(message, sizeof(struct ifinfomsg));
	const struct nlattr *kind =
		attributes_find(attributes_in(attributes_find(all, IFLA_LINKINFO)), IFLA_INFO_KIND);
	struct link *link = context;

	if (kind)
		text_copy(link->kind, sizeof(link->kind), mnl_attr_get_str(kind));
	if (!attributes_find(all, IFLA_LINK_NETNSID))
		attributes_number(all, IFLA_LINK, &link->lower);
	attributes_number(all, IFLA_MASTER, &link->master);
	return MNL_CB_OK;
}

static struct link read_link(struct netlink *netlink, unsigned int index)
{
	struct ifinfomsg *request = mnl_nlmsg_put_extra_header(
		netlink_begin(netlink, RTM_GETLINK, 0), sizeof(*request));
	struct link link = { 0 };

	request->ifi_index = (int)index;
	netlink_finish(netlink, on_link, &link);
	return link;
}

static bool lies_on_one(const struct link *link)
{
	return strstr(link->kind, "vlan") || !strcmp(link->kind, "macsec");
}

static bool has_members(const struct link *link)
{
	return !strcmp(link->kind, "bond") || !strcmp(link->kind, "team") ||
	       !strcmp(link->kind, "bridge");
}

static void add_own_bus(int fd, unsigned int index, struct names *buses)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq call = { .ifr_data = (char *)&driver };

	if (!if_indextoname(index, call.ifr_name) || ioctl(fd, SIOCETHTOOL, &call) < 0)
		return;
	driver.bus_info[sizeof(driver.bus_info) - 1] = '\0';
	text_make_printable(driver.bus_info);
	if (strchr(driver.bus_info, ':'))
		names_add(buses, driver.bus_info);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_buses(struct netlink *netlink, unsigned int index, unsigned int depth,
		      struct names *buses)
{
	struct link link = read_link(netlink, index);
	struct if_nameindex *all;

	if (!lies_on_one(&link) && !has_members(&link))
		add_own_bus(mnl_socket_get_fd(netlink->socket), index, buses);
	if (depth == DEEPEST_STACK)
		return;
	if (lies_on_one(&link) && link.lower)
		add_buses(netlink, (unsigned int)link.lower, depth + 1, buses);
	all = has_members(&link) ? if_nameindex() : NULL;
	for (const struct if_nameindex *each = all; each && each->if_index; each++)
		if (read_link(netlink, each->if_index).master == index)
			add_buses(netlink, each->if_index, depth + 1, buses);
	if (all)
		if_freenameindex(all);
}

void adapter_find(const char *sysfs, const char *netdev, char bus[PCI_ADDRESS_SIZE])
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	auto_names struct names buses = { 0 };

	if (netlink)
		add_buses(netlink, if_nametoindex(netdev), 0, &buses);
	text_copy(bus, PCI_ADDRESS_SIZE, buses.count ? buses.name[0] : "");
	for (size_t i = 1; i < buses.count; i++)
		if (pci_find(sysfs, buses.name[i]).node != pci_find(sysfs, buses.name[0]).node)
			*bus = '\0';
}

bool adapter_memory_begin(const struct pci_place *adapter)
{
	unsigned long nodes[MOST_NODES / NODES_IN_WORD] = { 0 };
	int policy = MPOL_DEFAULT;

	if (adapter->node < 0 || adapter->node >= MOST_NODES ||
	    syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0) < 0 || policy != MPOL_DEFAULT)
		return false;
	nodes[adapter->node / NODES_IN_WORD] = 1UL << adapter->node % NODES_IN_WORD;
	return !syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MOST_NODES + 1);
}

void adapter_memory_end(bool begun)
{
	if (begun)
		syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
}
