#include "common/flows.h"
#include "daemon/peer_client/messages.h"
#include "host/ports/report.h"
#include "tests/unit/unit.h"
#include "transports/flow_ports.h"

/* Against the obvious way: counting as the messages go. */
TEST(a_senders_count_tells_what_each_flow_got)
{
	for (unsigned int count = 1; count <= 5; count++) {
		for (uint64_t block = 1; block <= 64; block *= 4) {
			struct share share = share_of(1, 2, 2 * count);
			uint64_t dealt[5] = { 0 };

			assert_int_equal(share.count, count);
			for (uint64_t message = 0; message < 20 * block; message++) {
				for (unsigned int turn = 0; turn < count; turn++)
					assert_int_equal(share_dealt(share, block, turn, message),
							 dealt[turn]);
				dealt[message / block % count]++;
			}
		}
	}
}

TEST(each_flow_is_one_threads)
{
	for (unsigned int flow = 0; flow < 12; flow++) {
		unsigned int owners = 0;

		for (unsigned int thread = 0; thread < 3; thread++) {
			struct share share = share_of(thread, 3, 10);
			unsigned int turn = share_turn(share, flow);

			owners += turn < share.count && share_flow(share, turn) == flow;
		}
		assert_int_equal(owners, flow < 10);
	}
}

static uint64_t turn_of(enum transport transport, uint64_t rate, uint64_t flows)
{
	struct settings settings;

	settings_init(&settings, transport);
	settings.rate = rate;
	settings.flows = flows;
	return settings_turn(&settings, transport);
}

TEST(a_turn_is_one_message_at_a_low_rate_and_whole_bursts_at_a_high_one)
{
	assert_int_equal(turn_of(TRANSPORT_UDP, 2 * MEGABIT, 64), 1000);
	assert_int_equal(turn_of(TRANSPORT_UDP, 10 * MEGABIT, 64), 4000);
	assert_int_equal(turn_of(TRANSPORT_UDP, 300 * MEGABIT, 64), 2 * 65000);
	assert_int_equal(turn_of(TRANSPORT_UDP, GIGABIT, 64), 4 * 65000);
	assert_int_equal(turn_of(TRANSPORT_UDP, RATE_MAX, MAX_FLOWS), 4 * 65000);
	assert_int_equal(turn_of(TRANSPORT_TCP, 2 * MEGABIT, 64), 11718);
	/* As a peer of any release deals them to its receiving queues. */
	assert_int_equal(turn_of(TRANSPORT_DPDK, 2 * MEGABIT, 1), 64 * 1000);
}

TEST(a_flow_tries_every_free_port_once)
{
	static const char *const ranges[] = { "40000\t44999", "40000\t42061" };
	static struct port_plan plan;

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		bool tried[5000] = { false };
		unsigned int tries = 0, count = 0, port;

		port_plan_init(&plan, UINT32_MAX, ranges[i], "80,40000-40009,41000");
		for (; (port = port_plan_next(&plan, 7, &tries)); count++) {
			assert_in_range(port, 40010, 44999);
			assert_false(tried[port - 40000] || port == 41000);
			tried[port - 40000] = true;
		}
		assert_int_equal(count, plan.count - 11);
		free(plan.reserved);
	}
}

TEST(sound_flows_cost_a_peers_answer_nothing)
{
	static struct flow_score counted[MAX_FLOWS], told[MAX_FLOWS];
	auto_json json_object *counts = NULL;
	auto_json json_object *wrong =
		json_tokener_parse("{\"known\": [99999, 1], \"lost\": [99999, 2, 1]}");

	for (unsigned int i = 0; i < MAX_FLOWS; i++)
		counted[i].messages = 1000 + (i < 300);
	counted[500] = (struct flow_score){ .messages = 990, .lost = 10 };
	counts = flow_counts_write(counted, MAX_FLOWS);
	assert_true(strlen(json_text(counts)) < 80);
	flow_counts_read(counts, told);
	assert_memory_equal(counted, told, sizeof(told));
	flow_counts_read(wrong, told);
	assert_int_equal(told[MAX_FLOWS - 1].messages, 0);
}

static struct port reported(const char *driver)
{
	auto_json json_object *report = json_tokener_parse(
		"{\"statistics\": {\"rx_good_bytes\": 6000, \"rx_good_packets\": 100,"
		"\"rx_missed_errors\": 7, \"rx_mbuf_allocation_errors\": 2}}");
	auto_struct(port_report) parsed = { 0 };
	struct port port;

	json_put_string(report, "driver", driver);
	from_json(port_report, report, &parsed);
	port_from_report(&port, &parsed, 1);
	return port;
}

TEST(only_a_physical_functions_statistics_are_a_phys)
{
	struct port function = reported("net_iavf");

	assert_int_equal(reported("net_e1000_em").counters.value[PORT_RX_BYTES], 6000);
	assert_int_equal(reported("net_ice").counters.value[PORT_RX_BYTES], 6000 + 4 * 107);
	assert_false(counters_have(&function.counters, PORT_RX_BYTES));
	assert_int_equal(function.counters.value[PORT_OUT_OF_BUFFER], 9);
}

static void expect_on_the_wire(const char *json, uint64_t frames, uint64_t bytes)
{
	auto_json json_object *report = json_tokener_parse(json);
	auto_struct(port_report) parsed = { 0 };
	struct port port;

	from_json(port_report, report, &parsed);
	port_from_report(&port, &parsed, 1);
	assert_int_equal(port.counters.value[PORT_RX_PACKETS], frames);
	assert_int_equal(port.counters.value[PORT_RX_BYTES], bytes);
}

/* Of 100 frames of 64 bytes the ring took 40. */
TEST(frames_that_dpdk_missed_were_on_the_wire)
{
	expect_on_the_wire("{\"driver\": \"net_ice\", \"statistics\": {\"rx_good_bytes\": 6000,"
			   "\"rx_good_packets\": 40, \"rx_missed_errors\": 60}}",
			   100, 6400);
	expect_on_the_wire("{\"driver\": \"net_ixgbe\", \"statistics\": {\"rx_good_bytes\": 2400,"
			   "\"rx_good_packets\": 40, \"rx_missed_errors\": 60,"
			   "\"rx_total_bytes\": 6000, \"rx_total_packets\": 100}}",
			   100, 6400);
}
