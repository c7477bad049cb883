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

#define DEEPEST_STACK 4
#define MOST_NODES 1024
#define NODES_IN_WORD (8 * sizeof(unsigned long))

struct link {
	char kind[32];
	unsigned int lower, master; /* 0 if there is none in this namespace */
};

#define for_each_attribute(each, first, bytes)                                                     \
	for (int left = (int)(bytes); left > 0; left = 0)                                          \
		for (const struct rtattr *(each) = (first); RTA_OK(each, left);                    \
		     (each) = RTA_NEXT(each, left))

static void read_kind(const struct rtattr *info, struct link *link)
{
	for_each_attribute(each, RTA_DATA(info), RTA_PAYLOAD(info))
		if (each->rta_type == IFLA_INFO_KIND && RTA_PAYLOAD(each) < sizeof(link->kind))
			memcpy(link->kind, RTA_DATA(each), RTA_PAYLOAD(each));
}

/* The kernel answers before send() returns. */
static struct link read_link(int fd, unsigned int index)
{
	struct {
		struct nlmsghdr head;
		struct ifinfomsg link;
		char attributes[8192];
	} message = { .head = { NLMSG_LENGTH(sizeof(message.link)), RTM_GETLINK, NLM_F_REQUEST },
		      .link = { .ifi_index = (int)index } };
	struct link link = { 0 };
	bool elsewhere = false;

	if (send(fd, &message, message.head.nlmsg_len, 0) < 0 ||
	    recv(fd, &message, sizeof(message), MSG_DONTWAIT) < message.head.nlmsg_len ||
	    message.head.nlmsg_type != RTM_NEWLINK)
		return link;
	for_each_attribute(each, IFLA_RTA(&message.link), IFLA_PAYLOAD(&message.head)) {
		if (each->rta_type == IFLA_LINKINFO)
			read_kind(each, &link);
		else if (each->rta_type == IFLA_LINK || each->rta_type == IFLA_MASTER)
			memcpy(each->rta_type == IFLA_LINK ? &link.lower : &link.master,
			       RTA_DATA(each), sizeof(link.lower));
		elsewhere |= each->rta_type == IFLA_LINK_NETNSID;
	}
	link.lower = elsewhere ? 0 : link.lower;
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
		names_addf(buses, "%s", driver.bus_info);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_buses(int fd, unsigned int index, unsigned int depth, struct names *buses)
{
	struct link link = read_link(fd, index);
	struct if_nameindex *all;

	if (!lies_on_one(&link) && !has_members(&link))
		add_own_bus(fd, index, buses);
	if (depth == DEEPEST_STACK)
		return;
	if (lies_on_one(&link) && link.lower)
		add_buses(fd, link.lower, depth + 1, buses);
	all = has_members(&link) ? if_nameindex() : NULL;
	for (const struct if_nameindex *each = all; each && each->if_index; each++)
		if (read_link(fd, each->if_index).master == index)
			add_buses(fd, each->if_index, depth + 1, buses);
	if (all)
		if_freenameindex(all);
}

void adapter_find(const char *sysfs, const char *netdev, char bus[PCI_ADDRESS_SIZE])
{
	auto_close int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	auto_names struct names buses = { 0 };

	add_buses(fd, if_nametoindex(netdev), 0, &buses);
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
