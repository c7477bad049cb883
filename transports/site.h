/* Where an end sits in its network namespace: its IP address, and the device that owns it. */
#pragma once

#include "common/address.h"
#include "common/json.h"

struct site {
	union address address;
	char device[IF_NAMESIZE];
	bool loopback;
};

/*
 * Answers a locate request. Of "address" and "device" either may be missing; if both are, the site
 * is where the route to "other" starts. "other", the far end's address, also chooses the family.
 */
int site_locate(struct site *site, json_object *request, json_object *reply, struct error *error);

/* An endpoint is an address and a port. It is read as seen from @site. */
json_object *endpoint_to_json(const union address *address);
int endpoint_from_json(json_object *endpoint, const struct site *site, union address *address,
		       struct error *error);
