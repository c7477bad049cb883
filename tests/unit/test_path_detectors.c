#include "tests/unit/simulated_path.h"
#include "tests/unit/unit.h"

#define DEFAULT_RATE (10 * MEGABIT)

static void free_path(struct simulated_path **path)
{
	simulated_path_free(*path);
}

#define auto_path __attribute__((cleanup(free_path))) struct simulated_path

static struct simulated_path *warm_for_a_minute(uint64_t rate, bool reliable)
{
	struct simulated_path *path =
		simulated_path_create(rate, reliable, (unsigned short)unit_random(65536));

	simulate(path, 60);
	return path;
}

static unsigned int all_incidents(const struct simulated_path *path)
{
	unsigned int count = 0;

	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		count += path->incidents[kind];
	return count;
}

static void assert_only(const struct simulated_path *path, enum incident_kind kind)
{
	assert_int_equal(path->incidents[kind], 1);
	assert_int_equal(all_incidents(path), 1);
}

static double seconds_after(uint64_t time, uint64_t other)
{
	return clock_seconds(time) - clock_seconds(other);
}

TEST(loss_has_the_times_and_the_size_of_the_fault)
{
	for (int i = 0; i < 100; i++) {
		auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
		const struct incident *loss = &path->incident[INCIDENT_LOSS];
		uint64_t began = path->now;

		path->weather.loss = 0.01;
		simulate(path, 20);
		path->weather.loss = 0;
		assert_true(simulate_until(path, INCIDENT_LOSS, false, 60) < 15);
		assert_only(path, INCIDENT_LOSS);
		assert_true(seconds_after(loss->detected, began) <= 6);
		assert_near(seconds_after(loss->began, began), 0, 1);
		assert_near(seconds_after(loss->ended, began), 20, 1);
		assert_near(loss->value, 0.01, 0.0025);
	}
}

TEST(loss_on_a_slow_path_takes_longer_and_never_flickers)
{
	auto_path *path = warm_for_a_minute(100000, false);

	path->weather.loss = 0.01;
	assert_in_range(simulate_until(path, INCIDENT_LOSS, true, 600), 6, 200);
	assert_int_equal(simulate_until(path, INCIDENT_LOSS, false, 6 * 3600), 6 * 3600);
	assert_near(path->incident[INCIDENT_LOSS].value, 0.01, 0.001);
}

TEST(one_lost_bundle_is_no_incident_but_half_a_second_is)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);

	path->pending[1].events = 12;
	simulate(path, 3600);
	assert_int_equal(all_incidents(path), 0);
	path->pending[1].events = 625;
	simulate(path, 60);
	assert_only(path, INCIDENT_LOSS);
	assert_near(seconds_after(path->now, path->incident[INCIDENT_LOSS].began), 61, 0);
}

TEST(loss_that_comes_and_goes_is_one_incident)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	const struct incident *loss = &path->incident[INCIDENT_LOSS];

	for (int i = 0; i < 20; i++) {
		path->weather.loss = 0.02;
		simulate(path, 10);
		path->weather.loss = 0;
		simulate(path, 120);
	}
	assert_only(path, INCIDENT_LOSS);
	assert_int_equal(loss->episodes, 20);
	assert_near(loss->value, 0.02, 0.002);
	simulate(path, 300);
	path->weather.loss = 0.02;
	simulate(path, 10);
	assert_int_equal(path->incidents[INCIDENT_LOSS], 2);
}

TEST(loss_is_blamed_only_on_a_counter_that_is_large_enough)
{
	static const struct {
		const char *counter;
		double rise;
		enum blame blame;
	} cases[] = { { "crc_errors", 12, BLAME_LINK },
		      { "crc_errors", 1, BLAME_UNKNOWN },
		      { SOCKET_OVERFLOWS, 12, BLAME_PEER },
		      { "rx_discards", 12, BLAME_UNKNOWN } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);

		path->weather.loss = 0.01;
		for (int second = 0; second < 20; second++) {
			simulate(path, 1);
			movements_add_rise(&path->detectors.movements, path->now + 1,
					   cases[i].counter, NULL, cases[i].rise);
		}
		assert_int_equal(path->incident[INCIDENT_LOSS].blame, cases[i].blame);
	}
}

static struct path_condition down_since(uint64_t time, const struct failure *failure)
{
	return (struct path_condition){ CONDITION_DOWN, time, failure, .cause = "why" };
}

TEST(an_outage_is_not_also_loss_or_a_low_rate)
{
	for (int reliable = 0; reliable < 2; reliable++) {
		auto_path *path = warm_for_a_minute(DEFAULT_RATE, reliable);
		struct failure stall = { .kind = FAILURE_STALL };
		uint64_t began = path->now;

		path->weather.silent = true;
		simulate(path, 3);
		for (int i = 0; i < 20; i++) {
			simulate_condition(path, down_since(began, &stall));
			simulate(path, 1);
		}
		path->weather.silent = false;
		for (int i = 0; i < 60; i++) {
			simulate_condition(path,
					   (struct path_condition){ .state = CONDITION_WARM });
			simulate(path, 1);
		}
		assert_false(incident_is_open(&path->incident[INCIDENT_DOWN]));
		assert_only(path, INCIDENT_DOWN);
		assert_string_equal(path->incident[INCIDENT_DOWN].summary,
				    "no traffic for 23.0 s: why");
	}
}

TEST(a_rest_ends_no_outage_and_does_not_count_in_it)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	const struct incident *down = &path->incident[INCIDENT_DOWN];
	struct failure killed = { .kind = FAILURE_SILENT };

	simulate_condition(path, down_since(path->now, &killed));
	path->now += 5 * SECOND;
	simulate_condition(path, (struct path_condition){ .state = CONDITION_RESTING });
	path->now += HOUR;
	assert_true(incident_is_open(down));
	simulate_condition(path, (struct path_condition){ .state = CONDITION_WARM });
	assert_near(seconds_after(down->ended, down->began), 5, 0);
	assert_near(down->value, 5, 0);
	assert_int_equal(down->blame, BLAME_HOST);
}

TEST(a_rest_adds_neither_to_the_duration_of_a_loss_nor_to_the_wait_for_its_end)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);

	path->weather.loss = 0.05;
	simulate(path, 10);
	simulate_condition(path, (struct path_condition){ .state = CONDITION_RESTING });
	path->now += HOUR;
	path->pending[0] = path->pending[1] = (struct counted){ 0 };
	simulate_condition(path, (struct path_condition){ .state = CONDITION_WARM });
	simulate(path, 10);
	path->weather.loss = 0;
	assert_in_range(simulate_until(path, INCIDENT_LOSS, false, 600), 10, 15);
	assert_near(path->incident[INCIDENT_LOSS].seconds, 20, 3);
}

TEST(a_peer_that_left_in_good_order_is_down_only_if_it_stays_away)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	struct failure absent = { .kind = FAILURE_ABSENT };
	struct path_condition away = down_since(path->now, &absent);

	away.peer_left = true;
	simulate_condition(path, away);
	path->now += 29 * SECOND;
	simulate_condition(path, away);
	assert_int_equal(all_incidents(path), 0);
	path->now += SECOND;
	simulate_condition(path, away);
	assert_int_equal(path->incident[INCIDENT_DOWN].began, away.last_traffic);
	assert_int_equal(path->incident[INCIDENT_DOWN].blame, BLAME_PEER);
	absent.unreachable = true;
	path->now += MINUTE;
	simulate_condition(path, away);
	assert_int_equal(path->incident[INCIDENT_DOWN].blame, BLAME_UNKNOWN);
}

TEST(a_lasting_queue_never_becomes_usual_unless_it_is_accepted)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	struct incident *latency = &path->incident[INCIDENT_LATENCY];

	path->weather.network = 0.02;
	path->weather.jitter = 0.05;
	assert_true(simulate_until(path, INCIDENT_LATENCY, true, 60) <= 10);
	assert_int_equal(simulate_until(path, INCIDENT_LATENCY, false, 86400), 86400);
	assert_near(latency->value, 0.02, 0.001);
	assert_near(latency->usual, 50e-6, 15e-6);
	assert_int_equal(latency->blame, BLAME_FABRIC);

	latency->ended = latency->last_seen;
	latency->outcome = OUTCOME_ACCEPTED;
	assert_true(path_detectors_heed(&path->detectors, latency, path->now));
	simulate(path, 3600);
	assert_only(path, INCIDENT_LATENCY);
	path->weather = FAIR_WEATHER;
	simulate(path, 3600);
	path->weather.network = 0.02;
	assert_true(simulate_until(path, INCIDENT_LATENCY, true, 60) <= 10);
}

TEST(a_queue_that_creeps_in_over_an_hour_is_found)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);

	for (int minute = 0; minute < 60; minute++) {
		path->weather.network += 30e-6;
		simulate(path, 60);
	}
	assert_only(path, INCIDENT_LATENCY);
	assert_true(path->incident[INCIDENT_LATENCY].usual < 100e-6);
}

TEST(twenty_milliseconds_are_found_on_a_long_route_too)
{
	auto_path *path = simulated_path_create(DEFAULT_RATE, false, 1);

	path->weather.network = 0.06;
	path->weather.jitter = 0.02;
	simulate(path, 60);
	path->weather.network += 0.02;
	assert_true(simulate_until(path, INCIDENT_LATENCY, true, 60) <= 10);
}

TEST(the_faster_echoes_of_many_flows_prove_a_delay_no_sooner)
{
	auto_path *path = simulated_path_create(DEFAULT_RATE, false, 1);

	path->detectors.traits.extra_echoes = 1.5;
	simulate(path, 60);
	path->weather.host_wait = 0.05;
	assert_in_range(simulate_until(path, INCIDENT_HOST_DELAY, true, 60), 4, 6);
}

TEST(a_wait_for_the_cpu_is_the_hosts_delay_where_stamps_tell)
{
	auto_path *stamped = warm_for_a_minute(DEFAULT_RATE, false);
	auto_path *unstamped = simulated_path_create(DEFAULT_RATE, false, 1);

	unstamped->weather.unstamped = true;
	simulate(unstamped, 60);
	stamped->weather.host_wait = unstamped->weather.host_wait = 0.05;
	simulate(stamped, 30);
	simulate(unstamped, 30);
	assert_only(stamped, INCIDENT_HOST_DELAY);
	assert_near(stamped->incident[INCIDENT_HOST_DELAY].value, 0.05, 0.01);
	assert_only(unstamped, INCIDENT_LATENCY);
	assert_int_equal(unstamped->incident[INCIDENT_LATENCY].blame, BLAME_UNKNOWN);
}

TEST(retransmits_are_found_even_if_they_were_there_from_the_start)
{
	for (unsigned int sound = 0; sound <= 60; sound += 10) {
		auto_path *path = simulated_path_create(DEFAULT_RATE, true, 1);

		simulate(path, sound);
		path->weather.loss = 0.02;
		assert_true(simulate_until(path, INCIDENT_RETRANSMITS, true, 60) <=
			    (sound == 60 ? 10 : 30));
		assert_int_equal(simulate_until(path, INCIDENT_RETRANSMITS, false, 86400), 86400);
		assert_only(path, INCIDENT_RETRANSMITS);
	}
}

TEST(a_low_rate_is_found_and_soon_over)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, true);

	path->weather.carried = 0.25;
	assert_true(simulate_until(path, INCIDENT_RATE, true, 60) <= 5);
	simulate(path, 60);
	path->weather.carried = 1;
	assert_true(simulate_until(path, INCIDENT_RATE, false, 60) <= 5);
	assert_only(path, INCIDENT_RATE);
	assert_string_equal(path->incident[INCIDENT_RATE].summary,
			    "a rate of 2.50 Mbit/s instead of 10.0 Mbit/s");
}

TEST(a_message_in_eight_seconds_is_no_low_rate)
{
	auto_path *path = warm_for_a_minute(1000, false);

	simulate(path, 86400);
	assert_int_equal(all_incidents(path), 0);
}

TEST(an_incident_of_the_last_daemon_goes_on_or_ends_when_it_was_last_seen)
{
	for (int lasts = 0; lasts < 2; lasts++) {
		auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
		struct incident *loss = &path->incident[INCIDENT_LOSS];
		uint64_t last_seen;

		path->weather.loss = 0.01;
		simulate(path, 60);
		last_seen = loss->last_seen;
		path->detectors.loss = (struct count_detector){ 0 };
		memset(path->pending, 0, sizeof(path->pending));
		path->now += HOUR;
		path_detectors_heed(&path->detectors, loss, path->now);
		path->weather.loss = lasts ? 0.01 : 0;
		assert_int_equal(simulate_until(path, INCIDENT_LOSS, false, 600) == 600, lasts);
		assert_int_equal(loss->ended, lasts ? 0 : last_seen);
		assert_only(path, INCIDENT_LOSS);
	}
}

TEST(a_sound_day_has_no_incident)
{
	for (int reliable = 0; reliable < 2; reliable++) {
		auto_path *path = warm_for_a_minute(DEFAULT_RATE, reliable);

		simulate_sound_day(path);
		assert_int_equal(all_incidents(path), 0);
	}
}

TEST(a_few_bytes_of_each_new_connection_do_not_end_a_stall)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, true);
	struct failure stall = { .kind = FAILURE_STALL };

	for (int i = 0; i < 5; i++) {
		simulate_condition(path, down_since(path->now, &stall));
		for (int second = 0; second < 5; second++) {
			path->weather.silent = second >= 2;
			simulate(path, 1);
			simulate_condition(path,
					   (struct path_condition){ .state = CONDITION_WARM });
			assert_true(incident_is_open(&path->incident[INCIDENT_DOWN]));
		}
	}
	assert_int_equal(path->incident[INCIDENT_DOWN].episodes, 1);
}

TEST(a_link_keeps_the_blame_through_the_back_off_but_not_for_ever)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	struct failure reported = { .kind = FAILURE_REPORTED };
	struct path_condition down = down_since(path->now, &reported);

	down.link_down = true;
	simulate_condition(path, down);
	down.link_down = false;
	path->now += 16 * SECOND;
	simulate_condition(path, down);
	assert_int_equal(path->incident[INCIDENT_DOWN].blame, BLAME_LINK);
	path->now += 16 * SECOND;
	simulate_condition(path, down);
	assert_int_equal(path->incident[INCIDENT_DOWN].blame, BLAME_UNKNOWN);
}

TEST(a_collapse_is_not_hidden_in_the_mean)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, false);
	const struct incident *loss = &path->incident[INCIDENT_LOSS];

	path->weather.loss = 0.005;
	simulate(path, 200);
	assert_true(isnan(loss->lately));
	path->weather.loss = 0.5;
	simulate(path, 20);
	assert_near(loss->lately, 0.5, 0.05);
	assert_contains(loss->summary, "lost, and lately 4");
	path->weather.loss = 0;
	simulate(path, 60);
	assert_true(isnan(loss->lately));
}

TEST(what_is_accepted_is_the_present_level)
{
	auto_path *path = warm_for_a_minute(DEFAULT_RATE, true);
	struct incident *rate = &path->incident[INCIDENT_RATE];

	path->weather.carried = 0.75;
	simulate(path, 45);
	path->weather.carried = 0.25;
	simulate(path, 45);
	rate->ended = rate->last_seen;
	rate->outcome = OUTCOME_ACCEPTED;
	assert_true(path_detectors_heed(&path->detectors, rate, path->now));
	simulate(path, 600);
	assert_only(path, INCIDENT_RATE);
}
