/* One netlink request at a time, and its replies. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdalign.h>

#include "common/util.h"

struct netlink {
	struct mnl_socket *socket;
	uint32_t sequence;
	alignas(struct nlmsghdr) char buffer[32 * KIB];
};

/* NULL with errno if it fails. */
struct netlink *netlink_open(int bus);
void netlink_close(struct netlink **netlink);

#define auto_netlink __attribute__((cleanup(netlink_close)))

struct nlmsghdr *netlink_begin(struct netlink *netlink, uint16_t type, uint16_t flags);

/* Sends what was begun, and calls @take with each reply. Returns a negative errno. */
int netlink_finish(struct netlink *netlink, mnl_cb_t take, void *context);

/* A run of attributes. An absent one is empty. */
struct attributes {
	const void *start;
	size_t length;
};

struct attributes attributes_of_message(const struct nlmsghdr *message, size_t header_size);
struct attributes attributes_in(const struct nlattr *nest);

/* The first of @type after @previous, which may be NULL. */
const struct nlattr *attributes_next(struct attributes attributes, const struct nlattr *previous,
				     uint16_t type);

static inline const struct nlattr *attributes_find(struct attributes attributes, uint16_t type)
{
	return attributes_next(attributes, NULL, type);
}

/* Takes any width. Leaves *@value alone, and returns false, if there is no such number. */
bool attributes_number(struct attributes attributes, uint16_t type, uint64_t *value);
