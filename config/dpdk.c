#include "config/dpdk.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/if_ether.h>
#include <stdio.h>

#include "common/dpdk.h"

/* Without huge pages EAL maps all of its memory at once. Only what is touched is claimed. */
#define PLAIN_MEGABYTES 64
#define PLAIN_MEGABYTES_PER_QUEUE 96

#define WORD_BREAKS " \t"

static bool parse_pci(const char *text, char *name)
{
	unsigned long part[4] = { 0 };
	const char *first = strchr(text, ':');
	size_t skipped = first && first == strrchr(text, ':'); /* the domain may be left out */

	for (size_t i = skipped; i < ARRAY_SIZE(part); i++) {
		char *end;

		part[i] = strtoul(text, &end, 16);
		if (!isxdigit((uint8_t)*text) || *end != "::."[i])
			return false;
		text = end + 1;
	}
	snprintf(name, NAME_SIZE, "%04lx:%02lx:%02lx.%lx", part[0], part[1], part[2], part[3]);
	return part[0] <= UINT32_MAX && part[1] <= 0xff && part[2] <= 0x1f && part[3] <= 7;
}

static int parse_name(char *text, char *name, struct error *error)
{
	for (char *letter = text; *letter; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	if (strchr(text, ':'))
		return parse_pci(text, name)
			       ? 0
			       : error_set(error, EINVAL,
					   "'%.40s' is not a PCI address, such as 0000:01:00.1",
					   text);
	if ((!dpdk_has_driver(text, "net_") && !dpdk_has_driver(text, "virtio_user")) ||
	    name_check(text, error) < 0)
		return error_set(
			error, EINVAL,
			"'%.40s' is neither a PCI address nor a virtual device of DPDK; for "
			"a device of the kernel, write " AF_PACKET_DRIVER ",iface=%.15s",
			text, text);
	text_copy(name, NAME_SIZE, text);
	return 0;
}

/* The value of an option, up to the next comma; NULL if it is not there. */
static const char *option_of(const struct end_config *end, const char *key)
{
	for (const char *at = end->device_options; (at = strchr(at, ','));)
		if (!strncmp(++at, key, strlen(key)) && at[strlen(key)] == '=')
			return at + strlen(key) + 1;
	return NULL;
}

/* The socket of a memif is always abstract, so that no death can leave one behind. */
static void add_option(struct text *options, char *option)
{
	char *key = text_trim(strsep(&option, "="));

	if (*key && strcmp(key, "socket-abstract") != 0)
		text_addf(options, ",%s%s%s", key, option ? "=" : "",
			  option ? text_trim(option) : "");
}

int dpdk_parse_device(const char *text, struct end_config *end, struct error *error)
{
	auto_free char *copy = must_strdup(text);
	auto_text struct text options = { 0 };
	char *rest = copy;

	if (parse_name(text_trim(strsep(&rest, ",")), end->device, error) < 0)
		return -EINVAL;
	while (rest)
		add_option(&options, strsep(&rest, ","));
	if (!text_copy_printable(end->device_options, OPTIONS_SIZE, text_string(&options)))
		return error_set(error, EINVAL, "the options are not text of up to %d bytes",
				 OPTIONS_SIZE - 1);
	if (!option_of(end, "iface") && (dpdk_has_driver(end->device, AF_PACKET_DRIVER) ||
					 dpdk_has_driver(end->device, AF_XDP_DRIVER)))
		return error_set(error, EINVAL, "%s needs a device: %s,iface=NAME", end->device,
				 end->device);
	return 0;
}

static bool is_option(const char *word, const char *option)
{
	size_t length = strlen(option);

	return !strncmp(word, option, length) &&
	       (option[1] != '-' || !word[length] || word[length] == '=');
}

static int check_argument(const char *word, struct error *error)
{
	static const struct {
		const char *options[5], *instead;
	} ours[] = {
		{ { "-l", "-c", "--lcores", "--main-lcore" },
		  "tx_cpus and rx_cpus choose the CPUs" },
		{ { "-a", "--allow", "-b", "--block", "--vdev" },
		  "tx_device and rx_device choose the devices" },
		{ { "--file-prefix", "--proc-type", "--" }, "each end is a process by itself" },
		{ { "--in-memory" }, "it is added where it can work" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		for (size_t j = 0; j < ARRAY_SIZE(ours[i].options) && ours[i].options[j]; j++)
			if (is_option(word, ours[i].options[j]))
				return error_set(error, EINVAL, "leave out %s: %s",
						 ours[i].options[j], ours[i].instead);
	return 0;
}

int dpdk_parse_arguments(const char *text, struct path_config *path, struct error *error)
{
	auto_free char *copy = must_strdup(text);
	auto_text struct text words = { 0 };

	if (!transports[path->transport].uses_eal)
		return error_set(error, EINVAL, "does not apply to %s",
				 transports[path->transport].name);
	for (char *rest = copy; rest;) {
		char *word = text_unquote(strsep(&rest, WORD_BREAKS));

		if (*word && !words.length && *word != '-')
			return error_set(error, EINVAL, "'%.40s' is not an option", word);
		if (check_argument(word, error) < 0)
			return -EINVAL;
		if (*word)
			text_addf(&words, "%s ", word);
	}
	if (!text_copy(path->dpdk_args, OPTIONS_SIZE, text_string(&words)))
		return error_set(error, E2BIG, "longer than %d bytes", OPTIONS_SIZE - 1);
	return 0;
}

static bool is_memif(const struct end_config *end)
{
	return dpdk_has_driver(end->device, MEMIF_DRIVER);
}

/* Unless an end says otherwise, the receiver is. */
static bool is_memif_server(const struct path_config *path, enum role role)
{
	const char *own = option_of(&path->end[role], "role");
	const char *told = own ? own : option_of(&path->end[role_opposite(role)], "role");

	if (!told)
		return role == ROLE_RX;
	return (dpdk_has_driver(told, "server") || dpdk_has_driver(told, "master")) ==
	       (own != NULL);
}

static int check_device_is_free(const struct config *config, const struct path_config *path,
				enum role role, struct error *error)
{
	const char *device = path->end[role].device;

	for (const struct path_config *other = config->paths; other <= path; other++)
		for_each_role(its)
			if ((other < path || its < role) && dpdk_is_pci(device) &&
			    !strcmp(other->end[its].device, device))
				return error_set(
					error, EBUSY,
					"%s is the %s end of [path %s], and a PCI device serves "
					"one end; give this one a virtual function (SR-IOV)",
					device, role_name(its), other->name);
	return 0;
}

static int check_end(const struct config *config, const struct path_config *path, enum role role,
		     struct error *error)
{
	const struct end_config *end = &path->end[role];

	if (strchr(end->address, ':'))
		return error_in(error, EINVAL, role == ROLE_TX ? "tx_address" : "rx_address",
				"the frames of DPDK are IPv4");
	/* With a peer, a host may have only the one end. */
	if (!*end->device && *path->peer && *path->end[role_opposite(role)].device &&
	    (role == ROLE_RX || !path->warm))
		return 0;
	if (!*end->device)
		error_format(
			error,
			"missing; give a PCI address, or a virtual device such as " MEMIF_DRIVER);
	else if (!check_device_is_free(config, path, role, error))
		return 0;
	return error_blame(error, -EINVAL, role == ROLE_TX ? "tx_device" : "rx_device");
}

static int check_memif(const struct path_config *path, struct error *error)
{
	const struct end_config *tx = &path->end[ROLE_TX], *rx = &path->end[ROLE_RX];

	if (*path->peer && (is_memif(tx) || is_memif(rx)))
		return error_set(error, EINVAL, "a memif is shared memory, and reaches no peer");
	if (is_memif(tx) != is_memif(rx))
		return error_set(error, EINVAL, "a memif needs another at the other end");
	if (is_memif(rx) && strcmp(tx->netns, rx->netns) != 0)
		return error_set(error, EINVAL, "the two ends of a memif need one namespace");
	if (is_memif(rx) && is_memif_server(path, ROLE_TX) == is_memif_server(path, ROLE_RX))
		return error_set(error, EINVAL,
				 "one end must have role=server, and one role=client");
	return 0;
}

static bool is_same_netdev(const struct end_config *tx, const struct end_config *rx)
{
	const char *first = option_of(tx, "iface"), *second = option_of(rx, "iface");
	size_t length = first ? strcspn(first, ",") : 0;

	return first && second && !strcmp(tx->netns, rx->netns) && length == strcspn(second, ",") &&
	       !strncmp(first, second, length) && !(length == 2 && !strncmp(first, "lo", 2));
}

static int check_ends_differ(const struct end_config *tx, const struct end_config *rx,
			     struct error *error)
{
	if (is_same_netdev(tx, rx))
		return error_in(error, EINVAL, "rx_device",
				"the other end has that iface, which does not hear itself");
	if (!strcmp(*tx->address ? tx->address : DPDK_TX_ADDRESS,
		    *rx->address ? rx->address : DPDK_RX_ADDRESS))
		return error_in(error, EINVAL, *rx->address ? "rx_address" : "tx_address",
				"the other end has that address");
	return 0;
}

int dpdk_check_path(const struct config *config, const struct path_config *path,
		    struct error *error)
{
	for_each_role(role)
		if (check_end(config, path, role, error) < 0)
			return -EINVAL;
	if (check_memif(path, error) < 0)
		return error_blame(error, -EINVAL, "rx_device");
	if (!*path->peer && check_ends_differ(&path->end[ROLE_TX], &path->end[ROLE_RX], error) < 0)
		return -EINVAL;
	if (path->rx_port > UINT16_MAX - MAX_STREAMS)
		return error_in(error, ERANGE, "rx_port",
				"each queue takes a port, so the first is at most %d",
				UINT16_MAX - MAX_STREAMS);
	return 0;
}

/* The two ends must agree on these, so what one of them says holds for both. */
static void share_option(struct text *device, const struct path_config *path, enum role role,
			 const char *key, const char *otherwise)
{
	const char *value = option_of(&path->end[role_opposite(role)], key);

	value = value ? value : otherwise;
	if (value && !option_of(&path->end[role], key))
		text_addf(device, ",%s=%.*s", key, (int)strcspn(value, ","), value);
}

static bool fits_small_slot(const struct settings *settings)
{
	return ETH_HLEN + IP_AND_UDP_HEADERS + settings->size <= 128;
}

/* Slots that lie close together move much faster than the driver's own 2,048 bytes. */
static const char *memif_slot(const struct settings *settings)
{
	if (fits_small_slot(settings))
		return "128";
	return dpdk_is_jumbo(settings) ? "9280" : "1600";
}

/*
 * As a power of two. Small frames fill the driver's own 1,024 slots in tens of microseconds, so
 * any hiccup of one end would stop the other. Slots of the user's choice may be too large for more.
 */
static const char *memif_ring(const struct path_config *path, const struct settings *settings)
{
	for_each_role(role)
		if (option_of(&path->end[role], "bsize"))
			return NULL;
	return fits_small_slot(settings) ? "12" : NULL;
}

static void complete_memif(struct text *device, const struct path_config *path, enum role role,
			   const struct settings *settings, uint64_t daemon)
{
	char socket[2 * NAME_SIZE], secret[24];

	/* Anyone can see the name of an abstract socket, and connect to it. */
	snprintf(socket, sizeof(socket), "warmwire-%06" PRIx64 "-%s", daemon & 0xffffff,
		 path->name);
	snprintf(secret, sizeof(secret), "%" PRIx64, daemon >> 24);
	if (!option_of(&path->end[role], "role"))
		text_addf(device, ",role=%s", is_memif_server(path, role) ? "server" : "client");
	share_option(device, path, role, "socket", socket);
	share_option(device, path, role, "secret", secret);
	share_option(device, path, role, "id", NULL);
	share_option(device, path, role, "rsize", memif_ring(path, settings));
	share_option(device, path, role, "bsize", memif_slot(settings));
}

/* The driver's own ring holds 512 frames, of standard size. */
static void complete_af_packet(struct text *device, const struct end_config *end, enum role role,
			       const struct settings *settings)
{
	if (!option_of(end, "qpairs"))
		text_addf(device, ",qpairs=%u", settings_threads(settings, role));
	if (option_of(end, "framesz") || option_of(end, "blocksz") || option_of(end, "framecnt"))
		return;
	if (dpdk_is_jumbo(settings))
		text_add(device, ",framesz=16384,blocksz=65536");
	else if (role == ROLE_RX)
		text_add(device, ",framecnt=2048");
}

static void add_word(struct names *words, const char *word)
{
	names_add(words, word);
}

static void add_device(struct names *words, const struct path_config *path, enum role role,
		       const struct settings *settings, uint64_t daemon)
{
	const struct end_config *end = &path->end[role];
	auto_text struct text device = { 0 };

	text_addf(&device, "%s%s", end->device, end->device_options);
	if (is_memif(end))
		complete_memif(&device, path, role, settings, daemon);
	else if (dpdk_has_driver(end->device, AF_PACKET_DRIVER))
		complete_af_packet(&device, end, role, settings);
	if (!dpdk_is_pci(end->device))
		add_word(words, "--no-pci");
	add_word(words, dpdk_is_pci(end->device) ? "--allow" : "--vdev");
	add_word(words, device.data);
}

/* Either way EAL makes no file, so there is none to clean up. */
static void add_memory(struct names *words, const struct path_config *path, enum role role,
		       const struct settings *settings)
{
	char megabytes[24];

	if (dpdk_is_pci(path->end[role].device) && !strstr(path->dpdk_args, "--no-huge ")) {
		add_word(words, "--in-memory");
		return;
	}
	snprintf(megabytes, sizeof(megabytes), "%u",
		 PLAIN_MEGABYTES + PLAIN_MEGABYTES_PER_QUEUE * settings_queues(settings));
	add_word(words, "--no-huge");
	add_word(words, "--no-shconf");
	add_word(words, "-m");
	add_word(words, megabytes);
}

void dpdk_eal_arguments(struct names *words, const struct path_config *path, enum role role,
			const struct settings *settings, uint64_t daemon)
{
	auto_free char *extra = must_strdup(path->dpdk_args);
	auto_text struct text prefix = { 0 };

	text_addf(&prefix, "--file-prefix=warmwire-%06" PRIx64 "-%s-%s", daemon & 0xffffff,
		  path->name, role_name(role));
	add_word(words, prefix.data);
	add_word(words, "--no-telemetry");
	add_device(words, path, role, settings, daemon);
	add_memory(words, path, role, settings);
	for (char *rest = extra; rest && *rest;) {
		const char *word = strsep(&rest, " ");

		if (strcmp(word, "--no-huge") != 0)
			add_word(words, word);
	}
}

bool dpdk_same_port(const struct path_config *path, const struct settings *a,
		    const struct settings *b)
{
	if (is_memif(&path->end[ROLE_RX]) && strcmp(memif_slot(a), memif_slot(b)) != 0)
		return false;
	return a->tx_memory == b->tx_memory && a->rx_memory == b->rx_memory &&
	       !a->workload == !b->workload && a->streams == b->streams &&
	       dpdk_is_jumbo(a) == dpdk_is_jumbo(b) &&
	       settings_threads(a, ROLE_RX) == settings_threads(b, ROLE_RX);
}
