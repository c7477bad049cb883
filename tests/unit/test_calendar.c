#include <stdio.h>

#include "daemon/sweeps/calendar.h"
#include "tests/unit/unit.h"

/*
 * 2026-03-28, 12:00 UTC. In Europe the clocks go forward the night after, and back on October
 * 25.
 */
#define SPRING (1774699200 * SECOND)
#define AUTUMN (SPRING + 210 * DAY)

TEST(calendar_spreads_a_fleet_over_the_period)
{
	const struct schedule_config schedule = { .name = "s", .every = 10 * MINUTE, .at = NEVER };
	unsigned int in_minute[10] = { 0 };

	for (int i = 0; i < 1000; i++) {
		char host[16];
		uint64_t due;

		snprintf(host, sizeof(host), "node%03d", i);
		due = calendar_next(&schedule, host, SPRING);
		assert_in_range(due - SPRING, 1, 10 * MINUTE - 1);
		assert_int_equal(calendar_next(&schedule, host, due), due + 10 * MINUTE);
		in_minute[(due - SPRING) / MINUTE]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(in_minute); i++)
		assert_in_range(in_minute[i], 65, 135);
}

TEST(calendar_makes_up_for_missed_turns_once)
{
	const struct schedule_config weekly = { .name = "s", .every = 7 * DAY, .at = NEVER };
	uint64_t fired = calendar_next(&weekly, "h", SPRING), late = fired + 30 * DAY;

	assert_int_equal(calendar_resume(&weekly, "h", fired, fired + DAY), fired + 7 * DAY);
	assert_in_range(calendar_resume(&weekly, "h", fired, late), late, late + 5 * MINUTE);
	assert_int_equal(calendar_resume(&weekly, "h", 0, SPRING), fired);
}

TEST(calendar_runs_a_daily_sweep_once_a_day_through_summer_time)
{
	const struct schedule_config nightly = { .name = "s", .at = 2 * HOUR + 30 * MINUTE };
	const uint64_t noons[] = { SPRING, AUTUMN };
	uint64_t fired;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(noons); i++) {
		fired = calendar_next(&nightly, "h", noons[i]);
		assert_in_range(fired - noons[i], 12 * HOUR, 14 * HOUR);
		assert_in_range(calendar_next(&nightly, "h", fired + MILLISECOND) - fired,
				23 * HOUR, 25 * HOUR);
	}
	fired = calendar_next(&nightly, "h", SPRING + 5 * DAY);
	assert_int_equal(calendar_resume(&nightly, "h", fired, fired + DAY + 10 * MINUTE),
			 fired + DAY);
	assert_int_equal(calendar_resume(&nightly, "h", fired, fired + DAY + 8 * HOUR),
			 fired + 2 * DAY);
}
