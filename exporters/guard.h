/*
 * Who may change something: whoever shows a token or, if there are none, a program on this host or
 * a page that the daemon itself served.
 */
#pragma once

#include "common/address.h"
#include "config/secrets.h"

/* The headers are NULL where absent. */
struct credentials {
	const union address *client;
	const char *authorization, *host, *origin, *fetch_site;
};

/* -EACCES for want of a token, and else -EPERM. The fleet's tokens are good only @for_peers. */
int guard_check(const struct credentials *credentials, const struct secrets *secrets,
		bool for_peers, struct error *error);
