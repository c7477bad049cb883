#include "common/netlink.h"

#include <errno.h>
#include <string.h>

struct netlink *netlink_open(int bus)
{
	struct netlink *netlink = must_resize(NULL, 1, sizeof(*netlink));

	netlink->sequence = 0;
	netlink->socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID) < 0)
		netlink_close(&netlink);
	return netlink;
}

void netlink_close(struct netlink **netlink)
{
	if (*netlink && (*netlink)->socket)
		mnl_socket_close((*netlink)->socket);
	free(*netlink);
	*netlink = NULL;
}

struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(netlink->buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | (flags ? flags : NLM_F_ACK);
	request->nlmsg_seq = ++netlink->sequence;
	return request;
}

int netlink_finish(struct netlink *netlink, mnl_cb_t take, void *context)
{
	const struct nlmsghdr *request = (const struct nlmsghdr *)netlink->buffer;
	ssize_t rc = mnl_socket_sendto(netlink->socket, request, request->nlmsg_len);

	while (rc > 0) {
		rc = mnl_socket_recvfrom(netlink->socket, netlink->buffer, sizeof(netlink->buffer));
		if (rc > 0)
			rc = mnl_cb_run(netlink->buffer, (size_t)rc, netlink->sequence,
					mnl_socket_get_portid(netlink->socket), take, context);
	}
	return rc < 0 ? -errno : 0;
}

struct attributes attributes_of_message(const struct nlmsghdr *message, size_t header_size)
{
	size_t length = mnl_nlmsg_get_payload_len(message);

	return (struct attributes){ mnl_nlmsg_get_payload_offset(message, header_size),
				    length - MIN(length, MNL_ALIGN(header_size)) };
}

struct attributes attributes_in(const struct nlattr *nest)
{
	if (!nest)
		return (struct attributes){ 0 };
	return (struct attributes){ mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest) };
}

const struct nlattr *attributes_next(struct attributes attributes, const struct nlattr *previous,
				     uint16_t type)
{
	const struct nlattr *at = previous ? mnl_attr_next(previous) : attributes.start;
	const char *end;

	if (!attributes.length)
		return NULL;
	end = (const char *)attributes.start + attributes.length;
	for (; mnl_attr_ok(at, (int)(end - (const char *)at)); at = mnl_attr_next(at))
		if (mnl_attr_get_type(at) == type)
			return at;
	return NULL;
}

bool attributes_number(struct attributes attributes, uint16_t type, uint64_t *value)
{
	const struct nlattr *found = attributes_find(attributes, type);

	switch (found ? mnl_attr_get_payload_len(found) : 0) {
	case sizeof(uint8_t):
		*value = mnl_attr_get_u8(found);
		return true;
	case sizeof(uint16_t):
		*value = mnl_attr_get_u16(found);
		return true;
	case sizeof(uint32_t):
		*value = mnl_attr_get_u32(found);
		return true;
	case sizeof(uint64_t):
		*value = mnl_attr_get_u64(found);
		return true;
	default:
		return false;
	}
}
