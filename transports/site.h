/* Where an end sits in its network namespace: its IP address, and the device that owns it. */
#pragma once

#include "common/end_messages.h"

struct site {
	union address address;
	char device[IF_NAMESIZE];
	bool loopback;
};

/*
 * Answers a locate request. Of "address" and "device" either may be missing; if both are, the site
 * is where the route to "other" starts. "other", the far end's address, also chooses the family.
 */
int site_locate(struct site *site, const struct end_request *request, struct end_reply *reply,
		struct error *error);

/* Whether this namespace has such a device, which is up and has that address. */
bool site_exists(const struct site *site);

/* An endpoint's address and port, which are read as seen from @site. */
struct endpoint endpoint_at(const union address *address);
int endpoint_address(const struct endpoint *endpoint, const struct site *site,
		     union address *address, struct error *error);
