/* What must hold for any input, tried on many from a fixed seed. */
#include <stdio.h>

#include "common/json.h"
#include "common/statistics.h"
#include "common/tally.h"
#include "daemon/monitor/watched.h"
#include "daemon/sweeps/live_sweep.h"
#include "plan/schedule.h"
#include "plan/shard.h"
#include "tests/unit/unit.h"

#define CASES 200
#define MOST_VALUES 40

static size_t draw(double values[MOST_VALUES], double offset)
{
	size_t count = 2 + unit_random(MOST_VALUES - 1);

	for (size_t i = 0; i < count; i++)
		values[i] = offset + (double)unit_random(1000);
	return count;
}

/* Against sums of whole numbers, at a magnitude where the textbook formula loses all digits. */
TEST(a_spread_agrees_with_exact_arithmetic)
{
	for (int i = 0; i < CASES; i++) {
		double values[MOST_VALUES], offset = i % 2 ? 4e11 : 0, sum = 0, squares = 0;
		size_t count = draw(values, offset), below = 0, above = 0;
		struct spread spread = spread_of(values, count);
		double n = (double)count;

		for (size_t j = 0; j < count; j++) {
			sum += values[j] - offset;
			squares += (values[j] - offset) * (values[j] - offset);
			below += values[j] < spread.median;
			above += values[j] > spread.median;
			assert_true(spread.min <= values[j] && values[j] <= spread.max);
		}
		assert_near(spread.mean, offset + sum / n, 1e-3);
		assert_near(spread.deviation, sqrt((n * squares - sum * sum) / (n * (n - 1))),
			    1e-3);
		assert_true(2 * below <= count && 2 * above <= count);
	}
}

TEST(quantiles_rise_from_the_least_to_the_most)
{
	for (int i = 0; i < CASES; i++) {
		double values[MOST_VALUES];
		size_t count = draw(values, 0);

		sort_numbers(values, count);
		assert_near(quantile_of(values, count, 0), values[0], 0);
		assert_near(quantile_of(values, count, 1), values[count - 1], 0);
		for (int percent = 1; percent <= 100; percent++)
			assert_true(quantile_of(values, count, percent / 100.0) >=
				    quantile_of(values, count, (percent - 1) / 100.0));
	}
}

TEST(a_quantile_of_round_trips_is_within_five_percent_of_the_true_one)
{
	for (int i = 0; i < CASES; i++) {
		static struct histogram histogram;
		double values[MOST_VALUES], quantile = (double)(1 + unit_random(100)) / 100, truth;

		memset(&histogram, 0, sizeof(histogram));
		for (size_t j = 0; j < MOST_VALUES; j++) {
			values[j] = (double)((101 + unit_random(900)) << unit_random(26));
			histogram_add(&histogram, (uint64_t)values[j]);
		}
		sort_numbers(values, MOST_VALUES);
		truth = values[(size_t)ceil(quantile * MOST_VALUES) - 1];
		assert_near(histogram_quantile(&histogram, quantile), truth, 0.05 * truth);
	}
}

static const uint64_t bases[] = { UINT32_MAX - 500, INT64_MAX - 500, UINT64_MAX - 500 };

TEST(a_window_is_exact_wherever_the_counts_stand_and_after_a_journey_as_json)
{
	static struct mark marks[2];

	for (int i = 0; i < CASES; i++) {
		uint64_t base = bases[i % ARRAY_SIZE(bases)], rise = unit_random(1000);

		for (int j = 0; j < 2; j++) {
			auto_json json_object *sent = NULL, *heard = NULL;

			marks[j].streams = 1;
			marks[j].time = marks[j].stream[0].count[COUNT_BYTES] = base + j * rise;
			sent = to_json(mark, &marks[j]);
			heard = json_from_own(json_text(sent));
			from_json(mark, heard, &marks[j]);
		}
		mark_subtract(&marks[1], &marks[0]);
		assert_int_equal(marks[1].time, rise);
		assert_int_equal(mark_total(&marks[1]).count[COUNT_BYTES], rise);
	}
}

TEST(a_ports_total_is_exact_wherever_its_counter_stands)
{
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		static struct reading reading = { .kind = READING_PORT,
						  .tried = 1,
						  .usable = true };
		struct watched *watched = watched_create(&reading, "");
		uint64_t value = bases[i];

		for (; value - bases[i] < 1000 && value >= bases[i]; value += unit_random(50)) {
			counters_set(&reading.port.counters, PORT_RX_BYTES, value);
			watched_update(watched, &reading);
			assert_int_equal(watched->totals.port.counters.value[PORT_RX_BYTES], value);
		}
		watched_free(watched);
	}
}

static struct live_sweep *plan_shard(const struct config *config, const char *fields,
				     uint64_t index, uint64_t count)
{
	auto_text struct text text = { 0 };
	auto_json json_object *request = NULL;
	struct error error;
	struct live_sweep *sweep;

	text_addf(&text, "{%s, \"shard\": \"%ju/%ju\"}", fields, (uintmax_t)index,
		  (uintmax_t)count);
	request = json_from_own(text.data);
	sweep = live_sweep_plan(request, config, &error);
	if (!sweep)
		fail_msg("%s: %s", text.data, error.message);
	return sweep;
}

static void check_shards(const struct config *config, const char *fields, uint64_t count)
{
	uint64_t least = NEVER, most = 0, longest = 0, planned = 0;
	auto_json json_object *seen = json_new_object();

	for (uint64_t index = 1; index <= count; index++) {
		struct live_sweep *shard = plan_shard(config, fields, index, count);
		uint64_t time = 0;

		for (size_t i = 0; i < shard->plan.cells.count; i++) {
			const struct planned_cell *cell = &shard->plan.cells.item[i];
			uint64_t own = cell->group_size ? plan_trial_time(&shard->plan, cell) : 0;
			char position[32];

			snprintf(position, sizeof(position), "%ju",
				 (uintmax_t)shard->result.cells.item[i].identity.position.value);
			assert_false(json_get_bool(seen, position));
			json_put_bool(seen, position, true);
			time += own;
			longest = MAX(longest, own);
		}
		least = MIN(least, time);
		most = MAX(most, time);
		planned = shard->result.heading.shard->cells;
		live_sweep_release(shard);
	}
	assert_int_equal(json_object_object_length(seen), planned);
	assert_true(planned && most - least <= longest);
}

TEST(shards_are_disjoint_complete_and_differ_by_no_more_than_a_trial)
{
	auto_text struct text file = { 0 };
	struct config config;
	struct error error;

	text_add(&file, "[path t]\ntransport = tcp\n[path u]\ntransport = udp\n");
	assert_int_equal(config_parse(&config, "file", &file, schedule_read, &error), 0);
	for (int i = 0; i < CASES / 4; i++) {
		char fields[200];

		snprintf(fields, sizeof(fields),
			 "\"size\": \"64:%d:2\", \"rate\": %s, \"workload\": %s, "
			 "\"together\": %s, \"duration\": \"%dms\"",
			 64 << unit_random(8), unit_random(2) ? "[\"max\", \"1G\"]" : "\"max\"",
			 unit_random(2) ? "[\"none\", \"fft\"]" : "\"none\"",
			 unit_random(2) ? "true" : "false", 10 + (int)unit_random(999));
		check_shards(&config, fields, 1 + unit_random(12));
	}
	config_free(&config);
}

/* Of either sign and all magnitudes, at ties, and on both sides of them and of powers of ten. */
TEST(a_number_is_rounded_and_spelt_as_printf_does_it)
{
	for (int i = 0; i < 1000 * CASES; i++) {
		uint64_t digits =
			i % 7 ? unit_random(1000000) * 10000000 + unit_random(10000000) : 1;
		char text[48];
		double value;

		snprintf(text, sizeof(text), "%s%jue%d", i % 2 ? "-" : "", (uintmax_t)digits,
			 (int)unit_random(50) - 30);
		value = strtod(text, NULL);
		value = i % 3 ? nextafter(value, i % 3 == 1 ? INFINITY : -INFINITY) : value;
		snprintf(text, sizeof(text), "%.12g", value);
		assert_true(json_round(value) == strtod(text, NULL));
		assert_string_equal(json_spell(value).text, text);
	}
}
