#include "transports/site.h"

#include <ifaddrs.h>
#include <string.h>

#include "common/text.h"
#include "transports/adapter.h"

/* What is known of a site beforehand. An address of family 0 is an unknown one. */
struct clues {
	union address address, other;
	char device[IF_NAMESIZE];
};

static int read_clues(struct clues *clues, const struct end_request *request, struct error *error)
{
	const char *address = request->address, *device = request->device, *other = request->other;

	if (*address && address_parse(address, &clues->address, clues->device, error) < 0)
		return -EINVAL;
	if (*other && address_parse(other, &clues->other, NULL, error) < 0)
		return -EINVAL;
	if (*device)
		text_copy(clues->device, sizeof(clues->device), device);
	if (*clues->device && !if_nametoindex(clues->device))
		return error_set(error, ENODEV, "there is no device %s", clues->device);
	return 0;
}

/* Connecting a datagram socket sends nothing, but makes the kernel choose a source. */
static int follow_route(struct clues *clues, struct error *error)
{
	auto_close int fd = socket(clues->other.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(clues->address);

	if (address_is_link_local(&clues->other))
		return error_set(error, EINVAL, "%s is link-local, so this end needs a device",
				 address_format(&clues->other).text);
	address_set_port(&clues->other, 1);
	if (fd < 0 || connect(fd, &clues->other.any, address_length(&clues->other)) < 0 ||
	    getsockname(fd, &clues->address.any, &length) < 0)
		return error_from_errno(error, "no route to %s",
					address_format(&clues->other).text);
	address_set_port(&clues->address, 0);
	return 0;
}

/* How well one of the namespace's addresses fits; 0 for not at all. */
static int fitness(const struct clues *clues, const struct site *site, bool loopback)
{
	const union address *address = &site->address;
	sa_family_t family = clues->other.any.sa_family;

	if (*clues->device && strcmp(clues->device, site->device) != 0)
		return 0;
	if (address_equal(address, &clues->address))
		return 2;
	/* All of 127/8 is local, though only one address is listed. */
	if (clues->address.any.sa_family)
		return loopback && address_is_loopback(&clues->address) &&
		       address->any.sa_family == clues->address.any.sa_family;
	if (family && family != address->any.sa_family)
		return 0;
	return 1 + (address_is_link_local(address) == address_is_link_local(&clues->other)) +
	       (address->any.sa_family == AF_INET);
}

static int explain_absence(const struct clues *clues, struct error *error)
{
	sa_family_t family = clues->other.any.sa_family;

	if (clues->address.any.sa_family)
		return error_set(error, EADDRNOTAVAIL, "%s is not an address of %s",
				 address_format(&clues->address).text,
				 *clues->device ? clues->device : "any device in this namespace");
	return error_set(error, EADDRNOTAVAIL, "%s has no %s address", clues->device,
			 family == AF_INET ? "IPv4" : (family == AF_INET6 ? "IPv6" : "IP"));
}

static int search_devices(const struct clues *clues, struct site *best, struct error *error)
{
	struct ifaddrs *entries;
	unsigned int flags = 0;
	int best_fit = 0;

	if (getifaddrs(&entries) < 0)
		return error_from_errno(error, "cannot list addresses");
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		struct site site = { 0 };
		int fit = address_of_entry(entry, &site.address, site.device)
				  ? fitness(clues, &site, entry->ifa_flags & IFF_LOOPBACK)
				  : 0;

		if (fit > best_fit) {
			*best = site;
			best_fit = fit;
			flags = entry->ifa_flags;
		}
	}
	freeifaddrs(entries);
	if (!best_fit)
		return explain_absence(clues, error);
	if (!(flags & IFF_UP))
		return error_set(error, ENETDOWN, "%s is down", best->device);
	best->loopback = flags & IFF_LOOPBACK;
	if (clues->address.any.sa_family == AF_INET)
		best->address = clues->address;
	return 0;
}

int site_locate(struct site *site, const struct end_request *request, struct end_reply *reply,
		struct error *error)
{
	struct clues clues = { 0 };
	int rc = read_clues(&clues, request, error);

	if (!rc && !clues.address.any.sa_family && !*clues.device)
		rc = follow_route(&clues, error);
	if (!rc)
		rc = search_devices(&clues, site, error);
	if (rc < 0)
		return rc;
	text_copy(reply->address, sizeof(reply->address), address_format(&site->address).text);
	text_copy(reply->device, sizeof(reply->device), site->device);
	reply->local = site->loopback;
	adapter_find(or_empty(request->sysfs), site->device, reply->bus);
	return 0;
}

bool site_exists(const struct site *site)
{
	struct clues clues = { .address = site->address };
	struct error ignored;
	struct site found;

	text_copy(clues.device, sizeof(clues.device), site->device);
	return !search_devices(&clues, &found, &ignored);
}

struct endpoint endpoint_at(const union address *address)
{
	struct endpoint endpoint = { .port = OPTIONAL(address_port(address)) };

	text_copy(endpoint.address, sizeof(endpoint.address), address_format(address).text);
	return endpoint;
}

int endpoint_address(const struct endpoint *endpoint, const struct site *site,
		     union address *address, struct error *error)
{
	int rc = address_parse(endpoint->address, address, NULL, error);

	if (rc < 0)
		return rc;
	address_set_port(address, (uint16_t)endpoint->port.value);
	if (address_is_link_local(address))
		address->v6.sin6_scope_id = if_nametoindex(site->device);
	return 0;
}
