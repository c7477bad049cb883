/* [fleet], and the key "peer": who this host is, who its peers are, and where to reach them. */
#pragma once

#include "config/config.h"

#define USUAL_PORT 9797

bool peer_is_url(const char *peer);
int fleet_parse_peer(const char *text, void *member, struct error *error);

/* These blame a key. @path is the last of @config's. */
int fleet_check(const struct fleet_config *fleet, struct error *error);
int fleet_check_path(const struct config *config, struct path_config *path, struct error *error);

/* Unless the file has said so, goes by the host's name and addresses. */
void fleet_find_self(struct config *config);

/* Whether that has found no listed host, or no name yet, so that a later look may change it. */
bool fleet_seeks_self(const struct fleet_config *fleet);

/* What a list of hosts may call this one. */
struct own_names {
	char host[HOST_SIZE];
	struct names addresses;
};

/* @own is zeroed, or was read before. This may wait for a driver that holds the kernel's RTNL. */
void own_names_read(struct own_names *own);

/* For a fleet that seeks itself. Returns whether its self has changed. */
bool fleet_take_self(struct config *config, const struct own_names *own);

/* Whether the hosts come from hosts_file or hosts_dns. There are none until that has been read. */
static inline bool fleet_hosts_vary(const struct fleet_config *fleet)
{
	return *fleet->origin.file || *fleet->origin.name;
}

static inline bool fleet_has_self(const struct fleet_config *fleet)
{
	return names_find(&fleet->hosts, fleet->self) < fleet->hosts.count;
}

static inline bool fleet_is_guest(const struct fleet_config *fleet, const char *name)
{
	return names_find(&fleet->guests, name) < fleet->guests.count &&
	       names_find(&fleet->hosts, name) == fleet->hosts.count;
}

/* For hosts that vary. Those that leave are added to the former ones. */
void fleet_set_hosts(struct config *config, const struct names *hosts);

/*
 * Appends the peer of each path that a section makes on this host: "" if it has none, and nothing
 * if it is this host, or if it would give a guest warm traffic or a place in a ring. A "next:N" or
 * "spread:N" that cannot be resolved stays as it is, and has no URL.
 */
void fleet_peers_of(const struct fleet_config *fleet, const struct path_config *section,
		    struct names *peers);

/* How many that can be. */
size_t fleet_most_paths(const struct path_config *section);

/* The host or guest of that name, as the file spells it; NULL if there is none. */
const char *fleet_find_host(const struct fleet_config *fleet, const char *name,
			    struct error *error);

/* Whether traffic may go to @peer: a URL, a host or a guest. */
int fleet_admit_peer(const struct fleet_config *fleet, const char *peer, struct error *error);

/* How the daemons of the hosts are reached. */
const char *fleet_scheme(const struct config *config);
uint16_t fleet_port(const struct config *config);

void fleet_format_url(struct text *url, const char *scheme, const char *host, uint16_t port);
void fleet_url_of(const struct config *config, const char *peer, struct text *url);
