#include "daemon/sweeps/search.h"
#include "plan/plan.h"
#include "results/series.h"
#include "tests/unit/unit.h"

/* A link that is clean up to @clean, carries at most @most, and loses a little in one trial of
 * @hiccups. */
static double search_link(double clean, double most, uint64_t hiccups, size_t *probes)
{
	auto_struct(trial) trial = { 0 };
	struct search search = { 0 };
	bool ended = false;

	search_begin(&search, 0);
	for (*probes = 0; !ended; ++*probes) {
		double offered = search.rate ? (double)search.rate : 10e9;
		bool lossy = offered > clean || (hiccups && *probes % hiccups == 1);
		double received =
			fmin(lossy ? 0.999 * offered : offered, offered > clean ? most : INFINITY);

		trial = trial_make(0);
		trial.counts = must_calloc(1, sizeof(*trial.counts));
		*trial.counts =
			(struct trial_counts){ .received_messages = 1, .lost_messages = lossy };
		measured_set(&trial.measures, MEASURE_OFFERED, offered);
		measured_set(&trial.measures, MEASURE_THROUGHPUT, received);
		measured_set(&trial.measures, MEASURE_LOSS, 1 - received / offered);
		ended = search_take(&search, &trial);
	}
	return trial_measure(&trial, MEASURE_LOSSFREE);
}

TEST(search_ends_within_a_percent_below_the_truth)
{
	size_t probes;

	for (int i = 0; i < 200; i++) {
		double clean = 1e7 * (double)(1 + unit_random(900));
		double most = clean * (0.5 + (double)unit_random(200) / 100);

		assert_near(search_link(clean, most, i % 2 ? 3 : 0, &probes) / clean, 0.995,
			    0.005 + 1e-9);
	}
	assert_near(search_link(1e9, 1e9, 0, &probes), 1e9, 1e7);
	assert_in_range(probes, 3, TYPICAL_PROBES);
}

TEST(search_ends_on_a_link_that_never_or_always_loses)
{
	size_t probes;

	assert_near(search_link(20e9, 20e9, 0, &probes), 10e9, 1);
	assert_int_equal(probes, 1);
	assert_near(search_link(0, 1e9, 0, &probes), 0, 0);
	assert_near(search_link(0, 0, 0, &probes), 0, 0);
}

TEST(changes_finds_steps_and_passes_over_spikes)
{
	struct steps steps;
	double values[300];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = (i >= 100 && i < 130 ? 90 : 100) + (double)unit_random(300) / 100 +
			    (i % 41 ? 0 : 500);
	steps = steps_find(values, ARRAY_SIZE(values));
	assert_int_equal(steps.count, 2);
	assert_int_equal(steps.item[0].index, 100);
	assert_int_equal(steps.item[1].index, 130);
	assert_near(steps.item[0].after, 91.5, 1);
	free(steps.item);
	for (size_t count = 0; count < 3; count++)
		assert_int_equal(steps_find((double[]){ 0, 1e308 }, count).count, 0);
}
