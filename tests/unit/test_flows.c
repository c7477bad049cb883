#include "common/flows.h"
#include "host/ports/report.h"
#include "tests/unit/unit.h"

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
	assert_int_equal(reported("net_ice").counters.value[PORT_RX_BYTES], 6400);
	assert_false(counters_have(&function.counters, PORT_RX_BYTES));
	assert_int_equal(function.counters.value[PORT_OUT_OF_BUFFER], 9);
}
