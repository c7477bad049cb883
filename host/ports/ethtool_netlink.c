#include "host/ports/ethtool_netlink.h"

#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>

#include "host/ports/drivers.h"
#include "host/ports/ethtool_numbers.h"

/* Newer than the headers that we build with. */
enum { LINKSTATE_DOWN_COUNT = 7, FEC_STAT_HISTOGRAM = 5 };
enum { FEC_BIN_LOW = 2, FEC_BIN_HIGH, FEC_BIN_VALUE };

struct exchange {
	struct netlink *netlink;
	uint64_t family;
	unsigned int index;
	uint8_t command;
	struct port *port;
	struct statistics statistics;
	struct eeprom eeprom;
	uint8_t *bytes;
	size_t room;
};

static void add(struct statistics *statistics, const char *name, struct attributes attributes,
		uint16_t type)
{
	uint64_t value;

	if (attributes_number(attributes, type, &value))
		statistics_add(statistics, name, SIZE_MAX, value);
}

/* Each counter is alone in a nest, with its number as its type. */
static void take_group(struct attributes group, struct statistics *statistics)
{
	static const struct {
		uint32_t group;
		uint16_t counter;
		const char *name;
	} wanted[] = {
		{ ETHTOOL_STATS_ETH_PHY, ETHTOOL_A_STATS_ETH_PHY_5_SYM_ERR,
		  "eth-phy-SymbolErrorDuringCarrier" },
		{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_2_TX_PKT,
		  "eth-mac-FramesTransmittedOK" },
		{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_5_RX_PKT,
		  "eth-mac-FramesReceivedOK" },
		{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR,
		  "eth-mac-FrameCheckSequenceErrors" },
		{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_8_TX_BYTES,
		  "eth-mac-OctetsTransmittedOK" },
		{ ETHTOOL_STATS_ETH_MAC, ETHTOOL_A_STATS_ETH_MAC_14_RX_BYTES,
		  "eth-mac-OctetsReceivedOK" },
	};
	uint64_t id = UINT64_MAX;

	attributes_number(group, ETHTOOL_A_STATS_GRP_ID, &id);
	for (const struct nlattr *nest = NULL;
	     (nest = attributes_next(group, nest, ETHTOOL_A_STATS_GRP_STAT));)
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
			if (wanted[i].group == id)
				add(statistics, wanted[i].name, attributes_in(nest),
				    wanted[i].counter);
}

static void take_groups(struct attributes reply, struct port *port, struct statistics *statistics)
{
	for (const struct nlattr *group = NULL;
	     (group = attributes_next(reply, group, ETHTOOL_A_STATS_GRP));)
		take_group(attributes_in(group), statistics);
}

/* The total comes first, then the lanes. An empty array is a counter that the driver lacks. */
static void add_with_lanes(struct statistics *statistics, const char *name, struct attributes fec,
			   uint16_t type)
{
	struct attributes array = attributes_in(attributes_find(fec, type));

	for (size_t i = 0; i < MIN(array.length / sizeof(uint64_t), 1 + MAX_LANES); i++) {
		char full[STATISTIC_NAME_SIZE];
		uint64_t value;

		memcpy(&value, (const char *)array.start + i * sizeof(value), sizeof(value));
		snprintf(full, sizeof(full), "%s-%zu", name, i - 1);
		statistics_add(statistics, i ? full : name, SIZE_MAX, value);
	}
}

static void take_fec_bins(struct attributes fec, struct port *port)
{
	for (const struct nlattr *nest = NULL;
	     (nest = attributes_next(fec, nest, FEC_STAT_HISTOGRAM)) &&
	     port->fec_bin_count < MAX_FEC_BINS;) {
		struct attributes bin = attributes_in(nest);
		uint64_t low, high, count;

		if (attributes_number(bin, FEC_BIN_LOW, &low) &&
		    attributes_number(bin, FEC_BIN_HIGH, &high) &&
		    attributes_number(bin, FEC_BIN_VALUE, &count))
			port->fec_bins[port->fec_bin_count++] =
				(struct fec_bin){ (uint32_t)low, (uint32_t)high, count };
	}
}

static void take_fec(struct attributes reply, struct port *port, struct statistics *statistics)
{
	static const uint32_t link_modes[] = {
		[FEC_OFF] = ETHTOOL_LINK_MODE_FEC_NONE_BIT,
		[FEC_BASE_R] = ETHTOOL_LINK_MODE_FEC_BASER_BIT,
		[FEC_RS] = ETHTOOL_LINK_MODE_FEC_RS_BIT,
		[FEC_LLRS] = ETHTOOL_LINK_MODE_FEC_LLRS_BIT,
	};
	struct attributes fec = attributes_in(attributes_find(reply, ETHTOOL_A_FEC_STATS));
	uint64_t active = 0;

	attributes_number(reply, ETHTOOL_A_FEC_ACTIVE, &active);
	for (enum fec_mode mode = 0; mode < ARRAY_SIZE(link_modes); mode++)
		if (active == link_modes[mode])
			port->fec = mode;
	add_with_lanes(statistics, "fec-corrected", fec, ETHTOOL_A_FEC_STAT_CORRECTED);
	add_with_lanes(statistics, "fec-uncorrectable", fec, ETHTOOL_A_FEC_STAT_UNCORR);
	add_with_lanes(statistics, "fec-bits", fec, ETHTOOL_A_FEC_STAT_CORR_BITS);
	take_fec_bins(fec, port);
}

static void take_pause(struct attributes reply, struct port *port, struct statistics *statistics)
{
	struct attributes frames = attributes_in(attributes_find(reply, ETHTOOL_A_PAUSE_STATS));

	add(statistics, "pause-rx", frames, ETHTOOL_A_PAUSE_STAT_RX_FRAMES);
	add(statistics, "pause-tx", frames, ETHTOOL_A_PAUSE_STAT_TX_FRAMES);
}

static void take_state(struct attributes reply, struct port *port, struct statistics *statistics)
{
	/* In the order of enum ethtool_link_ext_state. */
	static const char *const reasons[] = {
		"autonegotiation failed",
		"link training failed",
		"logical mismatch",
		"bad signal integrity",
		"no cable",
		"cable issue",
		"EEPROM issue",
		"calibration failed",
		"power budget exceeded",
		"overheated",
		"module issue",
	};
	uint64_t reason;

	add(statistics, "link-downs", reply, LINKSTATE_DOWN_COUNT);
	if (attributes_number(reply, ETHTOOL_A_LINKSTATE_EXT_STATE, &reason) &&
	    reason < ARRAY_SIZE(reasons))
		text_copy(port->down_reason, sizeof(port->down_reason), reasons[reason]);
}

static void take_modes(struct attributes reply, struct port *port, struct statistics *statistics)
{
	uint64_t lanes = 0;

	attributes_number(reply, ETHTOOL_A_LINKMODES_LANES, &lanes);
	port->lanes = (unsigned int)lanes;
}

static const struct query {
	uint8_t command;
	uint16_t header;
	uint32_t flags;
	void (*take)(struct attributes reply, struct port *port, struct statistics *statistics);
	const char *subject;
} queries[] = {
	{ ETHTOOL_MSG_STATS_GET, ETHTOOL_A_STATS_HEADER, 0, take_groups, "standard counters" },
	{ ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_HEADER, ETHTOOL_FLAG_STATS, take_fec, "FEC" },
	{ ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_HEADER, ETHTOOL_FLAG_STATS, take_pause, "pause" },
	{ ETHTOOL_MSG_LINKSTATE_GET, ETHTOOL_A_LINKSTATE_HEADER, ETHTOOL_FLAG_STATS, take_state,
	  "link state" },
	{ ETHTOOL_MSG_LINKMODES_GET, ETHTOOL_A_LINKMODES_HEADER, 0, take_modes, "link modes" },
};

void ethtool_netlink_take(uint8_t command, struct attributes reply, struct port *port,
			  struct statistics *statistics)
{
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		if (queries[i].command == command)
			queries[i].take(reply, port, statistics);
}

static int on_reply(const struct nlmsghdr *message, void *context)
{
	struct exchange *exchange = context;
	struct attributes reply = attributes_of_message(message, GENL_HDRLEN);
	struct attributes data =
		attributes_in(attributes_find(reply, ETHTOOL_A_MODULE_EEPROM_DATA));

	if (!exchange->family)
		attributes_number(reply, CTRL_ATTR_FAMILY_ID, &exchange->family);
	else if (exchange->port)
		ethtool_netlink_take(exchange->command, reply, exchange->port,
				     &exchange->statistics);
	else if (data.length)
		memcpy(exchange->bytes, data.start, MIN(data.length, exchange->room));
	return MNL_CB_OK;
}

static struct nlmsghdr *begin(struct exchange *exchange, uint16_t family, uint8_t command)
{
	struct nlmsghdr *request = netlink_begin(exchange->netlink, family, 0);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	*header = (struct genlmsghdr){ .cmd = command, .version = ETHTOOL_GENL_VERSION };
	exchange->command = command;
	return request;
}

static bool find_family(struct exchange *exchange)
{
	if (!exchange->netlink)
		return false;
	mnl_attr_put_strz(begin(exchange, GENL_ID_CTRL, CTRL_CMD_GETFAMILY), CTRL_ATTR_FAMILY_NAME,
			  ETHTOOL_GENL_NAME);
	return !netlink_finish(exchange->netlink, on_reply, exchange) && exchange->family;
}

static struct nlmsghdr *begin_query(struct exchange *exchange, const struct query *query)
{
	struct nlmsghdr *request = begin(exchange, (uint16_t)exchange->family, query->command);
	struct nlattr *header = mnl_attr_nest_start(request, query->header);

	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_DEV_INDEX, exchange->index);
	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_FLAGS,
			 query->flags | ETHTOOL_FLAG_COMPACT_BITSETS);
	mnl_attr_nest_end(request, header);
	return request;
}

static void choose_groups(struct nlmsghdr *request)
{
	struct nlattr *bitset = mnl_attr_nest_start(request, ETHTOOL_A_STATS_GROUPS);

	mnl_attr_put(request, ETHTOOL_A_BITSET_NOMASK, 0, "");
	mnl_attr_put_u32(request, ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1);
	mnl_attr_put_u32(request, ETHTOOL_A_BITSET_VALUE,
			 1U << ETHTOOL_STATS_ETH_PHY | 1U << ETHTOOL_STATS_ETH_MAC);
	mnl_attr_nest_end(request, bitset);
}

/* A kernel from before the reply had counters refuses the flag that asks for them. */
static int ask(struct exchange *exchange, struct query query)
{
	for (;; query.flags = 0) {
		struct nlmsghdr *request = begin_query(exchange, &query);
		int rc;

		if (query.command == ETHTOOL_MSG_STATS_GET)
			choose_groups(request);
		rc = netlink_finish(exchange->netlink, on_reply, exchange);
		if (!query.flags || (rc != -EINVAL && rc != -EOPNOTSUPP))
			return rc;
	}
}

/* Returns whether the reply had a counter that the port lacked. */
static bool take_counters(struct exchange *exchange, unsigned int bins_before)
{
	struct port *port = exchange->port;
	uint64_t before = port->counters.present;

	drivers_add_standard(port, &exchange->statistics);
	statistics_free(&exchange->statistics);
	return port->counters.present != before || port->fec_bin_count != bins_before;
}

int ethtool_netlink_read(struct port *port, unsigned int *wanted, struct error *error)
{
	auto_netlink struct netlink *netlink = *wanted ? netlink_open(NETLINK_GENERIC) : NULL;
	struct exchange exchange = { .netlink = netlink, .index = port->index, .port = port };
	unsigned int asked = *wanted;
	int outcome = 0;

	*wanted = 0;
	if (!find_family(&exchange))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		unsigned int bins = port->fec_bin_count;

		if (!(asked >> i & 1))
			continue;
		errno = -ask(&exchange, queries[i]);
		/* Drivers refuse some of these while the link is down. */
		if (errno && errno != EOPNOTSUPP && port->up)
			outcome = error_from_errno(error, "cannot read %s", queries[i].subject);
		if (take_counters(&exchange, bins))
			*wanted |= 1U << i;
	}
	return outcome;
}

static int read_half_page(struct eeprom *eeprom, struct half_page which, struct byte_range range,
			  uint8_t *bytes)
{
	static const struct query query = { .command = ETHTOOL_MSG_MODULE_EEPROM_GET,
					    .header = ETHTOOL_A_MODULE_EEPROM_HEADER };
	struct exchange *exchange = container_of(eeprom, struct exchange, eeprom);
	struct nlmsghdr *request = begin_query(exchange, &query);

	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET,
			 (which.upper ? HALF_PAGE : 0) + range.first);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, range.length);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, which.page);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, which.i2c);
	exchange->bytes = memset(bytes, 0, range.length);
	exchange->room = range.length;
	errno = -netlink_finish(exchange->netlink, on_reply, exchange);
	/* For a driver that cannot turn pages, the kernel refuses those beyond its flat view. */
	return which.page && (errno == EINVAL || errno == EOPNOTSUPP) ? -ENODATA : -errno;
}

int ethtool_netlink_read_module(unsigned int index, struct module_memory *memory,
				struct module *module, struct error *error)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_GENERIC);
	struct exchange exchange = { .netlink = netlink,
				     .index = index,
				     .eeprom = { read_half_page, memory } };

	if (!find_family(&exchange))
		return error_set(error, EOPNOTSUPP, "the kernel has no ethtool netlink");
	return module_decode(&exchange.eeprom, module, error);
}
