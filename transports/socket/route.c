#include "transports/socket/route.h"

#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/file.h"
#include "common/util.h"

struct route_message {
	struct nlmsghdr head;
	struct rtmsg route;
	char attributes[4096];
};

static void add_attribute(struct route_message *message, uint16_t type, const void *value,
			  size_t size)
{
	struct rtattr head = { (uint16_t)RTA_LENGTH(size), type };
	char *end = (char *)message + message->head.nlmsg_len;

	memcpy(end, &head, sizeof(head));
	memcpy(end + sizeof(head), value, size);
	message->head.nlmsg_len += RTA_SPACE(size);
}

static void add_address(struct route_message *message, uint16_t type, const union address *address)
{
	if (address->any.sa_family == AF_INET)
		add_attribute(message, type, &address->v4.sin_addr, sizeof(address->v4.sin_addr));
	else
		add_attribute(message, type, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
}

/* The kernel answers before send() returns. Returns whether it was with a route to another host. */
static bool look_up(int fd, const union address *from, const union address *to, unsigned int flags,
		    struct route_message *message)
{
	uint8_t bits = to->any.sa_family == AF_INET ? 32 : 128;

	*message = (struct route_message){
		.head = { NLMSG_LENGTH(sizeof(struct rtmsg)), RTM_GETROUTE, NLM_F_REQUEST },
		.route = { (uint8_t)to->any.sa_family, bits, bits, .rtm_flags = flags },
	};
	add_address(message, RTA_SRC, from);
	add_address(message, RTA_DST, to);
	if (to->any.sa_family == AF_INET6 && to->v6.sin6_scope_id)
		add_attribute(message, RTA_OIF, &to->v6.sin6_scope_id, sizeof(uint32_t));
	return send(fd, message, message->head.nlmsg_len, 0) > 0 &&
	       recv(fd, message, sizeof(*message), MSG_DONTWAIT) >= message->head.nlmsg_len &&
	       message->head.nlmsg_type == RTM_NEWROUTE && message->route.rtm_type == RTN_UNICAST &&
	       message->head.nlmsg_len <= sizeof(*message);
}

static struct rtattr *find_attribute(struct rtattr *attribute, size_t bytes, uint16_t type)
{
	for (int left = (int)bytes; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
		if (attribute->rta_type == type)
			return attribute;
	return NULL;
}

static struct rtattr *attribute_of(struct route_message *message, uint16_t type)
{
	return find_attribute(RTM_RTA(&message->route), RTM_PAYLOAD(&message->head), type);
}

static uint32_t number_in(const struct rtattr *attribute)
{
	uint32_t number = 0;

	if (attribute && RTA_PAYLOAD(attribute) == sizeof(number))
		memcpy(&number, RTA_DATA(attribute), sizeof(number));
	return number;
}

static unsigned int device_mtu(int fd, uint32_t index)
{
	struct ifreq call = { .ifr_ifindex = (int)index };

	if (ioctl(fd, SIOCGIFNAME, &call) < 0 || ioctl(fd, SIOCGIFMTU, &call) < 0)
		return 0;
	return (unsigned int)call.ifr_mtu;
}

unsigned int route_mtu(const union address *from, const union address *to)
{
	auto_close int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct route_message message;
	struct rtattr *metrics;
	unsigned int device, given = 0;

	if (fd < 0 || !look_up(fd, from, to, 0, &message))
		return 0;
	device = device_mtu(fd, number_in(attribute_of(&message, RTA_OIF)));
	if (!look_up(fd, from, to, RTM_F_FIB_MATCH, &message))
		return 0;
	metrics = attribute_of(&message, RTA_METRICS);
	if (metrics)
		given = number_in(
			find_attribute(RTA_DATA(metrics), RTA_PAYLOAD(metrics), RTAX_MTU));
	return given ? MIN(given, device) : device;
}
