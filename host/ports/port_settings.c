#include "host/ports/port_settings.h"

#include <fnmatch.h>
#include <limits.h>
#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/netlink.h"
#include "host/ports/ethtool_ioctl.h"
#include "host/ports/qdisc.h"
#include "host/ports/reader.h"

#define MOST_FEATURES 1024

struct device {
	int socket;
	const char *name;
};

static printf_like(3, 4) void put(struct pairs *settings, const char *name, const char *format, ...)
{
	va_list arguments;
	char value[64];

	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	pairs_set(settings, name, value);
}

static const char *on_or_off(bool on)
{
	return on ? "on" : "off";
}

static bool ask(const struct device *device, void *command)
{
	return !ethtool_ioctl_call(device->socket, device->name, command);
}

static uint32_t count_features(const struct device *device)
{
	auto_free struct ethtool_sset_info *sets = must_calloc(1, sizeof(*sets) + sizeof(uint32_t));

	sets->cmd = ETHTOOL_GSSET_INFO;
	sets->sset_mask = 1U << ETH_SS_FEATURES;
	return ask(device, sets) && sets->sset_mask && sets->data[0] <= MOST_FEATURES
		       ? sets->data[0]
		       : 0;
}

/* As for ethtool, an offload is on if any of the kernel's features that make it up is. */
static void put_offload(struct pairs *settings, const char *name, const char *pattern,
			const struct ethtool_gstrings *names, const struct ethtool_gfeatures *state)
{
	bool exists = false, on = false;

	for (uint32_t i = 0; i < names->len; i++) {
		char feature[ETH_GSTRING_LEN + 1] = "";

		memcpy(feature, names->data + (size_t)i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		if (fnmatch(pattern, feature, 0) != 0)
			continue;
		exists = true;
		on |= state->features[i / 32].active >> i % 32 & 1;
	}
	if (exists)
		pairs_set(settings, name, on_or_off(on));
}

static void read_offloads(const struct device *device, struct pairs *settings)
{
	static const struct {
		const char *name, *features;
	} offloads[] = {
		{ "rx-checksumming", "rx-checksum" },
		{ "tx-checksumming", "tx-checksum-*" },
		{ "sg", "tx-scatter-gather*" },
		{ "tso", "tx-tcp*-segmentation" },
		{ "gso", "tx-generic-segmentation" },
		{ "gro", "rx-gro" },
		{ "lro", "rx-lro" },
		{ "rxhash", "rx-hashing" },
		{ "ntuple", "rx-ntuple-filter" },
		{ "tx-udp-segmentation", "tx-udp-segmentation" },
		{ "rx-gro-hw", "rx-gro-hw" },
		{ "rx-gro-list", "rx-gro-list" },
	};
	uint32_t count = count_features(device), blocks = (count + 31) / 32;
	auto_free struct ethtool_gstrings *names =
		must_calloc(1, sizeof(*names) + (size_t)count * ETH_GSTRING_LEN);
	auto_free struct ethtool_gfeatures *state =
		must_calloc(1, sizeof(*state) + blocks * sizeof(state->features[0]));

	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count };
	*state = (struct ethtool_gfeatures){ ETHTOOL_GFEATURES, blocks };
	if (!count || !ask(device, names) || !ask(device, state))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(offloads); i++)
		put_offload(settings, offloads[i].name, offloads[i].features, names, state);
}

static void read_queues(const struct device *device, struct pairs *settings)
{
	struct ethtool_ringparam rings = { .cmd = ETHTOOL_GRINGPARAM };
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };

	if (ask(device, &rings))
		put(settings, "rings", "rx %u tx %u", rings.rx_pending, rings.tx_pending);
	if (ask(device, &channels))
		put(settings, "channels", "rx %u tx %u combined %u", channels.rx_count,
		    channels.tx_count, channels.combined_count);
}

/* While a driver adapts the figures, they may be those of the moment. */
static void put_coalescing(struct pairs *settings, const char *name, bool adaptive, uint32_t usecs,
			   uint32_t frames)
{
	if (adaptive)
		pairs_set(settings, name, "adaptive");
	else
		put(settings, name, "usecs %u frames %u", usecs, frames);
}

static void read_coalescing(const struct device *device, struct pairs *settings)
{
	struct ethtool_coalesce it = { .cmd = ETHTOOL_GCOALESCE };

	if (!ask(device, &it))
		return;
	put_coalescing(settings, "rx coalescing", it.use_adaptive_rx_coalesce, it.rx_coalesce_usecs,
		       it.rx_max_coalesced_frames);
	put_coalescing(settings, "tx coalescing", it.use_adaptive_tx_coalesce, it.tx_coalesce_usecs,
		       it.tx_max_coalesced_frames);
}

static void read_pause(const struct device *device, struct pairs *settings)
{
	struct ethtool_pauseparam pause = { .cmd = ETHTOOL_GPAUSEPARAM };

	if (ask(device, &pause))
		put(settings, "pause", "autoneg %s rx %s tx %s", on_or_off(pause.autoneg),
		    on_or_off(pause.rx_pause), on_or_off(pause.tx_pause));
}

static int on_dcb(const struct nlmsghdr *message, void *settings)
{
	struct attributes all = attributes_of_message(message, sizeof(struct dcbmsg));
	struct attributes pfc = attributes_in(attributes_find(
		attributes_in(attributes_find(all, DCB_ATTR_IEEE)), DCB_ATTR_IEEE_PFC));
	auto_text struct text priorities = { 0 };
	uint8_t enabled;

	if (pfc.length < sizeof(struct ieee_pfc))
		return MNL_CB_OK;
	enabled = ((const uint8_t *)pfc.start)[offsetof(struct ieee_pfc, pfc_en)];
	text_add(&priorities, enabled ? "priority" : "off");
	for (unsigned int i = 0; i < PRIORITIES; i++)
		if (enabled >> i & 1)
			text_addf(&priorities, " %u", i);
	pairs_set(settings, "pfc", priorities.data);
	return MNL_CB_OK;
}

static void read_pfc(const struct device *device, struct pairs *settings)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	struct nlmsghdr *request;
	struct dcbmsg *header;

	if (!netlink)
		return;
	request = netlink_begin(netlink, RTM_GETDCB, 0);
	header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	header->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(request, DCB_ATTR_IFNAME, device->name);
	netlink_finish(netlink, on_dcb, settings);
}

static void read_qdiscs(unsigned int index, const char *lower, struct pairs *settings)
{
	auto_text struct text egress = { 0 }, ingress = { 0 }, below = { 0 };

	if (qdisc_describe(index, &egress, &ingress)) {
		pairs_set(settings, "qdisc", egress.data);
		pairs_set(settings, "ingress qdisc", ingress.data);
	}
	if (*lower && qdisc_describe(if_nametoindex(lower), &below, NULL))
		pairs_set(settings, "lower qdisc", below.data);
}

/* /proc/sys/net is that of the reader's namespace. */
static void read_tcp_sysctls(struct pairs *settings)
{
	static const char *const names[] = { "tcp_congestion_control", "tcp_rmem", "tcp_wmem" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char value[64];

		if (!file_read_attribute(value, sizeof(value), "/proc/sys/net/ipv4/%s", names[i]))
			continue;
		for (char *tab = value; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		text_make_printable(value);
		pairs_set(settings, names[i], value);
	}
}

/*
 * These hold in every namespace, but most kernels show them only in the first. So a new socket is
 * asked what it has, and then for the most, which the kernel doubles.
 */
static void read_buffer_limits(int fd, int option, const char *usual, const char *most,
			       struct pairs *settings)
{
	socklen_t length = sizeof(int);
	int size;

	if (!getsockopt(fd, SOL_SOCKET, option, &size, &length))
		put(settings, usual, "%d", size);
	if (!setsockopt(fd, SOL_SOCKET, option, &(int){ INT_MAX }, length) &&
	    !getsockopt(fd, SOL_SOCKET, option, &size, &length))
		put(settings, most, "%d", size / 2);
}

void port_settings_read(const char *sysfs, const char *device, struct pairs *settings)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	unsigned int index = if_nametoindex(device);
	char lower[IF_NAMESIZE];
	struct device physical;

	if (fd < 0 || !index)
		return;
	port_find_lower(sysfs, device, lower);
	physical = (struct device){ fd, *lower ? lower : device };
	read_qdiscs(index, lower, settings);
	read_offloads(&physical, settings);
	read_queues(&physical, settings);
	read_coalescing(&physical, settings);
	read_pause(&physical, settings);
	read_pfc(&physical, settings);
	read_tcp_sysctls(settings);
	read_buffer_limits(fd, SO_RCVBUF, "rmem_default", "rmem_max", settings);
	read_buffer_limits(fd, SO_SNDBUF, "wmem_default", "wmem_max", settings);
}
