#include "tests/unit/unit.h"
#include "transports/echo.h"
#include "transports/pacer.h"

static struct pacer pacer_for(uint64_t rate, uint64_t size, uint64_t streams, uint64_t piece_time)
{
	struct settings settings = { .rate = rate, .size = size, .streams = streams };
	struct pacer pacer;

	pacer_init(&pacer, &settings, (struct pacing){ .piece_time = piece_time }, 0);
	return pacer;
}

static uint64_t send_all_that_is_due(struct pacer *pacer, uint64_t now)
{
	uint64_t sent = 0;

	for (uint64_t credit; (credit = pacer_credit(pacer, now)); sent += credit)
		pacer_spend(pacer, credit);
	return sent;
}

TEST(the_rate_is_exact_though_wake_ups_are_late)
{
	static const uint64_t rates[] = { 1000, 9999991, 1000000000, 97000000000 };

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct pacer pacer = pacer_for(rates[i], 1000, 3, 0);
		uint64_t sent = 0;

		while (pacer.due < 30 * SECOND)
			sent += send_all_that_is_due(&pacer, pacer.due + unit_random(900000));
		assert_near(sent, (double)rates[i] / 8 / 3 * clock_seconds(pacer.due), 8);
	}
}

TEST(a_stall_is_not_made_up_for)
{
	struct pacer pacer = pacer_for(10000000, 1000, 1, 0);

	assert_int_equal(send_all_that_is_due(&pacer, 0), 12000);
	assert_true(send_all_that_is_due(&pacer, 5 * SECOND) <= 2 * 12000);
	assert_true(pacer.due > 5 * SECOND);
}

TEST(a_sleeping_sender_gathers_at_most_10_ms_and_64_kib)
{
	assert_int_equal(pacer_for(1000000, 100, 1, 0).quantum, 1200);
	assert_int_equal(pacer_for(10000000000, 1000, 1, 0).quantum, 65000);
	assert_int_equal(pacer_for(1000000, 9000, 1, 0).quantum, 9000);
	assert_int_equal(pacer_for(10000000, GIB, 1, 10 * MILLISECOND).quantum, 12500);
}

TEST(a_fast_byte_stream_gathers_a_millisecond)
{
	assert_int_equal(pacer_for(500000000, 64 * KIB, 1, MILLISECOND).quantum, 64 * KIB);
	assert_int_equal(pacer_for(1000000000, 64 * KIB, 1, MILLISECOND).quantum, 125000);
	assert_int_equal(pacer_for(8000000000, 1000, 2, MILLISECOND).quantum, 500000);
	assert_int_equal(pacer_for(8000000000, GIB, 1, MILLISECOND).quantum, 1000000);
}

TEST(echoes_are_timed_or_counted_as_unanswered)
{
	static struct stream_score score;
	struct echo ring[8];
	struct echoes echoes = {
		.score = &score, .room = 8, .ring = ring, .interval = MILLISECOND
	};

	for (uint64_t i = 0; i < 4; i++) {
		assert_true(echoes_wanted(&echoes, 10 * i, i * MILLISECOND));
		echoes_asked(&echoes, 10 * i, i * MILLISECOND);
		assert_false(echoes_wanted(&echoes, 10 * i, i * MILLISECOND + 1));
	}
	assert_int_equal(echoes_answered(&echoes, 15, 4 * MILLISECOND), 0);
	assert_int_equal(echoes_answered(&echoes, 20, 5 * MILLISECOND), 3 * MILLISECOND);
	assert_int_equal(echoes_answered(&echoes, 20, 6 * MILLISECOND), 0);
	assert_int_equal(score.tally.count[COUNT_UNANSWERED], 2);
	echoes_wanted(&echoes, 40, MINUTE);
	assert_int_equal(score.tally.count[COUNT_UNANSWERED], 3);
}

TEST(every_message_of_a_ping_pong_asks_however_many_are_unanswered)
{
	static struct stream_score score;
	struct echo ring[8];
	struct echoes echoes = { .score = &score, .room = 8, .ring = ring };

	for (uint64_t i = 0; i < 20; i++) {
		assert_true(echoes_wanted(&echoes, i, i * MILLISECOND));
		echoes_asked(&echoes, i, i * MILLISECOND);
	}
	assert_int_equal(score.tally.count[COUNT_UNANSWERED], 12);
	echoes_give_up(&echoes, true);
	assert_int_equal(score.tally.count[COUNT_UNANSWERED], 19);
	assert_int_equal(echoes_answered(&echoes, 19, 21 * MILLISECOND), 2 * MILLISECOND);
}

TEST(echoes_keep_their_spacing_unless_messages_are_slow_to_come)
{
	static struct stream_score score;
	struct echo ring[8];
	struct echoes echoes = {
		.score = &score, .room = 8, .ring = ring, .interval = MILLISECOND, .spacing = 16
	};

	echoes_asked(&echoes, 100, 0);
	assert_false(echoes_wanted(&echoes, 115, 5 * MILLISECOND));
	assert_true(echoes_wanted(&echoes, 116, 5 * MILLISECOND));
	assert_true(echoes_wanted(&echoes, 101, 20 * MILLISECOND));
}
