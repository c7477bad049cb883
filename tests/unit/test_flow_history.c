#include "common/tally.h"
#include "tests/unit/unit.h"
#include "watch/flow_history.h"

#define FLOWS 64
#define auto_flows __attribute__((cleanup(flow_histories_free))) struct flow_histories

static uint64_t now;

/* Each flow sends 4 packets a second, and the first @bad lose one in @odds. */
static void pass(struct flow_histories *flows, unsigned int seconds, unsigned int bad,
		 uint64_t odds)
{
	if (!flows->count)
		flow_histories_resize(flows, FLOWS, now = DAY);
	while (seconds--) {
		now += SECOND;
		flow_histories_advance(flows, now);
		for (unsigned int flow = 0; flow < FLOWS; flow++) {
			struct flow_counts counts = { now - SECOND, now, .sent = 4 };

			for (int i = 0; i < 4 && flow < bad; i++)
				counts.lost += !unit_random(odds);
			counts.received = counts.sent - counts.lost;
			flow_count(flows, flow, &counts);
		}
	}
}

TEST(a_flows_evidence_is_of_the_last_minute_and_of_its_present_route)
{
	auto_flows flows = { 0 };
	struct flow_evidence evidence;

	pass(&flows, 100, 0, 1);
	pass(&flows, 15, 2, 1);
	evidence = flow_evidence_of(&flows, 0, now);
	assert_near(evidence.seconds, 55, 0);
	assert_near(evidence.sent, 4 * 55, 4);
	assert_near(evidence.lost, 4 * 15, 0);
	assert_near(evidence.loss_began_ago, 15, 0);
	assert_int_equal(flow_health_of(&flows.flow[0], NEVER, NEVER), FLOW_DEAD);
	assert_int_equal(flow_health_of(&flows.flow[2], 0, 0), FLOW_GOOD);

	flow_forget(&flows, 1, now);
	flow_count(&flows, 1, &(struct flow_counts){ now - 2 * SECOND, now - SECOND, .lost = 4 });
	assert_near(flow_evidence_of(&flows, 1, now).lost, 0, 0);
	assert_near(flow_evidence_of(&flows, 0, now + 2 * MINUTE).sent, 0, 0);
}

TEST(a_flow_that_has_come_back_was_dead_until_it_loses_otherwise)
{
	auto_flows flows = { 0 };

	pass(&flows, 20, 1, 1);
	pass(&flows, 8, 0, 1);
	assert_true(flow_evidence_of(&flows, 0, now).dead);
	assert_int_equal(flow_health_of(&flows.flow[0], NEVER, NEVER), FLOW_GOOD);
	flow_count(&flows, 0, &(struct flow_counts){ now - SECOND, now, 4, 3, 1 });
	assert_false(flow_evidence_of(&flows, 0, now).dead);
}

TEST(the_first_loss_in_a_minute_is_told)
{
	static const unsigned int gaps[] = { 1, 1, 59, 61 };
	auto_flows flows = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		pass(&flows, gaps[i], 0, 1);
		assert_int_equal(
			flow_count(&flows, 0, &(struct flow_counts){ now - SECOND, now, 4, 3, 1 }),
			i == 0 || i == 3);
	}
}

TEST(loss_is_uneven_on_a_quarter_of_the_flows_and_never_on_all)
{
	auto_flows some = { 0 };
	auto_flows all = { 0 };

	pass(&some, 55, FLOWS / 4, 50);
	assert_true(flows_lose_unevenly(&some));
	for (int second = 0; second < 3600; second++) {
		pass(&all, 1, FLOWS, 100);
		assert_false(flows_lose_unevenly(&all));
	}
}

TEST(a_slow_way_back_does_not_accuse_the_way_out)
{
	const int64_t ahead = -7 * (int64_t)HOUR, wait = 20 * MILLISECOND;
	const struct round_trip echoes[] = {
		{ .network = 50000, .outward = ahead, .flow = 0 },
		{ .network = wait, .outward = ahead, .flow = 1 },
		{ .network = wait, .outward = ahead + wait, .flow = 2 },
		{ .network = 2 * wait, .outward = ahead + wait, .flow = 3 },
	};
	auto_flows flows = { 0 };

	pass(&flows, 1, 0, 1);
	for (unsigned int i = 0; i < ARRAY_SIZE(echoes); i++) {
		flow_count_echo(&flows, &echoes[i], 50e-6, 500e-6, now);
		assert_int_equal(flow_evidence_of(&flows, i, now).echoes, 1);
		assert_int_equal(flow_evidence_of(&flows, i, now).slow, i >= 2);
	}
	assert_near(flow_evidence_of(&flows, 3, now).delay_seconds, 0.02, 1e-6);
}
