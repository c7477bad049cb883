#include "transports/socket/route.h"

#include <linux/rtnetlink.h>
#include <sys/ioctl.h>

#include "common/netlink.h"

struct route {
	bool unicast;
	uint64_t device, mtu; /* 0 if it has none */
};

static int on_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *head = mnl_nlmsg_get_payload(message);
	struct attributes all = attributes_of_message(message, sizeof(*head));
	struct route *route = context;

	route->unicast = head->rtm_type == RTN_UNICAST;
	attributes_number(all, RTA_OIF, &route->device);
	attributes_number(attributes_in(attributes_find(all, RTA_METRICS)), RTAX_MTU, &route->mtu);
	return MNL_CB_OK;
}

static void add_address(struct nlmsghdr *request, uint16_t type, const union address *address)
{
	if (address->any.sa_family == AF_INET)
		mnl_attr_put(request, type, sizeof(address->v4.sin_addr), &address->v4.sin_addr);
	else
		mnl_attr_put(request, type, sizeof(address->v6.sin6_addr), &address->v6.sin6_addr);
}

/* Returns whether there is a route to another host. */
static bool look_up(struct netlink *netlink, const union address *from, const union address *to,
		    unsigned int flags, struct route *route)
{
	struct nlmsghdr *request = netlink_begin(netlink, RTM_GETROUTE, 0);
	struct rtmsg *head = mnl_nlmsg_put_extra_header(request, sizeof(*head));
	uint8_t bits = to->any.sa_family == AF_INET ? 32 : 128;

	*head = (struct rtmsg){ (uint8_t)to->any.sa_family, bits, bits, .rtm_flags = flags };
	add_address(request, RTA_SRC, from);
	add_address(request, RTA_DST, to);
	if (to->any.sa_family == AF_INET6 && to->v6.sin6_scope_id)
		mnl_attr_put_u32(request, RTA_OIF, to->v6.sin6_scope_id);
	return !netlink_finish(netlink, on_route, route) && route->unicast;
}

static unsigned int device_mtu(int fd, uint64_t index)
{
	struct ifreq call = { .ifr_ifindex = (int)index };

	if (ioctl(fd, SIOCGIFNAME, &call) < 0 || ioctl(fd, SIOCGIFMTU, &call) < 0)
		return 0;
	return (unsigned int)call.ifr_mtu;
}

unsigned int route_mtu(const union address *from, const union address *to)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	struct route taken = { 0 }, given = { 0 };
	unsigned int device;

	if (!netlink || !look_up(netlink, from, to, 0, &taken) ||
	    !look_up(netlink, from, to, RTM_F_FIB_MATCH, &given))
		return 0;
	device = device_mtu(mnl_socket_get_fd(netlink->socket), taken.device);
	return given.mtu ? (unsigned int)MIN(given.mtu, device) : device;
}
