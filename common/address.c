#include "common/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "common/units.h"

static char *strip_brackets(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || text[0] != '[' || text[length - 1] != ']')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

int address_parse(const char *text, union address *address, char scope[IF_NAMESIZE],
		  struct error *error)
{
	char copy[ADDRESS_TEXT_SIZE];
	bool whole = text_copy(copy, sizeof(copy), text);
	char *name = strip_brackets(copy);
	const char *number = strsep(&name, "%");

	memset(address, 0, sizeof(*address));
	if (!strcasecmp(number, "localhost"))
		number = "127.0.0.1";
	if (whole && !name && inet_pton(AF_INET, number, &address->v4.sin_addr) == 1)
		address->any.sa_family = AF_INET;
	else if (whole && inet_pton(AF_INET6, number, &address->v6.sin6_addr) == 1)
		address->any.sa_family = AF_INET6;
	else
		return error_set(error, EINVAL, "'%.64s' is not an IPv4 or IPv6 address%s", text,
				 strchr(text, '/') ? "; leave out the prefix length" : "");
	if (scope && !text_copy(scope, IF_NAMESIZE, name ? name : ""))
		return error_set(error, EINVAL, "the device name in '%.64s' is too long", text);
	return 0;
}

int address_parse_with_port(const char *text, union address *address, struct error *error)
{
	auto_free char *host = must_strdup(text);
	char *colon = strrchr(host, ':');
	uint64_t port = 0;
	int rc;

	if (!colon || (host[0] == '[' ? colon[-1] != ']' : strchr(host, ':') != colon))
		return error_set(
			error, EINVAL,
			"'%.64s' is not ADDRESS:PORT, such as 127.0.0.1:9797 or [::1]:9797", text);
	*colon = '\0';
	rc = address_parse(*host ? host : "::", address, NULL, error);
	if (rc < 0)
		return rc;
	if (address_is_link_local(address))
		return error_set(error, EINVAL,
				 "%s is link-local, which cannot be listened on; give another "
				 "address, or only :PORT for all",
				 address_format(address).text);
	rc = units_parse_range(UNIT_COUNT, colon + 1, 0, UINT16_MAX, &port, error);
	if (rc < 0)
		error_prefix(error, "the port ");
	address_set_port(address, (uint16_t)port);
	return rc;
}

bool address_of_entry(const struct ifaddrs *entry, union address *address, char device[IF_NAMESIZE])
{
	int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

	if (family != AF_INET && family != AF_INET6)
		return false;
	memcpy(address, entry->ifa_addr,
	       family == AF_INET ? sizeof(address->v4) : sizeof(address->v6));
	/* An IPv4 address may be listed under a label, "eth0:1". */
	text_copy(device, IF_NAMESIZE, entry->ifa_name);
	*strchrnul(device, ':') = '\0';
	return true;
}

static bool is_v6(const union address *address)
{
	return address->any.sa_family == AF_INET6;
}

socklen_t address_length(const union address *address)
{
	return is_v6(address) ? sizeof(address->v6) : sizeof(address->v4);
}

uint16_t address_port(const union address *address)
{
	return ntohs(is_v6(address) ? address->v6.sin6_port : address->v4.sin_port);
}

void address_set_port(union address *address, uint16_t port)
{
	*(is_v6(address) ? &address->v6.sin6_port : &address->v4.sin_port) = htons(port);
}

bool address_equal(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (is_v6(a))
		return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
	return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}

bool address_is_loopback(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return is_v6(address) && (IN6_IS_ADDR_LOOPBACK(v6) ||
				  (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET));
}

bool address_is_link_local(const union address *address)
{
	return is_v6(address) && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

bool address_is_unspecified(const union address *address)
{
	if (is_v6(address))
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return address->v4.sin_addr.s_addr == INADDR_ANY;
}

bool address_is_unicast(const union address *address)
{
	uint32_t v4 = ntohl(address->v4.sin_addr.s_addr);

	if (address_is_unspecified(address))
		return false;
	if (is_v6(address))
		return !IN6_IS_ADDR_MULTICAST(&address->v6.sin6_addr);
	return !IN_MULTICAST(v4) && v4 != INADDR_BROADCAST;
}

struct address_text address_format(const union address *address)
{
	struct address_text result = { "" };

	if (is_v6(address))
		inet_ntop(AF_INET6, &address->v6.sin6_addr, result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET, &address->v4.sin_addr, result.text, sizeof(result.text));
	return result;
}

struct address_text address_format_with_port(const union address *address)
{
	struct address_text result;

	snprintf(result.text, sizeof(result.text), is_v6(address) ? "[%.46s]:%u" : "%.46s:%u",
		 address_format(address).text, address_port(address));
	return result;
}

struct address_text address_format_unmapped(const union address *address)
{
	union address plain = { .v4.sin_family = AF_INET };

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		return address_format(address);
	plain.v4.sin_addr.s_addr = address->v6.sin6_addr.s6_addr32[3];
	return address_format(&plain);
}
