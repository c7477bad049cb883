#include "common/cpulist.h"
#include "common/histogram.h"
#include "common/statistics.h"
#include "common/units.h"
#include "tests/unit/unit.h"

TEST(quantities_read_as_people_write_them)
{
	static const struct {
		enum unit unit;
		const char *text;
		uint64_t value;
	} cases[] = {
		{ UNIT_BYTES, "1000", 1000 },       { UNIT_BYTES, "64K", 65536 },
		{ UNIT_BYTES, "64 kib", 65536 },    { UNIT_BYTES, "8MB", 8000000 },
		{ UNIT_BYTES, "2^22", 4194304 },    { UNIT_BYTES, "1.5K", 1536 },
		{ UNIT_RATE, "10M", 10000000 },     { UNIT_RATE, "10 Mbps", 10000000 },
		{ UNIT_RATE, "10mbit", 10000000 },  { UNIT_RATE, "2.5Gb/s", 2500000000 },
		{ UNIT_TIME, "200ms", 200000000 },  { UNIT_TIME, "0.5", 500000000 },
		{ UNIT_TIME, "10m", 600 * SECOND }, { UNIT_TIME, "90d", 7776000 * SECOND },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		enum unit unit = cases[i].unit;
		uint64_t value = 0, again = 0;

		assert_int_equal(units_parse(unit, cases[i].text, &value, &error), 0);
		assert_int_equal(value, cases[i].value);
		assert_int_equal(units_parse(unit, units_format(unit, value).text, &again, &error),
				 0);
		assert_int_equal(again, value);
	}
}

TEST(what_is_no_quantity_is_refused)
{
	static const char *const sizes[] = {
		"", "-1", "0x10", "1.5", "inf", "nan", "1e99", "4 K B"
	};
	struct error error;
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_true(units_parse(UNIT_BYTES, sizes[i], &value, &error) < 0);
	assert_true(units_parse(UNIT_RATE, "12.5GB/s", &value, &error) < 0);
	assert_contains(error.message, "100Gbit");
}

TEST(a_cpu_list_keeps_its_written_order)
{
	struct cpulist list;
	struct error error;

	assert_int_equal(cpulist_parse("9, 2-4 7", &list, &error), 0);
	assert_int_equal(list.count, 5);
	assert_memory_equal(list.cpu, ((uint16_t[]){ 9, 2, 3, 4, 7 }), 5 * sizeof(uint16_t));
	assert_true(cpulist_parse("4-2", &list, &error) < 0);
	assert_true(cpulist_parse("     (null)", &list, &error) < 0);
}

TEST(histogram_quantiles_are_within_five_percent)
{
	static struct histogram histogram;

	assert_true(isnan(histogram_quantile(&histogram, 0.5)));
	for (uint64_t i = 1; i <= 10000; i++)
		histogram_add(&histogram, i * MICROSECOND);
	assert_near(histogram_quantile(&histogram, 0.5), 5e6, 0.05 * 5e6);
	assert_near(histogram_quantile(&histogram, 0.99), 9.9e6, 0.05 * 9.9e6);
	assert_near(histogram_quantile(&histogram, 1), 1e7, 0.05 * 1e7);
	assert_int_equal(histogram_bucket_of(250 * MICROSECOND) + 1,
			 histogram_bucket_of(250 * MICROSECOND + 1));
	assert_int_equal(histogram_bucket_of(NEVER), HISTOGRAM_BUCKETS - 1);
}

TEST(a_spread_has_the_textbook_values)
{
	struct spread spread = spread_of((double[]){ 9, 2, 4, 4, 5, 4, 7, 5 }, 8);

	assert_near(spread.median, 4.5, 0);
	assert_near(spread.mean, 5, 0);
	assert_near(spread.deviation, 2.13809, 1e-5);
	assert_true(isnan(spread_of((double[]){ 3 }, 1).deviation));
}

TEST(a_moment_is_a_time_with_any_offset_or_an_age)
{
	/* By date -u -d 2024-02-29T12:30:00Z +%s. */
	const uint64_t noon = 1709209800 * SECOND, now = noon + 2 * HOUR;
	static const char *const same[] = {
		"2024-02-29T12:30:00Z",
		"2024-02-29T12:30:00.000Z",
		"2024-02-29T14:30:00+02:00",
		"2024-02-29T14:30:00 02:00",
		"2024-02-29t07:00-0530",
		"2024-03-01T00:30+12",
		"2024-02-29 12:30",
		"2h",
		"7200",
	};
	static const char *const wrong[] = {
		"",
		"yesterday",
		"-2h",
		"1709209800",
		"2023-02-29",
		"2024-13-01",
		"2024-02-00",
		"2024-02-29T",
		"2024-02-29T24:00",
		"2024-02-29T12:30:00Zx",
		"2024-02-29T12:30:00.",
		"2024-02-29T12:30+2",
		"2024-02-29Z",
		"2024-2-9",
	};
	struct error error;
	uint64_t wall;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_int_equal(time_parse_moment(same[i], now, &wall, &error), 0);
		assert_int_equal(wall, noon);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(time_parse_moment(wrong[i], now, &wall, &error), -EINVAL);
	time_parse_moment("2024-02-29", now, &wall, &error);
	assert_int_equal(wall, noon - 750 * MINUTE);
	time_parse_moment("2024-02-29T12:30:00.25Z", now, &wall, &error);
	assert_int_equal(wall, noon + 250 * MILLISECOND);
	time_parse_moment("9999-12-31", now, &wall, &error);
	assert_in_range(wall, now, INT64_MAX);
	time_parse_moment("0001-01-01", now, &wall, &error);
	assert_int_equal(wall, 1);
}
