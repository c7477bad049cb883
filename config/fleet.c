#include "config/fleet.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "common/dpdk.h"
#include "common/spelling.h"
#include "config/spread.h"

#define NEXT "next:"
#define SPREAD "spread:"
#define ONE_LIST "give only one of hosts, hosts_file and hosts_dns"

bool peer_is_url(const char *peer)
{
	return strstr(peer, "://");
}

/* The N of a @peer that is @rule followed by N; 0 for any other. */
static size_t count_after(const char *rule, const char *peer)
{
	return strncmp(peer, rule, strlen(rule)) != 0 ? 0 : strtoul(peer + strlen(rule), NULL, 10);
}

/* How many peers "next:N" or "spread:N" picks; 0 for any other peer. */
static size_t picked(const char *peer)
{
	return count_after(NEXT, peer) + count_after(SPREAD, peer);
}

/* The error must not quote a password. */
static int parse_url(char *url, struct text *peer, struct error *error)
{
	char *authority = strstr(url, "://") + strlen("://");
	size_t length = strcspn(authority, "/");
	bool valid = length && !authority[length + strspn(authority + length, "/")];

	if (strchr(url, '@'))
		return error_set(error, EINVAL,
				 "a URL takes no user or password; use a token_file");
	for (char *at = url; at < authority + length; at++) {
		*at = (char)tolower((uint8_t)*at);
		valid &= isalnum((uint8_t)*at) || strchr("_-.:/[]", *at);
	}
	if (!valid || (strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0))
		return error_set(error, EINVAL,
				 "'%.64s' is not a daemon's URL, such as https://node2:9797", url);
	authority[length] = '\0';
	text_add(peer, url);
	if (!strchr(strchr(authority, ']') ? strchr(authority, ']') : authority, ':'))
		text_addf(peer, ":%d", USUAL_PORT);
	return 0;
}

int fleet_parse_peer(const char *text, void *member, struct error *error)
{
	auto_free char *copy = must_strdup(text);
	auto_text struct text peer = { 0 };
	char *count = copy;
	const char *rule = peer_is_url(text) ? "" : text_trim(strsep(&count, ":"));
	bool spread = !strcasecmp(rule, "spread");
	uint64_t next = 0;
	int rc = 0;

	if (peer_is_url(text)) {
		rc = parse_url(copy, &peer, error);
	} else if ((spread || !strcasecmp(rule, "next")) && count) {
		rc = units_parse_range(UNIT_COUNT, text_trim(count), 1, MAX_PATHS, &next, error);
		text_addf(&peer, "%s%ju", spread ? SPREAD : NEXT, (uintmax_t)next);
	} else if (host_check(text, error) < 0) {
		return error_set(error, EINVAL,
				 "'%.64s' is not a URL such as https://node2:9797, a host, next:N "
				 "or spread:N",
				 text);
	} else {
		text_add(&peer, text);
	}
	if (!rc && !text_copy(member, HOST_SIZE, peer.data))
		return error_set(error, E2BIG, "longer than %d bytes", HOST_SIZE - 1);
	return rc;
}

const char *fleet_find_host(const struct fleet_config *fleet, const char *name, struct error *error)
{
	size_t index = names_find(&fleet->hosts, name);
	struct spelling spelling = { .word = name };

	if (index < fleet->hosts.count)
		return fleet->hosts.name[index];
	if (fleet_is_guest(fleet, name))
		return fleet->guests.name[names_find(&fleet->guests, name)];
	for (size_t i = 0; i < fleet->hosts.count; i++)
		spelling_offer(&spelling, fleet->hosts.name[i]);
	for (size_t i = 0; i < fleet->guests.count; i++)
		spelling_offer(&spelling, fleet->guests.name[i]);
	spelling_refuse(&spelling, "is not among the hosts of [fleet], or its guests", error);
	error_prefix(error, "'%.64s' ", name);
	return NULL;
}

int fleet_check(const struct fleet_config *fleet, struct error *error)
{
	if (*fleet->origin.name && (*fleet->origin.file || fleet->hosts.count))
		return error_in(error, EINVAL, "hosts_dns", ONE_LIST);
	if (*fleet->origin.file && fleet->hosts.count)
		return error_in(error, EINVAL, "hosts_file", ONE_LIST);
	if (fleet->guests.count && !fleet->hosts.count && !fleet_hosts_vary(fleet))
		return error_in(error, EINVAL, "guests", "needs hosts, hosts_file or hosts_dns");
	if (*fleet->self && fleet->hosts.count && !fleet_find_host(fleet, fleet->self, error))
		return error_blame(error, -ENOENT, "self");
	return 0;
}

size_t fleet_most_paths(const struct path_config *section)
{
	return MAX(picked(section->peer), 1);
}

static int check_ring(const struct config *config, const struct path_config *path,
		      struct error *error)
{
	size_t next = picked(path->peer), paths = 0;

	for (const struct path_config *each = config->paths; each <= path; each++)
		paths += fleet_most_paths(each);
	if (paths > MAX_PATHS)
		return error_set(error, E2BIG, "that makes more than the limit of %d paths",
				 MAX_PATHS);
	if (next && next >= config->fleet.hosts.count && !fleet_hosts_vary(&config->fleet))
		return error_set(error, EINVAL, "%s needs %zu hosts in [fleet], which has %zu",
				 path->peer, next + 1, config->fleet.hosts.count);
	if (next > 1 && transports[path->transport].owns_device &&
	    dpdk_is_pci(path->end[ROLE_TX].device))
		return error_set(error, EBUSY, "a PCI device serves one end, and so one peer");
	return 0;
}

int fleet_check_path(const struct config *config, struct path_config *path, struct error *error)
{
	const char *host;

	if (check_ring(config, path, error) < 0)
		return error_blame(error, -EINVAL, "peer");
	if (!*path->peer || peer_is_url(path->peer) || picked(path->peer) ||
	    fleet_hosts_vary(&config->fleet))
		return 0;
	host = fleet_find_host(&config->fleet, path->peer, error);
	if (!host)
		return error_blame(error, -ENOENT, "peer");
	if (path->warm && fleet_is_guest(&config->fleet, host))
		return error_in(
			error, EINVAL, "peer",
			"%s is a guest, and so no warm peer; set warm = no, or add it to hosts",
			host);
	text_copy(path->peer, sizeof(path->peer), host);
	return 0;
}

/* "node1" and "node1.example.org" are one host, but two addresses that begin alike are not. */
static bool is_short_for(const char *host, const char *name)
{
	size_t length = strlen(host);

	return !strchr(host, '.') && !strncasecmp(host, name, length) && name[length] == '.';
}

static size_t find_by_name(const struct names *hosts, const char *name)
{
	size_t index = names_find(hosts, name);

	for (size_t i = 0; i < hosts->count && index == hosts->count; i++)
		if (is_short_for(hosts->name[i], name) || is_short_for(name, hosts->name[i]))
			index = i;
	return index;
}

void own_names_read(struct own_names *own)
{
	struct ifaddrs *entries;

	names_free(&own->addresses);
	gethostname(own->host, sizeof(own->host) - 1);
	if (getifaddrs(&entries) < 0)
		return;
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		char device[IF_NAMESIZE];
		union address address;

		if (address_of_entry(entry, &address, device))
			names_add(&own->addresses, address_format(&address).text);
	}
	freeifaddrs(entries);
}

/* An IPv6 address has many spellings, such as those of "fd00::[01-16]". */
static void spell_as_usual(const struct names *hosts, struct names *spelt)
{
	for (size_t i = 0; i < hosts->count; i++) {
		const char *host = hosts->name[i];
		union address address;
		struct error ignored;

		if (strchr(host, ':') && !address_parse(host, &address, NULL, &ignored))
			names_add(spelt, address_format(&address).text);
		else
			names_add(spelt, host);
	}
}

static size_t find_by_address(const struct names *hosts, const union address *listen,
			      const struct names *addresses)
{
	auto_names struct names usual = { 0 };
	size_t index;

	spell_as_usual(hosts, &usual);
	index = names_find(&usual, address_format(listen).text);
	for (size_t i = 0; i < addresses->count && index == hosts->count; i++)
		index = names_find(&usual, addresses->name[i]);
	return index;
}

static bool take_self(struct fleet_config *fleet, const struct names *names, size_t index)
{
	if (index < names->count)
		text_copy(fleet->self, sizeof(fleet->self), names->name[index]);
	return index < names->count;
}

static bool take_self_by_name(struct fleet_config *fleet, const char *name)
{
	return take_self(fleet, &fleet->hosts, find_by_name(&fleet->hosts, name)) ||
	       take_self(fleet, &fleet->guests, find_by_name(&fleet->guests, name));
}

/* What a host is called until DHCP or cloud-init has named it. */
static bool is_no_name(const char *name)
{
	return !strcmp(name, "localhost") || is_short_for("localhost", name) ||
	       !strcmp(name, "(none)");
}

static bool take_first_name(struct fleet_config *fleet, const char *name)
{
	if (!is_no_name(fleet->self) || is_no_name(name))
		return false;
	text_copy(fleet->self, sizeof(fleet->self), name);
	text_make_printable(fleet->self);
	return true;
}

bool fleet_seeks_self(const struct fleet_config *fleet)
{
	return !fleet->self_given && !fleet_has_self(fleet) &&
	       !fleet_is_guest(fleet, fleet->self) &&
	       (fleet->hosts.count || fleet->guests.count || is_no_name(fleet->self));
}

bool fleet_take_self(struct config *config, const struct own_names *own)
{
	struct fleet_config *fleet = &config->fleet;
	const struct names *hosts = &fleet->hosts, *guests = &fleet->guests;

	return take_self_by_name(fleet, own->host) ||
	       take_self(fleet, hosts, find_by_address(hosts, &config->listen, &own->addresses)) ||
	       take_self(fleet, guests,
			 find_by_address(guests, &config->listen, &own->addresses)) ||
	       take_first_name(fleet, own->host);
}

void fleet_find_self(struct config *config)
{
	struct fleet_config *fleet = &config->fleet;
	struct own_names own = { 0 };

	if (!*fleet->self)
		gethostname(fleet->self, sizeof(fleet->self) - 1);
	text_make_printable(fleet->self);
	if (take_self_by_name(fleet, fleet->self) || !fleet_seeks_self(fleet))
		return;
	own_names_read(&own);
	fleet_take_self(config, &own);
	names_free(&own.addresses);
}

void fleet_set_hosts(struct config *config, const struct names *hosts)
{
	struct fleet_config *fleet = &config->fleet;
	auto_names struct names old = { 0 };
	struct text list = { 0 };

	names_swap(&old, &fleet->hosts);
	for (size_t i = 0; i < hosts->count; i++) {
		names_add(&fleet->hosts, hosts->name[i]);
		text_addf(&list, "%s%s", i ? "," : "", hosts->name[i]);
	}
	for (size_t i = 0; i < old.count; i++)
		if (names_find(hosts, old.name[i]) == hosts->count)
			names_add_once(&fleet->former, old.name[i]);
	free(fleet->host_list);
	fleet->host_list = list.data;
	fleet_find_self(config);
}

void fleet_peers_of(const struct fleet_config *fleet, const struct path_config *section,
		    struct names *peers)
{
	const struct names *hosts = &fleet->hosts;
	size_t next = picked(section->peer), own = next ? names_find(hosts, fleet->self) : 0;

	if ((next || (*section->peer && section->warm)) &&
	    (fleet_is_guest(fleet, fleet->self) || fleet_is_guest(fleet, section->peer)))
		return;
	/* A list that varies may be too short for now, or lack this host. */
	if (next && fleet_hosts_vary(fleet) && (own == hosts->count || hosts->count == 1))
		return;
	if (own < hosts->count)
		next = MIN(next, hosts->count - 1);
	if (own < hosts->count && count_after(SPREAD, section->peer))
		spread_peers(hosts, own, next, peers);
	else
		for (size_t i = 1; i <= next && own < hosts->count; i++)
			names_add(peers, hosts->name[(own + i) % hosts->count]);
	if (next ? own == hosts->count : !*section->peer || strcmp(section->peer, fleet->self) != 0)
		names_add(peers, section->peer);
}

const char *fleet_scheme(const struct config *config)
{
	return *config->tls_cert || *config->fleet.ca_file ? "https" : "http";
}

uint16_t fleet_port(const struct config *config)
{
	uint16_t port = config->fleet.port ? config->fleet.port : address_port(&config->listen);

	return port ? port : USUAL_PORT;
}

void fleet_format_url(struct text *url, const char *scheme, const char *host, uint16_t port)
{
	text_addf(url, strchr(host, ':') ? "%s://[%s]:%u" : "%s://%s:%u", scheme, host, port);
}

int fleet_admit_peer(const struct fleet_config *fleet, const char *peer, struct error *error)
{
	if (picked(peer))
		return error_set(
			error, ENOENT,
			"this host, %s, is not among the hosts of [fleet]; add it, or set self",
			fleet->self);
	return peer_is_url(peer) || fleet_find_host(fleet, peer, error) ? 0 : -ENOENT;
}

void fleet_url_of(const struct config *config, const char *peer, struct text *url)
{
	if (peer_is_url(peer))
		text_add(url, peer);
	else
		fleet_format_url(url, fleet_scheme(config), peer, fleet_port(config));
}
