#include "common/depth.h"
#include "common/end_messages.h"
#include "tests/unit/unit.h"
#include "transports/rdma/flow_plan.h"
#include "transports/rdma/reach.h"

TEST(roce_flows_have_labels_and_ports_of_their_own)
{
	static const unsigned int seeds[] = { 0, 0x3ffe, 0x3fff - 500, UINT_MAX - 3 };

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
		uint8_t taken[(UINT16_MAX + 1) / 8] = { 0 };

		for (unsigned int flow = 0; flow < MAX_FLOWS; flow++) {
			uint32_t label = flow_plan_label(seeds[i], flow);

			assert_in_range(label, 1, 0x3fff);
			assert_true(isclr(taken, flow_plan_port(label)));
			setbit(taken, flow_plan_port(label));
		}
	}
}

TEST(a_roce_port_is_known_only_where_the_driver_takes_it_from_the_label)
{
	assert_true(flow_plan_is_followed("mlx5_core", "5.15.0-91-generic"));
	assert_true(flow_plan_is_followed("rxe", "6.1.0-18-amd64"));
	assert_false(flow_plan_is_followed("rxe", "5.15.0-91-generic"));
	assert_false(flow_plan_is_followed("mlx5_core", "5.4.0"));
	assert_false(flow_plan_is_followed("mlx4_core", "6.12.1"));
}

TEST(rdma_flows_share_their_streams_queue_and_memory)
{
	struct settings settings = { .size = 64 * KIB, .streams = 1, .flows = 1 };

	/* A peer of an earlier release comes to these. */
	assert_int_equal(depth_of_flow(&settings, false, 0), 256);
	assert_int_equal(depth_of_flow(&settings, true, 0), 64);
	settings.rate = 1000000;
	assert_int_equal(depth_of_flow(&settings, true, 0), 16);

	settings.rate = RATE_MAX;
	for (settings.flows = 1; settings.flows <= MAX_FLOWS; settings.flows++) {
		assert_in_range(settings.flows * depth_of_flow(&settings, false, 0), 2, 4096);
		assert_in_range(settings.flows * depth_of_flow(&settings, true, 0) * settings.size,
				1, 128 * MIB);
	}
}

TEST(a_paced_rdma_flow_has_a_millisecond_in_flight_unless_its_peer_is_older)
{
	struct settings settings = { .size = 64 * KIB, .streams = 1, .flows = 1, .rate = 1000000 };

	assert_int_equal(depth_of_flow(&settings, false, RDMA_REVISION_1), 16);
	settings.rate = UINT64_C(100000000000);
	assert_int_equal(depth_of_flow(&settings, false, RDMA_REVISION_1), 12500000 / 65536);
	assert_int_equal(depth_of_flow(&settings, false, 0), 16);

	/* Never more than at full rate. */
	settings.rate = UINT64_C(400000000000);
	assert_int_equal(depth_of_flow(&settings, false, RDMA_REVISION_1), 256);
	assert_int_equal(depth_of_flow(&settings, true, RDMA_REVISION_1), 64);
}

static bool must_spin(enum transport transport, uint64_t size, uint64_t gigabits, uint64_t depth)
{
	struct settings settings;

	settings_init(&settings, transport);
	settings.size = size;
	settings.rate = gigabits * 1000000000;
	settings.depth = depth;
	return depth_rules_out_sleep(transport, &settings);
}

TEST(a_paced_thread_spins_if_its_messages_in_flight_last_under_half_a_millisecond)
{
	for (uint64_t size = 4 * KIB; size <= GIB; size *= 2)
		assert_false(must_spin(TRANSPORT_RDMA, size, 16, 0));
	assert_true(must_spin(TRANSPORT_RDMA, 4 * KIB, 17, 0));
	assert_false(must_spin(TRANSPORT_RDMA, 4 * KIB, 17, 512));
	assert_false(must_spin(TRANSPORT_RDMA, 64 * KIB, 200, 0));
	assert_true(must_spin(TRANSPORT_RDMA, 64 * KIB, 400, 0));
	assert_true(must_spin(TRANSPORT_OFI, 64 * KIB, 400, 0));
	assert_false(must_spin(TRANSPORT_TCP, 64 * KIB, 400, 0));
}

/* One trace over @switches. Returns how many probes reach the adapter; adds up the @scouts. */
static unsigned int trace_over(struct reach *reach, unsigned int switches, uint64_t now,
			       unsigned int *scouts)
{
	unsigned int malformed = 0;

	for (unsigned int ttl = 1; ttl <= MAX_HOPS; ttl++) {
		enum reach_step step = reach_step(reach, ttl, now);

		if (step == REACH_ARRIVED)
			break;
		malformed += step == REACH_PROBE && ttl > switches;
		if (step == REACH_PROBE)
			continue;
		++*scouts;
		(ttl > switches ? reach_arrived : reach_expired)(reach, ttl);
	}
	return malformed;
}

TEST(scouts_keep_probes_from_the_far_adapter_and_follow_a_change_of_length)
{
	struct reach reach = { 0 };
	unsigned int scouts = 0;

	for (uint64_t now = 0; now < 3 * MINUTE; now += SECOND)
		assert_int_equal(trace_over(&reach, 3, now, &scouts), 0);
	assert_int_equal(reach.distance, 4);
	assert_int_equal(scouts, 4 + 2 + 2);

	assert_int_equal(trace_over(&reach, 5, 3 * MINUTE, &scouts), 0);
	assert_int_equal(reach.distance, 6);
	for (uint64_t now = 4 * MINUTE; now <= 6 * MINUTE; now += MINUTE)
		trace_over(&reach, 3, now, &scouts);
	assert_int_equal(reach.distance, 4);
	assert_int_equal(trace_over(&reach, 3, 7 * MINUTE, &scouts), 0);
}
