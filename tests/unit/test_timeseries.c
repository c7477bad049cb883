#include "daemon/store/blocks.h"
#include "daemon/store/sql.h"
#include "tests/unit/simulated_recorder.h"
#include "tests/unit/unit.h"
#include "watch/port_observations.h"

#define START SIMULATED_START

static const struct observation sound[PATH_MEASURES] = {
	[PATH_THROUGHPUT] = { 1e7, 1e7, 1 },
	[PATH_LOSS] = { 0, 0, 1000 },
	[PATH_RTT] = { 1e-4, 2e-4, 10 },
};

static const struct observation troubled[PATH_MEASURES] = {
	[PATH_THROUGHPUT] = { 1e6, 1e6, 1 },
	[PATH_LOSS] = { 0.5, 0.5, 100 },
	[PATH_RTT] = { 1e-2, 3e-2, 10 },
};

/* Of the path p0, as the API gets it. The result lasts until the next call. */
static const struct resampled *look(struct simulated_recorder *recorder, uint64_t since,
				    uint64_t until, size_t points)
{
	static struct resampled resampled;
	struct timeseries_key key = { TIMESERIES_PATH, "p0", "" };
	struct time_window window = { since, until };
	struct blocks blocks = { 0 };

	recording_copy(&recorder->paths.item->recording, window, &blocks);
	store_begin(&recorder->store);
	blocks_read(&recorder->store, &key, window, &blocks);
	assert_int_equal(store_end(&recorder->store), 0);
	resampled_free(&resampled);
	resampled = resample(TIMESERIES_PATH, &blocks, window, recorder->now, points);
	blocks_free(&blocks);
	return &resampled;
}

static double total_weight(const struct resampled *resampled, size_t measure)
{
	double sum = 0;

	for (size_t i = 0; resampled->column[measure] && i < resampled->count; i++)
		sum += resampled->column[measure][i].weight;
	return sum;
}

static int64_t ask(struct simulated_recorder *recorder, const char *sql)
{
	int64_t answer;

	store_begin_writing(&recorder->store);
	answer = sql_run(&recorder->store, sql, NULL);
	assert_int_equal(store_end(&recorder->store), 0);
	return answer;
}

static void skip_time(struct simulated_recorder *recorder, uint64_t duration)
{
	recorder->now += duration;
	simulated_save(recorder);
	simulated_expire(recorder);
}

TEST(a_block_keeps_any_value_to_a_quarter_of_a_percent)
{
	for (int i = 0; i < 20000; i++) {
		double value = pow(10, (double)unit_random(3400000) / 1e5 - 19);
		struct block block = { 0 }, read = { 0 };
		auto_text struct text bytes = { 0 };
		size_t step = unit_random(BLOCK_STEPS);

		block_add(&block, PATH_RTT, step, &(struct observation){ value, 0, 1e7 });
		block_encode(&block, &bytes);
		assert_int_equal(bytes.length, 3 + 6 * (step + 1));
		assert_false(block_decode(&read, (uint8_t *)bytes.data, bytes.length - 1));
		assert_true(block_decode(&read, (uint8_t *)bytes.data, bytes.length));
		assert_near(block_get(&read, PATH_RTT, step).mean, value, 0.00251 * value);
		assert_near(block_get(&read, PATH_RTT, step).worst, 0, 0);
		assert_near(block_get(&read, PATH_RTT, step).weight, 1e7, 0);
		block_free(&block);
		block_free(&read);
	}
}

TEST(intervals_that_adjoin_leave_no_gap_in_whatever_order_they_come)
{
	struct simulated_recorder recorder;
	const struct resampled *series;
	uint64_t edge[501] = { START };

	simulated_start(&recorder, NULL, 1);
	for (size_t i = 1; i < ARRAY_SIZE(edge); i++)
		edge[i] = edge[i - 1] + 700 * MILLISECOND + unit_random(600 * MILLISECOND);
	for (size_t i = 0; i < 500; i++)
		recording_add(&recorder.paths.item->recording, edge[i ^ 3], edge[(i ^ 3) + 1],
			      sound);
	series = look(&recorder, START, START + HOUR, 0);
	assert_near(series->count, clock_seconds(edge[500] - START), 1);
	for (size_t i = 0; i < series->count; i++)
		assert_near(series->column[PATH_THROUGHPUT][i].mean, 1e7, 0);
	assert_near(total_weight(series, PATH_LOSS), 500 * 1000, 1);
	assert_null(series->column[PATH_RETRANSMITS]);
	simulated_free(&recorder);
}

TEST(thinning_keeps_a_spike_and_a_gap_and_weighs_a_ratio_by_its_counts)
{
	static const struct {
		uint64_t later, step;
	} ages[] = { { 0, SECOND }, { 3 * HOUR, MINUTE }, { 8 * DAY, 5 * MINUTE } };
	struct simulated_recorder recorder;

	simulated_start(&recorder, NULL, 2);
	simulated_run(&recorder, SECOND, troubled);
	simulated_run(&recorder, 5 * MINUTE - SECOND, sound);
	recorder.now += 5 * MINUTE;
	simulated_run(&recorder, 5 * MINUTE, sound);
	for (size_t i = 0; i < ARRAY_SIZE(ages); i++) {
		double others = clock_seconds(ages[i].step) - 1, loss = 50 / (100 + 1000 * others);
		const struct resampled *series;

		skip_time(&recorder, ages[i].later);
		series = look(&recorder, START, START + 15 * MINUTE, 0);
		assert_int_equal(series->step, ages[i].step);
		assert_near(series->column[PATH_LOSS][0].mean, loss, 0.005 * loss);
		assert_near(series->column[PATH_LOSS][0].worst, 0.5, 1e-12);
		assert_near(series->column[PATH_RTT][0].worst, 0.03, 1e-12);
		assert_near(series->column[PATH_THROUGHPUT][0].worst, 1e6, 0);
		assert_near(series->column[PATH_THROUGHPUT][series->count - 1].worst, 1e7, 0);
		for (size_t step = 0; step < series->count; step++)
			assert_int_equal(!series->column[PATH_LOSS][step].weight,
					 3 * step / series->count == 1);
		assert_near(total_weight(series, PATH_THROUGHPUT), 600, 0);
	}
	simulated_free(&recorder);
}

TEST(the_last_hour_is_in_seconds_and_longer_windows_have_few_steps)
{
	struct simulated_recorder recorder;

	simulated_start(&recorder, NULL, 1);
	for (int i = 0; i < 14; i++) {
		simulated_run(&recorder, 11 * MINUTE, sound);
		assert_int_equal(look(&recorder, recorder.now - HOUR, NEVER, 0)->count, 3600);
	}
	assert_int_equal(look(&recorder, recorder.now - HOUR, NEVER, 100)->step, MINUTE);
	assert_int_equal(look(&recorder, recorder.now - DAY, NEVER, 0)->step, MINUTE);
	assert_in_range(look(&recorder, recorder.now - 90 * DAY, NEVER, 0)->count, 750, 1500);
	assert_in_range(look(&recorder, 1, NEVER, 2)->count, 1, 2);
	assert_near(total_weight(look(&recorder, 1, NEVER, 0), PATH_THROUGHPUT), 14 * 11 * 60, 0);
	assert_in_range(recorder.paths.item->recording.blocks.count, 10, 12);
	simulated_free(&recorder);
}

TEST(a_restart_within_a_block_adds_to_what_was_saved)
{
	struct simulated_recorder recorder;
	const struct resampled *series;

	simulated_start(&recorder, NULL, 1);
	simulated_run(&recorder, 20 * SECOND, troubled);
	skip_time(&recorder, 3 * SECOND);
	recording_free(&recorder.paths.item->recording);
	recorder.paths.item->recording = (struct recording){ 0 };
	simulated_run(&recorder, 20 * SECOND, sound);
	series = look(&recorder, START, NEVER, 0);
	assert_near(series->column[PATH_THROUGHPUT][19].mean, 1e6, 0);
	assert_near(series->column[PATH_THROUGHPUT][20].weight, 0, 0);
	assert_near(series->column[PATH_THROUGHPUT][42].mean, 1e7, 0);
	skip_time(&recorder, DAY);
	assert_near(look(&recorder, START, NEVER, 0)->column[PATH_THROUGHPUT][0].mean, 5.5e6, 0);
	simulated_free(&recorder);
}

TEST(a_clock_that_steps_overwrites_nothing)
{
	static const int64_t steps[] = { -20, -1800, -3 * 3600, 30 * 86400, -30 * 86400 };
	struct simulated_recorder recorder;
	const struct resampled *series;

	simulated_start(&recorder, NULL, 1);
	simulated_run(&recorder, HOUR, sound);
	simulated_run(&recorder, SECOND, troubled);
	simulated_run(&recorder, 2 * HOUR - SECOND, sound);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		recorder.now += (uint64_t)steps[i] * SECOND;
		simulated_run(&recorder, 30 * MINUTE, sound);
	}
	series = look(&recorder, START - DAY, NEVER, 0);
	assert_near(total_weight(series, PATH_THROUGHPUT), 3 * 3600 + 5 * 1800, 10);
	assert_near(look(&recorder, START + HOUR, NEVER, 0)->column[PATH_LOSS][0].worst, 0.5,
		    1e-12);
	simulated_free(&recorder);
}

TEST(the_start_of_an_incident_stays_in_seconds_until_there_are_too_many)
{
	uint64_t began = START + 59 * MINUTE;
	struct simulated_recorder recorder;
	const struct resampled *series;

	simulated_start(&recorder, NULL, 2);
	simulated_run(&recorder, began - START, sound);
	simulated_incident(&recorder);
	simulated_run(&recorder, 31 * MINUTE, troubled);
	skip_time(&recorder, 30 * DAY);
	series = look(&recorder, began - 5 * MINUTE, began + 10 * MINUTE, 0);
	assert_int_equal(series->step, SECOND);
	assert_near(series->column[PATH_LOSS][299].mean, 0, 0);
	assert_near(series->column[PATH_LOSS][300].mean, 0.5, 1e-12);
	assert_int_equal(ask(&recorder, "SELECT count(*) FROM blocks WHERE tier = 3"), 20);

	for (int i = 0; i < 40; i++) {
		simulated_incident(&recorder);
		simulated_run(&recorder, 10 * MINUTE, sound);
	}
	skip_time(&recorder, DAY);
	assert_in_range(ask(&recorder, "SELECT count(*) FROM blocks WHERE tier = 3"), 240, 300);
	series = look(&recorder, START, START + 90 * MINUTE, 0);
	assert_int_equal(series->step, 5 * MINUTE);
	assert_near(total_weight(series, PATH_THROUGHPUT), 90 * 60, 0);
	simulated_free(&recorder);
}

TEST(memory_holds_an_hour_that_cannot_be_saved_and_no_more)
{
	struct simulated_recorder recorder;
	struct recording *recording;

	simulated_start(&recorder, NULL, 1);
	recording = &recorder.paths.item->recording;
	for (; recorder.now < START + 5 * HOUR; recorder.now += MINUTE) {
		struct blocks changes = { 0 };

		recording_add(recording, recorder.now, recorder.now + MINUTE, sound);
		recording_take_changes(recording, &changes);
		blocks_free(&changes);
		recording_conclude_save(recording, false);
		recording_trim(recording, recorder.now);
	}
	assert_int_equal(recording->blocks.count, 61);
	simulated_save(&recorder);
	assert_int_equal(recording->blocks.count, 10);
	assert_near(total_weight(look(&recorder, START, NEVER, 0), PATH_THROUGHPUT), 61, 0.2);
	simulated_free(&recorder);
}

TEST(retention_removes_what_has_ended_and_nothing_that_is_open)
{
	struct simulated_recorder recorder;

	simulated_start(&recorder, NULL, 1);
	simulated_incident(&recorder);
	simulated_run(&recorder, HOUR, sound);
	ask(&recorder, "INSERT INTO incidents VALUES (NULL, 'open', '', '', '', '', 1, NULL, '')");
	ask(&recorder, "INSERT INTO events SELECT number, id, began, ended, body FROM incidents");
	ask(&recorder, "INSERT INTO levels SELECT id, ended, body FROM incidents WHERE ended");
	skip_time(&recorder, 89 * DAY);
	assert_near(total_weight(look(&recorder, START, NEVER, 0), PATH_THROUGHPUT), 3600, 0);
	assert_int_equal(ask(&recorder, "SELECT count(*) FROM incidents, events, levels"), 4);
	skip_time(&recorder, 4 * DAY);
	assert_int_equal(ask(&recorder, "SELECT count(*) FROM blocks"), 0);
	assert_int_equal(ask(&recorder, "SELECT count(*) FROM timeseries"), 0);
	assert_int_equal(ask(&recorder, "SELECT count(*) FROM levels"), 0);
	assert_int_equal(ask(&recorder, "SELECT sum(began) FROM incidents"), 1);
	assert_int_equal(ask(&recorder, "SELECT sum(began) FROM events"), 1);
	simulated_free(&recorder);
}

TEST(a_block_that_cannot_be_read_costs_only_itself)
{
	struct simulated_recorder recorder;

	simulated_start(&recorder, NULL, 1);
	simulated_run(&recorder, 3 * MINUTE, sound);
	skip_time(&recorder, 20 * MINUTE);
	ask(&recorder,
	    "UPDATE blocks SET steps = x'3cffff00' WHERE rowid = (SELECT min(rowid) FROM blocks)");
	assert_near(total_weight(look(&recorder, START, NEVER, 0), PATH_THROUGHPUT), 120, 0);
	assert_contains(recorder.store.damage.message, "steps cannot be read");
	skip_time(&recorder, DAY);
	assert_near(total_weight(look(&recorder, START, NEVER, 0), PATH_THROUGHPUT), 120, 0);
	simulated_free(&recorder);
}

TEST(a_port_has_no_value_for_what_it_lacks_or_has_reset)
{
	struct module module = { .celsius = -3.5, .lanes = 3, .rx_watts = { 1e-3, NAN, 2e-4 } };
	struct port before = { .time = SECOND }, after = { .time = 3 * SECOND };
	struct block block = { .kind = TIMESERIES_PORT };
	struct observation seen[PORT_MEASURES];

	counters_set(&before.counters, PORT_RX_BYTES, 1000);
	counters_set(&after.counters, PORT_RX_BYTES, 1500);
	counters_set(&before.counters, PORT_CRC_ERRORS, 9);
	counters_set(&after.counters, PORT_CRC_ERRORS, 2);
	assert_true(port_observe(&before, &after, &module, seen));
	assert_near(seen[MEASURE_RX].mean, 2000, 0);
	assert_near(seen[MEASURE_RX_POWER].mean, 2e-4, 0);
	for (size_t i = MEASURE_TX; i <= MEASURE_PRE_FEC; i++)
		assert_near(seen[i].weight, 0, 0);
	block_add(&block, MEASURE_TEMPERATURE, 0, &seen[MEASURE_TEMPERATURE]);
	assert_near(block_get(&block, MEASURE_TEMPERATURE, 0).mean, -3.5, 0.05);
	block_free(&block);
	after.lag = 2 * SECOND;
	assert_false(port_observe(&before, &after, NULL, seen));
}
