/* Who may change something: a program on this host, or a page that the daemon itself served. */
#pragma once

#include "common/address.h"

/* The headers are NULL where absent. */
struct credentials {
	const union address *client;
	const char *host, *origin, *fetch_site;
};

int guard_check(const struct credentials *credentials, struct error *error);
