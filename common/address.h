/* IP addresses, always numeric: nothing here asks a name server. */
#pragma once

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "common/error.h"

/* Room for an IPv6 address with a scope or with brackets and a port. */
#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + IF_NAMESIZE + 2)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[ADDRESS_TEXT_SIZE];
};

/*
 * Reads "10.0.0.1", "fd00::1" or "fe80::1%eth0". The scope comes back as a name in @scope, which
 * may be NULL, because it means something only inside the right network namespace.
 */
int address_parse(const char *text, union address *address, char scope[IF_NAMESIZE],
		  struct error *error);

/* Reads "127.0.0.1:9797", "[::1]:9797", "localhost:9797" or, for every address, ":9797". */
int address_parse_with_port(const char *text, union address *address, struct error *error);

/* Reads one entry of getifaddrs(). False if it is no IP address. */
bool address_of_entry(const struct ifaddrs *entry, union address *address,
		      char device[IF_NAMESIZE]);

socklen_t address_length(const union address *address);
uint16_t address_port(const union address *address);
void address_set_port(union address *address, uint16_t port);

/* These disregard the port. */
bool address_equal(const union address *a, const union address *b);
/* A socket for every address shows an IPv4 one in IPv6's form. This prints it as IPv4. */
struct address_text address_format_unmapped(const union address *address);

bool address_is_loopback(const union address *address);
bool address_is_link_local(const union address *address);
bool address_is_unspecified(const union address *address);
bool address_is_unicast(const union address *address);

struct address_text address_format(const union address *address);
struct address_text address_format_with_port(const union address *address);
