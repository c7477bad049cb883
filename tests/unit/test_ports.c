#include <stdio.h>

#include "exporters/port_metrics.h"
#include "host/ports/drivers.h"
#include "host/ports/ethtool_netlink.h"
#include "host/ports/ethtool_numbers.h"
#include "host/ports/fec.h"
#include "tests/unit/unit.h"

static alignas(struct nlmsghdr) char reply[4096];

static struct port take_reply(uint8_t command)
{
	struct statistics statistics = { 0 };
	struct port port = { .driver = "unheard_of" };

	ethtool_netlink_take(command, attributes_of_message((struct nlmsghdr *)reply, 0), &port,
			     &statistics);
	drivers_translate(&port, &statistics);
	statistics_free(&statistics);
	return port;
}

static void put_standard_counter(struct nlmsghdr *message, uint16_t type, uint64_t value)
{
	struct nlattr *nest = mnl_attr_nest_start(message, ETHTOOL_A_STATS_GRP_STAT);

	mnl_attr_put_u64(message, type, value);
	mnl_attr_nest_end(message, nest);
}

TEST(an_unknown_driver_gets_the_standard_groups)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(reply);
	struct port port;

	for (uint32_t id = ETHTOOL_STATS_ETH_PHY; id <= ETHTOOL_STATS_ETH_MAC; id++) {
		struct nlattr *group = mnl_attr_nest_start(message, ETHTOOL_A_STATS_GRP);

		mnl_attr_put_u32(message, ETHTOOL_A_STATS_GRP_ID, id);
		put_standard_counter(message, 0, 100 + id);
		if (id == ETHTOOL_STATS_ETH_MAC)
			put_standard_counter(message, 12, UINT64_C(1) << 40);
		mnl_attr_nest_end(message, group);
	}
	port = take_reply(ETHTOOL_MSG_STATS_GET);
	assert_int_equal(port.counters.present,
			 1 << PORT_SYMBOL_ERRORS | 1 << PORT_TX_PACKETS | 1 << PORT_RX_BYTES);
	assert_int_equal(port.counters.value[PORT_SYMBOL_ERRORS], 100);
	assert_int_equal(port.counters.value[PORT_TX_PACKETS], 101);
	assert_int_equal(port.counters.value[PORT_RX_BYTES], UINT64_C(1) << 40);
}

TEST(fec_comes_with_lanes_and_a_histogram)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(reply);
	struct nlattr *stats, *bin;
	struct port port;

	mnl_attr_put_u32(message, ETHTOOL_A_FEC_ACTIVE, ETHTOOL_LINK_MODE_FEC_RS_BIT);
	stats = mnl_attr_nest_start(message, ETHTOOL_A_FEC_STATS);
	mnl_attr_put(message, ETHTOOL_A_FEC_STAT_CORRECTED, 8, (uint64_t[]){ 9 });
	mnl_attr_put(message, ETHTOOL_A_FEC_STAT_UNCORR, 0, "");
	mnl_attr_put(message, ETHTOOL_A_FEC_STAT_CORR_BITS, 24, (uint64_t[]){ 30, 10, 20 });
	for (uint32_t symbols = 0; symbols < 2; symbols++) {
		bin = mnl_attr_nest_start(message, 5);
		mnl_attr_put_u32(message, 2, symbols);
		mnl_attr_put_u32(message, 3, symbols);
		mnl_attr_put(message, 4, symbols ? 4 : 8,
			     (uint64_t[]){ symbols ? 9 : UINT64_C(1) << 33 });
		mnl_attr_nest_end(message, bin);
	}
	mnl_attr_nest_end(message, stats);
	port = take_reply(ETHTOOL_MSG_FEC_GET);
	assert_int_equal(port.fec, FEC_RS);
	assert_false(counters_have(&port.counters, PORT_FEC_UNCORRECTABLE_BLOCKS));
	assert_false(counters_have(&port.counters, PORT_LANE_CORRECTIONS + 2));
	assert_int_equal(port.counters.value[PORT_FEC_CORRECTIONS], 30);
	assert_int_equal(port.counters.value[PORT_LANE_CORRECTIONS + 1], 20);
	assert_int_equal(port.fec_bins[0].count, UINT64_C(1) << 33);
	assert_near(fec_worst_symbols(&(struct port){ .fec_bin_count = 2 }, &port), 1, 0);
}

TEST(pause_frames_come_through_netlink)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(reply);
	struct nlattr *stats = mnl_attr_nest_start(message, ETHTOOL_A_PAUSE_STATS);
	struct port port;

	mnl_attr_put_u64(message, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, 5);
	mnl_attr_nest_end(message, stats);
	port = take_reply(ETHTOOL_MSG_PAUSE_GET);
	assert_int_equal(port.counters.value[PORT_RX_PAUSE], 5);
	assert_false(counters_have(&port.counters, PORT_TX_PAUSE));
}

TEST(a_link_that_is_down_says_why)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(reply);
	struct port port;

	mnl_attr_put_u8(message, ETHTOOL_A_LINKSTATE_EXT_STATE, ETHTOOL_LINK_EXT_STATE_NO_CABLE);
	mnl_attr_put_u32(message, 7, 3);
	port = take_reply(ETHTOOL_MSG_LINKSTATE_GET);
	assert_string_equal(port.down_reason, "no cable");
	assert_int_equal(port.counters.value[PORT_LINK_DOWNS], 3);
}

TEST(error_ratios_are_over_the_bits_on_the_line)
{
	struct port before = { .time = SECOND, .up = true, .speed = 400000000000, .fec = FEC_RS },
		    after;

	counters_set(&before.counters, PORT_FEC_CORRECTIONS, 0);
	after = before;
	after.time += 10 * SECOND;
	after.counters.value[PORT_FEC_CORRECTIONS] = 4250000;
	assert_near(fec_ratios(&before, &after).before_fec, 1e-6, 1e-15);
	assert_true(isnan(fec_ratios(&before, &after).after_fec));
	assert_near(fec_limit(&after), 2.4e-4, 0);
	after.carrier_changes++;
	assert_true(isnan(fec_ratios(&before, &after).before_fec));
}

TEST(pcie_capacity_follows_the_coding)
{
	assert_near(pcie_capacity((struct pcie_link){ 5, 8 }), 32e9, 1);
	assert_near(pcie_capacity((struct pcie_link){ 32, 4 }), 126.03e9, 0.01e9);
	assert_int_equal(pcie_generation((struct pcie_link){ 2.5, 1 }), 1);
	assert_int_equal(pcie_generation((struct pcie_link){ 64, 1 }), 6);
	assert_true(port_name_is_physical("p1") && port_name_is_physical("p0s12"));
	assert_false(port_name_is_physical("pf0vf1") || port_name_is_physical("p0pf1vf2"));
}

TEST(an_externally_calibrated_sfp_has_its_constants_applied)
{
	uint8_t bytes[512] = { [0] = 0x03, [92] = 0x50 }, *diagnostics = bytes + 256;
	struct eeprom_dump dump = eeprom_from_dump(bytes, sizeof(bytes));
	struct module module;
	struct error error;

	memcpy(diagnostics + 68, (uint8_t[]){ 0x40, 0, 0, 0, 0x41, 0x20, 0, 0 }, 8); /* 2 x + 10 */
	memcpy(diagnostics + 84, (uint8_t[]){ 0x01, 0x80, 0xff, 0x00 }, 4); /* 1.5 x - 256 */
	memcpy(diagnostics + 96, (uint8_t[]){ 0xfc, 0x00 }, 2);             /* -4 degrees */
	memcpy(diagnostics + 104, (uint8_t[]){ 0x03, 0xe8 }, 2);
	assert_int_equal(module_decode(&dump.eeprom, &module, &error), 0);
	assert_near(module.celsius, -7, 0);
	assert_near(module.rx_watts[0], 201e-6, 1e-12);
}

TEST(a_cmis_module_shows_the_lanes_that_it_has_and_a_dark_one)
{
	static uint8_t bytes[128 * 19] = { [0] = 0x18, [14] = 40, [128 + 160] = 0x0f };
	struct eeprom_dump dump = eeprom_from_dump(bytes, sizeof(bytes));
	uint8_t *lanes = bytes + 128 * 0x11;
	struct module module;
	struct error error;

	memcpy(bytes + 166, (char[]){ 'S', '\n', '1', ' ' }, 4);
	lanes[154] = lanes[156] = lanes[170] = lanes[186] = 1;
	assert_int_equal(module_decode(&dump.eeprom, &module, &error), 0);
	assert_string_equal(module.serial, "S?1");
	assert_int_equal(module.lanes, 2);
	assert_near(module.rx_watts[0], 25.6e-6, 1e-12);
	assert_near(module.rx_watts[1], 0, 0);
	assert_near(module.bias_amperes[0], 1024e-6, 1e-12);
	dump.length = 256;
	assert_int_equal(module_decode(&dump.eeprom, &module, &error), 0);
	assert_near(module.celsius, 40, 0);
}

TEST(thresholds_are_taken_only_if_they_are_in_order)
{
	static uint8_t bytes[640] = { [0] = 0x11, [22] = 40 };
	struct eeprom_dump dump = eeprom_from_dump(bytes, sizeof(bytes));
	struct module module;
	struct error error;

	memcpy(bytes + 0x200, (uint8_t[]){ 75, 0, 0xfb, 0, 70, 0, 0, 0 }, 8);
	memcpy(bytes + 0x230, (uint8_t[]){ 0x40, 0, 1, 0, 0x20, 0, 2, 0 }, 8);
	memcpy(bytes + 0x240, (char[]){ 'n', 'o', 't', ' ', 'p', 'a', 'g', 'e' }, 8);
	assert_int_equal(module_decode(&dump.eeprom, &module, &error), 0);
	assert_near(module.thresholds[SENSOR_CELSIUS][LOW_ALARM], -5, 0);
	assert_near(module.thresholds[SENSOR_RX][LOW_WARNING], 51.2e-6, 1e-12);
	assert_true(isnan(module.thresholds[SENSOR_TX][LOW_ALARM]));
	assert_true(isnan(module.thresholds[SENSOR_VOLTS][HIGH_ALARM]));
}

/* Of each standard, every monitor is read again, and nothing else. */
TEST(a_module_that_is_remembered_reads_as_one_that_is_read_whole)
{
	static const uint8_t identifiers[] = { 0x03, 0x11, 0x18 };
	static uint8_t bytes[128 * 19];

	for (size_t i = 0; i < ARRAY_SIZE(identifiers); i++) {
		struct eeprom_dump whole = eeprom_from_dump(bytes, sizeof(bytes)), kept = whole;
		struct module_memory memory = { 0 };
		struct module expected, module;
		struct error error;

		kept.eeprom.memory = &memory;
		for (int reading = 0; reading < 2; reading++) {
			memset(bytes, 'a' + reading, sizeof(bytes));
			bytes[0] = identifiers[i];
			bytes[2] = 0;
			bytes[92] = 0x60;
			bytes[220] = 0x04;
			bytes[128 + 160] = 0x07;
			assert_int_equal(module_decode(&kept.eeprom, &module, &error), 0);
		}
		assert_int_equal(module_decode(&whole.eeprom, &expected, &error), 0);
		assert_true(module.serial[0] == 'a' && expected.serial[0] == 'b');
		assert_true(module.celsius == expected.celsius && module.volts == expected.volts);
		assert_true(module.lanes > 0 && module.lanes == expected.lanes);
		for (unsigned int lane = 0; lane < module.lanes; lane++)
			assert_true(module.rx_watts[lane] == expected.rx_watts[lane] &&
				    module.tx_watts[lane] == expected.tx_watts[lane] &&
				    module.bias_amperes[lane] == expected.bias_amperes[lane]);
	}
}

TEST(in_shared_mode_an_rdma_ports_counters_are_in_its_own_namespace)
{
	static struct rdma_port port = { .device = "mlx5_0", .number = 1 };
	auto_text struct text home = { 0 }, other = { 0 };
	struct rdma_memory memory = { 0 };
	struct error error;

	text_addf(&home, "%s/home", unit_folder());
	text_addf(&other, "%s/other", unit_folder());
	unit_write(unit_folder(), "7",
		   "home/class/infiniband/mlx5_0/ports/1/hw_counters/packet_seq_err");
	unit_write(unit_folder(), "4: ACTIVE", "other/class/infiniband/mlx5_0/ports/1/state");
	assert_int_equal(rdma_read(other.data, home.data, &port, &memory, &error), 0);
	assert_true(port.up);
	assert_near(rdma_trouble_rise(NULL, &port, RDMA_RETRANSMITS), 7, 0);
}

static size_t count_series(struct exposition *out)
{
	auto_text struct text result = { 0 };
	size_t series = 0;

	exposition_finish(out, false, &result);
	for (const char *at = result.data; (at = strstr(at + 1, "\nwarmwire_"));)
		series++;
	return series;
}

TEST(a_port_with_everything_keeps_to_its_budget_and_its_totals_survive_a_reset)
{
	static struct reading reading = { .name = "eth0", .tried = true, .usable = true };
	struct watched *watched = watched_create(&reading, "");
	struct exposition out = { 0 };

	reading.port = (struct port){ .up = true, .speed = 1000, .fec_bin_count = 16 };
	for (int value = 100; value > 0; value -= 60) {
		reading.port.time += SECOND;
		for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
			counters_set(&reading.port.counters, counter, value);
		watched_update(watched, &reading);
	}
	assert_int_equal(watched->totals.port.counters.value[PORT_RX_BYTES], 140);
	memset(watched->older.counters.value, 0, sizeof(watched->older.counters.value));
	expose_port(&out, watched, &(struct module){ .lanes = MAX_LANES });
	expose_source(&out, "port:eth0", &watched->source);
	expose_source(&out, "module:eth0", &watched->source);
	assert_in_range(count_series(&out), 50, MAX_PORT_SERIES);
	watched_free(watched);
}

TEST(a_pause_that_is_counted_for_its_priority_and_for_the_link_is_one)
{
	struct port before = { 0 }, after = { 0 };

	counters_set(&before.counters, PORT_RX_PAUSE + 4, 0);
	counters_set(&after.counters, PORT_RX_PAUSE + 4, 1234);
	assert_true(port_pauses(&before, &after, PORT_RX_PAUSE) == 1234);
	counters_set(&before.counters, PORT_RX_PAUSE, 0);
	counters_set(&after.counters, PORT_RX_PAUSE, 1234);
	assert_true(port_pauses(&before, &after, PORT_RX_PAUSE) == 1234);
}
