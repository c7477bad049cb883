#include "config/keys.h"

#include <ctype.h>
#include <string.h>

#include "common/clock.h"
#include "common/cpulist.h"
#include "config/devices.h"
#include "config/dpdk.h"
#include "config/fleet.h"

int name_check(const char *name, struct error *error)
{
	bool valid = isalnum((uint8_t)name[0]) || name[0] == '_';

	for (const char *at = name; *at; at++)
		valid &= isalnum((uint8_t)*at) || strchr("_-.", *at);
	if (!valid || strlen(name) >= NAME_SIZE)
		return error_set(
			error, EINVAL,
			"'%.70s' is not a name: use up to %d letters, digits, '_', '-' and "
			"'.', beginning with a letter or digit",
			name, NAME_SIZE - 1);
	return 0;
}

static int parse_listen(const char *text, void *member, struct error *error)
{
	return address_parse_with_port(text, member, error);
}

static int parse_file_name(const char *text, void *member, struct error *error)
{
	if (text[0] != '/')
		return error_set(error, EINVAL, "'%.40s' is not an absolute path", text);
	memset(member, 0, DIRECTORY_SIZE);
	if (!text_copy(member, DIRECTORY_SIZE, text))
		return error_set(error, EINVAL, "longer than %d bytes", DIRECTORY_SIZE - 1);
	return 0;
}

static int parse_interval(const char *text, void *member, struct error *error)
{
	return units_parse_range(UNIT_TIME, text, 100 * MILLISECOND, HOUR, member, error);
}

static int parse_module_interval(const char *text, void *member, struct error *error)
{
	*(uint64_t *)member = 0;
	if (!strcasecmp(text, "never"))
		return 0;
	return units_parse_range(UNIT_TIME, text, SECOND, DAY, member, error);
}

static int parse_retention(const char *text, void *member, struct error *error)
{
	*(uint64_t *)member = 0;
	if (!strcasecmp(text, "forever"))
		return 0;
	/* Read as seconds, a number that was meant as days would empty the store. */
	if (!text[strspn(text, "0123456789.")] && strtod(text, NULL) > 0)
		return error_set(error, EINVAL, "'%.40s' needs a unit, such as %.40sd", text, text);
	return units_parse_range(UNIT_TIME, text, SECOND, 10000 * DAY, member, error);
}

static int parse_every(const char *text, void *member, struct error *error)
{
	return units_parse_range(UNIT_TIME, text, SECOND, 366 * DAY, member, error);
}

static int parse_time_of_day(const char *text, void *member, struct error *error)
{
	struct tm time = { 0 };
	const char *rest = strptime(text, "%H:%M", &time);

	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", &time);
	if (!rest || *rest)
		return error_set(error, EINVAL,
				 "'%.40s' is not a time of day, such as 02:00 or 23:30", text);
	*(uint64_t *)member = (uint64_t)time.tm_hour * HOUR + (uint64_t)time.tm_min * MINUTE +
			      (uint64_t)time.tm_sec * SECOND;
	return 0;
}

static int parse_ports(const char *text, void *member, struct error *error)
{
	auto_free char *copy = must_strdup(text);
	auto_text struct text list = { 0 };

	for (char *rest = copy; rest;) {
		char *glob = text_unquote(strsep(&rest, ", \t"));

		if (text_make_printable(glob) || strchr(glob, '/'))
			return error_set(error, EINVAL, "'%.40s' is not a device's name or a glob",
					 glob);
		if (*glob)
			text_addf(&list, "%s ", glob);
	}
	if (!text_copy(member, PORT_LIST_SIZE, text_string(&list)))
		return error_set(error, E2BIG, "longer than %d bytes; use globs",
				 PORT_LIST_SIZE - 1);
	return 0;
}

/* Below a megabit it is more likely ethtool's figure, which is in Mbit/s, than a real link. */
static int parse_link_speed(const char *text, void *member, struct error *error)
{
	return units_parse_range(UNIT_RATE, text, 1000000, UINT64_C(100000000000000), member,
				 error);
}

static int parse_cpulist(const char *text, struct cpulist *list, struct error *error)
{
	int rc = cpulist_parse(text, list, error);

	if (!rc && !list->count)
		return error_set(error, EINVAL, "'%.40s' lists no CPU", text);
	return rc;
}

static int parse_cpu_set(const char *text, void *member, struct error *error)
{
	struct cpulist list;
	int rc = parse_cpulist(text, &list, error);

	cpulist_to_set(&list, member);
	return rc;
}

static int parse_cpu_choice(const char *text, void *member, struct error *error)
{
	struct cpu_choice *choice = member;
	struct cpulist list;

	if (!strcasecmp(text, "auto") || !strcasecmp(text, "none")) {
		choice->pinning = strcasecmp(text, "auto") ? PIN_NONE : PIN_AUTO;
		return 0;
	}
	if (parse_cpulist(text, &list, error) < 0) {
		struct error cause = *error;

		return error_set(error, EINVAL, "%s (or write 'auto' or 'none')", cause.message);
	}
	choice->pinning = PIN_LISTED;
	choice->count = MIN(list.count, MAX_STREAMS);
	memcpy(choice->cpu, list.cpu, choice->count * sizeof(list.cpu[0]));
	return 0;
}

static int parse_transport(const char *text, void *member, struct error *error)
{
	return transport_parse(text, member, error);
}

static int parse_netdev(const char *text, struct end_config *end, struct error *error)
{
	char name[IF_NAMESIZE];

	if (!text_copy_printable(name, sizeof(name), text) || strpbrk(name, "/: ") ||
	    !strcmp(name, ".") || !strcmp(name, ".."))
		return error_set(error, EINVAL, "'%.40s' is not the name of a network device",
				 text);
	text_copy(end->device, sizeof(end->device), name);
	return 0;
}

/* A netdev, or an RDMA device with or without a port. */
static int parse_rdma_device(const char *text, struct end_config *end, struct error *error)
{
	const char *port = strchr(text, ':');
	uint64_t number;

	if (!text_copy_printable(end->device, sizeof(end->device), text) || strpbrk(text, "/ ") ||
	    port == text || !text[strspn(text, ".")])
		return error_set(error, EINVAL,
				 "'%.40s' is not the name of a network or RDMA device, such as "
				 "eth0, mlx5_0 or mlx5_0:2",
				 text);
	if (port && (port[1 + strspn(port + 1, "0123456789")] ||
		     units_parse_range(UNIT_COUNT, port + 1, 1, UINT8_MAX, &number, error) < 0))
		return error_set(error, EINVAL, "in '%.40s', the port is not a number from 1 to %d",
				 text, UINT8_MAX);
	return 0;
}

/* The transport is known by now, wherever it stands in the section. */
static int parse_device(const char *text, struct path_config *path, enum role role,
			struct error *error)
{
	const struct transport_facts *transport = &transports[path->transport];

	if (transport->uses_eal)
		return dpdk_parse_device(text, &path->end[role], error);
	return (transport->uses_rdma ? parse_rdma_device : parse_netdev)(text, &path->end[role],
									 error);
}

static int parse_tx_device(const char *text, void *path, struct error *error)
{
	return parse_device(text, path, ROLE_TX, error);
}

static int parse_rx_device(const char *text, void *path, struct error *error)
{
	return parse_device(text, path, ROLE_RX, error);
}

static int parse_dpdk_args(const char *text, void *path, struct error *error)
{
	return dpdk_parse_arguments(text, path, error);
}

/* Layers follow a semicolon, as in "verbs;ofi_rxm". Only the worker knows which there are. */
static int parse_provider(const char *text, void *target, struct error *error)
{
	struct path_config *path = target;
	bool valid = isalpha((uint8_t)*text) && text_copy(path->provider, NAME_SIZE, text);

	if (!transports[path->transport].has_providers)
		return error_set(error, EINVAL, "does not apply to %s",
				 transports[path->transport].name);
	for (char *at = path->provider; *at; at++) {
		valid &= isalnum((uint8_t)*at) || strchr("_;", *at);
		*at = (char)tolower((uint8_t)*at);
	}
	if (!valid)
		return error_set(error, EINVAL,
				 "'%.40s' is not the name of a provider, such as cxi, efa or tcp",
				 text);
	return 0;
}

/* Kept in one spelling, so that another spelling of the same address is no change. */
static int parse_address(const char *text, void *member, struct error *error)
{
	auto_text struct text spelt = { 0 };
	char scope[IF_NAMESIZE] = "";
	union address address;

	if (address_parse(text, &address, scope, error) < 0)
		return -EINVAL;
	if (!address_is_unicast(&address))
		return error_set(error, EINVAL, "'%.64s' is not the address of one device", text);
	if (address.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
		return error_set(error, EINVAL, "write '%.64s' as a plain IPv4 address", text);
	text_addf(&spelt, "%s%s%s", address_format(&address).text, *scope ? "%" : "", scope);
	text_copy(member, ADDRESS_TEXT_SIZE, text_string(&spelt));
	return 0;
}

static int parse_netns(const char *text, void *member, struct error *error)
{
	text_copy(member, NAME_SIZE, text);
	return name_check(text, error);
}

static int parse_port(const char *text, void *member, struct error *error)
{
	return units_parse_range(UNIT_COUNT, text, 0, UINT16_MAX, member, error);
}

static int parse_switch(const char *text, void *member, struct error *error)
{
	return units_parse_bool(text, member, error);
}

static int parse_hosts(const char *text, void *member, struct error *error)
{
	struct fleet_config *fleet = member;

	fleet->host_list = must_strdup(text);
	return hostlist_expand(text, &fleet->hosts, error);
}

static int parse_guests(const char *text, void *member, struct error *error)
{
	return hostlist_expand(text, member, error);
}

static int parse_host(const char *text, void *member, struct error *error)
{
	text_copy(member, HOST_SIZE, text);
	return host_check(text, error);
}

static int parse_fleet_port(const char *text, void *member, struct error *error)
{
	return units_parse_range(UNIT_COUNT, text, 1, UINT16_MAX, member, error);
}

static int parse_rate(const char *text, void *member, struct error *error)
{
	return setting_parse(setting_find("rate"), text, member, error);
}

#define FLEET(member) offsetof(struct fleet_config, member)
#define DAEMON(member) offsetof(struct config, member)
#define PATH(member) offsetof(struct path_config, member)
#define TX(member) PATH(end[ROLE_TX].member)
#define RX(member) PATH(end[ROLE_RX].member)

const struct key daemon_keys[] = {
	{ "listen", parse_listen, DAEMON(listen), "127.0.0.1:9797",
	  "the address and port of the HTTP server; `:9797` is every address" },
	{ "token_file", parse_file_name, DAEMON(token_file), NULL,
	  "bearer tokens, one a line; a request that changes something must show one" },
	{ "tls_cert", parse_file_name, DAEMON(tls_cert), NULL,
	  "the certificate and its chain, in PEM; with it, other hosts must use HTTPS" },
	{ "tls_key", parse_file_name, DAEMON(tls_key), NULL, "its key, in PEM" },
	{ "state_dir", parse_file_name, DAEMON(state_dir), NULL,
	  "where the store is; by default systemd's state directory, or "
	  "`~/.local/state/warmwire`" },
	{ "retention", parse_retention, DAEMON(retention), "90d",
	  "how long incidents, events, series and unpinned sweeps are kept, or `forever`" },
	{ "sample_interval", parse_interval, DAEMON(sample_interval), "1s",
	  "how often the host's counters are read" },
	{ "ports", parse_ports, DAEMON(ports), NULL,
	  "network and RDMA devices to watch besides those of the paths: names or globs" },
	{ "module_interval", parse_module_interval, DAEMON(module_interval), "1m",
	  "how often optical modules are read, or `never`" },
	{ "reserved_cpus", parse_cpu_set, DAEMON(reserved_cpus), NULL,
	  "the only CPUs that `auto` takes" },
	{ "sysfs_root", parse_file_name, DAEMON(sysfs_root), "/sys", "where sysfs is mounted" },
	{ "procfs_root", parse_file_name, DAEMON(procfs_root), "/proc", "where procfs is mounted" },
	{ 0 },
};

const struct key fleet_keys[] = {
	{ "hosts", parse_hosts, 0, NULL,
	  "names or addresses, as Slurm lists them: `node[001-256]`" },
	{ "hosts_file", parse_file_name, FLEET(origin.file), NULL,
	  "or a file that lists them, and is watched" },
	{ "hosts_dns", parse_host, FLEET(origin.name), NULL,
	  "or a name whose addresses are the hosts" },
	{ "guests", parse_guests, FLEET(guests), NULL,
	  "further hosts, which may measure and be measured, and are nobody's warm peers" },
	{ "self", parse_host, FLEET(self), NULL,
	  "which of them this is; by default the one with this host's name, or else address" },
	{ "port", parse_fleet_port, FLEET(port), NULL,
	  "where their daemons listen; by default as this one does" },
	{ "token_file", parse_file_name, FLEET(token_file), NULL,
	  "the tokens of peers, which can only lease ends; by default those of `[daemon]`" },
	{ "ca_file", parse_file_name, FLEET(ca_file), NULL,
	  "the CAs that may sign the certificate of a peer; by default the system's" },
	{ "max_rate", parse_rate, FLEET(max_rate), "max",
	  "the most that peers may send here, all together, or have this host send them" },
	{ 0 },
};

const struct key path_keys[] = {
	{ "transport", parse_transport, PATH(transport), NULL,
	  "`tcp`, `udp`, `rdma`, `dpdk` or `ofi`; required" },
	{ "provider", parse_provider, 0, NULL,
	  "libfabric's: `cxi`, `efa`, `verbs`, `tcp`, `shm` or another; by default the device's "
	  "own" },
	{ "tx_address", parse_address, TX(address), NULL,
	  "the sender's IP address; by default its device's, or the route's" },
	{ "rx_address", parse_address, RX(address), NULL,
	  "the receiver's; by default its device's, or loopback" },
	{ "tx_device", parse_tx_device, 0, NULL,
	  "the network device that has that address; for RDMA also `mlx5_0` or `mlx5_0:1`; for "
	  "libfabric also `cxi0`; for DPDK a PCI address or a virtual device" },
	{ "rx_device", parse_rx_device, 0, NULL, "likewise" },
	{ "devices", devices_parse, PATH(devices), NULL,
	  "or names and globs: a path `SECTION.DEVICE` for each, to the same device at the peer" },
	{ "tx_netns", parse_netns, TX(netns), NULL, "a network namespace, as `ip netns` names it" },
	{ "rx_netns", parse_netns, RX(netns), NULL, "likewise" },
	{ "tx_cpus", parse_cpu_choice, TX(cpus), "auto",
	  "`auto`, `none`, or a list whose i-th CPU runs stream i" },
	{ "rx_cpus", parse_cpu_choice, RX(cpus), "auto", "likewise" },
	{ "peer", fleet_parse_peer, PATH(peer), NULL,
	  "the host of the receiving end: a daemon's URL, one of `hosts`, `next:N` or `spread:N`" },
	{ "rx_port", parse_port, PATH(rx_port), "0",
	  "the port of all flows; 0 is one that follows from the path's names. Further peers get "
	  "the ports after it" },
	{ "link_speed", parse_link_speed, PATH(link_speed), NULL,
	  "what the link should run at; at any other speed a trial is invalid" },
	{ "dpdk_args", parse_dpdk_args, 0, NULL, "more arguments for DPDK's EAL, at both ends" },
	{ "warm", parse_switch, PATH(warm), "yes", "`no`: the workers exist only during sweeps" },
	{ 0 },
};

const struct key schedule_keys[] = {
	{ "every", parse_every, offsetof(struct schedule_config, every), NULL,
	  "how often it runs, at moments that differ from host to host" },
	{ "at", parse_time_of_day, offsetof(struct schedule_config, at), NULL,
	  "or the local time at which it runs each day, such as `02:00`" },
	{ 0 },
};

const struct key *key_find(const struct key *keys, const char *name)
{
	while (keys->name && !text_same_key(keys->name, name))
		keys++;
	return keys->name ? keys : NULL;
}

int key_parse(const struct key *key, const char *text, void *target, struct error *error)
{
	return key->parse(text, (char *)target + key->offset, error);
}

void keys_set_initial(const struct key *keys, void *target)
{
	struct error impossible;

	for (; keys->name; keys++)
		if (keys->initial)
			key_parse(keys, keys->initial, target, &impossible);
}
