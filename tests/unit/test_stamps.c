#include "tests/unit/unit.h"
#include "transports/stamps.h"

#define NOON (20000 * DAY)
#define US(count) ((count)*MICROSECOND)
#define AT(microseconds) (NOON + US(microseconds))

static struct round_trip split(const struct departures *departures, uint64_t sequence,
			       struct echo_stamps echo)
{
	struct round_trip trip = { .total = US(100000) };

	round_trip_split(&trip, departures, sequence, &echo);
	return trip;
}

TEST(a_round_trip_is_split_by_the_first_stamps_of_its_own_request)
{
	struct departures departures = { 0 };
	struct round_trip trip;

	assert_false(departures_asked(&departures, 5, AT(0)));
	departures_queued(&departures, 0, AT(10));
	departures_queued(&departures, 0, AT(15));
	assert_true(departures_asked(&departures, 7, AT(0)));
	assert_false(departures_asked(&departures, 8, AT(500)));
	departures_queued(&departures, 1, AT(1000));
	assert_true(departures_asked(&departures, 9, AT(990)));
	departures_sent(&departures, 0, AT(2010));
	departures_sent(&departures, 0, AT(2500));

	trip = split(&departures, 7, (struct echo_stamps){ US(5000), 0, AT(8010), AT(900010) });
	assert_int_equal(trip.network, US(3000));
	assert_int_equal(trip.queued, US(2000));
	assert_int_equal(trip.far, US(5000));
	assert_int_equal(trip.outward, US(900000));
	assert_int_equal(split(&departures, 8, (struct echo_stamps){ 1, 0, AT(8010), 0 }).network,
			 0);
}

TEST(stamps_that_are_missing_or_cannot_be_true_split_nothing)
{
	const struct echo_stamps echoes[] = {
		{ 0, 0, AT(500), 0 },
		{ US(5), 0, 0, 0 },
		{ US(5), 0, AT(5), 0 },
		{ US(490), 0, AT(500), 0 },
		{ US(5), 0, AT(200000), 0 },
		{ UINT64_MAX, 0, AT(500), 0 },
		{ US(5), UINT64_MAX, AT(500), 0 },
	};
	struct departures departures = { 0 };

	departures_queued(&departures, 0, AT(10));
	departures_asked(&departures, 7, AT(0));
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		struct round_trip trip = split(&departures, 7, echoes[i]);

		assert_int_equal(trip.network | trip.queued | trip.far, 0);
	}
}

TEST(a_stream_is_timed_by_the_last_byte_that_the_receiver_had_read)
{
	const uint32_t header = UINT32_MAX - 100;
	struct departures departures = { 0 };
	struct round_trip trip;

	departures_queued(&departures, header, AT(0));
	departures_asked(&departures, 7, AT(0));
	departures_queued(&departures, header + 1000, AT(20));
	departures_queued(&departures, header + 2000, AT(50000));

	trip = split(&departures, 7, (struct echo_stamps){ US(10000), 2000, AT(60100), 0 });
	assert_int_equal(trip.network, US(100));
	assert_int_equal(trip.far, US(60000));
	trip = split(&departures, 7, (struct echo_stamps){ US(30), 500, AT(130), 0 });
	assert_int_equal(trip.network, US(100));
	trip = split(&departures, 7, (struct echo_stamps){ US(30), 1500, AT(50130), 0 });
	assert_int_equal(trip.network, 0);
}

TEST(stamps_are_doubted_after_a_step_of_the_clock_and_not_after_a_slow_reading)
{
	for (int64_t step = -(int64_t)US(20); step <= (int64_t)US(20); step += US(40)) {
		struct wall_clock clock = { 0 };
		uint64_t noon = NOON;

		assert_true(wall_clock_check(&clock, SECOND, noon + 2 * SECOND, 3 * SECOND));
		assert_true(
			wall_clock_check(&clock, 4 * SECOND, noon + 4 * SECOND, 4 * SECOND + 50));
		assert_true(wall_clock_check(&clock, 5 * SECOND, noon + 5 * SECOND, 6 * SECOND));
		noon += (uint64_t)step;
		for (uint64_t now = 7 * SECOND; now < 20 * SECOND; now += SECOND)
			assert_int_equal(wall_clock_check(&clock, now, noon + now, now),
					 now >= 17 * SECOND);
	}
}
