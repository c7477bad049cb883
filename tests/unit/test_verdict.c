#include "results/cliffs.h"
#include "results/history.h"
#include "tests/unit/unit.h"

static struct history history;
static struct outcome outcome;
static bool unpaced;
static const char *transport = "udp", *name = "";
static struct criteria criteria;
static unsigned int reruns;

/* @more holds further members of a trial, which replace the usual ones. */
static struct trial make_trial(double rate, const char *more)
{
	auto_json json_object *given = json_from_own(
		"{'wire': 'crossed', 'resolved': {'poll': 'spin'}, 'sent_messages': 1000, "
		"'measures': {'loss_ratio': 0, 'rtt_p50_seconds': 0.0001}}");
	auto_json json_object *own = json_from_own(more);
	struct trial trial;

	json_copy_all(given, own);
	from_json(trial, given, &trial);
	measured_set(&trial.measures, MEASURE_THROUGHPUT, rate);
	return trial;
}

static struct cell make_cell(double rate, const char *more)
{
	struct cell cell = cell_make(identity_make("a", transport, "size=1"));

	if (!unpaced)
		identity_set(&cell.identity, "rate", "1000", false);
	for (int i = -1; i <= 1; i++)
		*list_append(&cell.trials) = make_trial(rate * (1 + i * 0.001), more);
	return cell;
}

static struct sample make_sample(double rate, const char *more)
{
	auto_struct(cell) cell = make_cell(rate, more);

	return sample_of_trials(&cell.identity, &cell.trials);
}

/* One sweep as the daemon takes it, with reruns that give @again. Returns the verdict. */
static const char *sweep_with(double rate, const char *more, double again, const char *more_again)
{
	auto_struct(cell) cell = make_cell(rate, more);
	struct assessment assessment = assessment_begin(&cell, &(struct sweep){ 0 }, criteria);
	struct sweep_source source = { .id = "id", .name = name, .criteria = criteria };
	auto_struct(cell_result) result = { 0 };

	history_inform(&history, &assessment);
	for (reruns = 0; assessment_wants_rerun(&assessment); reruns++) {
		auto_struct(sample) rerun = make_sample(again, more_again);

		assessment_take_rerun(&assessment, &rerun);
	}
	result = assessment_end(&assessment, &cell);
	if (!result_is_one_off(&result, &source))
		history_take(&history, &source, &result);
	outcome_free(&outcome);
	struct_copy(outcome, &outcome, &result.outcome);
	return verdict_names[outcome.verdict];
}

static const char *sweep(double rate, const char *more)
{
	return sweep_with(rate, more, rate, more);
}

static void forget(void)
{
	history_free(&history);
	history = (struct history){ 0 };
	criteria = (struct criteria){ 0 };
	transport = "udp";
	name = "";
}

static void begin_history(const char *more)
{
	forget();
	for (int i = 0; i < 5; i++)
		assert_string_equal(sweep(1e9, more), i < 3 ? "no_baseline" : "ok");
}

static const char *summary(void)
{
	return outcome.comparison.summary;
}

TEST(verdict_has_a_threshold_of_five_percent_on_a_steady_link)
{
	begin_history("{}");
	assert_string_equal(sweep(0.96e9, "{}"), "ok");
	assert_string_equal(sweep(0.94e9, "{}"), "regressed");
	assert_contains(summary(), "6.0% below the baseline of 1.00 Gbit/s; the threshold is 5.0%");
	assert_string_equal(sweep(1.1e9, "{}"), "improved");
	assert_string_equal(sweep(0, "{'flags': ['stalled']}"), "regressed");
}

TEST(verdict_needs_reruns_that_agree)
{
	begin_history("{}");
	assert_string_equal(sweep_with(0.8e9, "{}", 1e9, "{}"), "ok");
	assert_contains(summary(), "A rerun was in order");
	assert_int_equal(history.baseline.samples.count, 5);
	assert_string_equal(sweep_with(0.8e9, "{}", 0.8e9, "{'flags': ['contended']}"),
			    "not_judged");
}

TEST(verdict_is_given_on_a_bad_link_and_not_on_a_busy_host)
{
	begin_history("{}");
	assert_string_equal(sweep(0.5e9, "{'flags': ['contended']}"), "not_judged");
	assert_string_equal(sweep(0.5e9, "{'flags': ['not_crossed']}"), "not_judged");
	assert_string_equal(sweep(0.5e9, "{'flags': ['link_errors']}"), "regressed");
	assert_contains(summary(), "Likely cause: link_errors");
	assert_string_equal(sweep(1e9, "{'flags': ['link_errors']}"), "ok");
	assert_int_equal(history.baseline.samples.count, 5);
}

TEST(verdict_catches_a_slow_decline_and_keeps_to_it)
{
	double rate = 1e9;

	begin_history("{}");
	while (rate > 0.9e9 && !strcmp(sweep(rate, "{}"), "ok"))
		rate *= 0.999;
	assert_near(rate, 0.95e9, 0.002e9);
	for (int i = 0; i < 100; i++)
		assert_string_equal(sweep(rate, "{}"), "regressed");
	assert_string_equal(sweep(1e9, "{}"), "ok");
}

TEST(verdict_sees_round_trips_and_the_loss_of_the_link_alone)
{
	begin_history("{}");
	assert_string_equal(sweep(1e9, "{'measures': {'rtt_p50_seconds': 0.00012}}"), "ok");
	assert_string_equal(sweep(1e9, "{'measures': {'rtt_p50_seconds': 0.00014}}"), "regressed");
	assert_string_equal(sweep(1e9, "{'measures': {'loss_ratio': 0.00005}}"), "ok");
	assert_string_equal(sweep(1e9, "{'measures': {'loss_ratio': 0.001}}"), "regressed");
	assert_string_equal(sweep(1e9, "{'measures': {'loss_ratio': 0.001}, 'lost_messages': 9, "
				       "'drops': {'socket_buffer': 9}}"),
			    "ok");
}

TEST(verdict_at_full_rate_sees_any_loss_unless_that_is_usual)
{
	unpaced = true;
	begin_history("{}");
	assert_string_equal(sweep(0.97e9, "{'measures': {'loss_ratio': 0.03}}"), "regressed");
	begin_history("{'measures': {'loss_ratio': 0.2}}");
	assert_string_equal(sweep(1e9, "{'measures': {'loss_ratio': 0.6}}"), "ok");
	unpaced = false;
}

TEST(verdict_is_given_on_a_cell_that_never_reaches_its_rate)
{
	begin_history("{'flags': ['missed_rate']}");
	assert_string_equal(sweep(0.5e9, "{'flags': ['missed_rate']}"), "regressed");
}

TEST(verdict_allows_for_the_drift_of_a_cpu_that_sets_the_pace)
{
	const char *busy = "{'wire': 'local', 'measures': {'tx_useful_ratio': 1}}";

	begin_history(busy);
	assert_string_equal(sweep(0.7e9, busy), "too_noisy");
	assert_string_equal(sweep(0.4e9, busy), "regressed");
}

static double wobble(double width)
{
	return 1e9 *
	       (1 + width * ((double)(unit_random(1000) + unit_random(1000) + unit_random(1000)) /
				     1500 -
			     1));
}

TEST(verdict_calls_wide_noise_what_it_is)
{
	unsigned int noisy = 0;

	history_free(&history);
	history = (struct history){ 0 };
	for (int i = 0; i < 100; i++)
		noisy += !strcmp(sweep_with(wobble(0.5), "{}", wobble(0.5), "{}"), "too_noisy");
	assert_in_range(noisy, 70, 97);
	assert_string_equal(sweep(0.1e9, "{}"), "regressed");
}

static void assert_flags(const double *rates, size_t count, const char *expected)
{
	auto_struct(cell) cell = { 0 };
	auto_json json_object *written = NULL;

	for (size_t i = 0; i < count; i++)
		*list_append(&cell.trials) = make_trial(rates[i], "{}");
	cell_summarise(&cell);
	written = to_json(cell, &cell);
	assert_string_equal(json_text(json_get(written, "flags")), expected);
}

TEST(a_cell_has_each_cause_of_any_of_its_trials_once)
{
	auto_struct(cell) cell = make_cell(1e9, "{}");

	trial_note(&cell.trials.item[0], CAUSE_SOCKET_OVERFLOW, "First.");
	trial_note(&cell.trials.item[2], CAUSE_SOCKET_OVERFLOW, "Second.");
	cell_summarise(&cell);
	assert_int_equal(cell.notes.count, 1);
	assert_string_equal(cell.notes.item->text, "First.");
}

TEST(cells_whose_trials_disagree_are_flagged)
{
	assert_flags((double[]){ 100, 104, 96 }, 3, "[]");
	assert_flags((double[]){ 100, 120, 85 }, 3, "[\"unstable\"]");
	assert_flags((double[]){ 100, 85, 101, 86, 99 }, 5, "[\"bimodal\"]");
	assert_flags((double[]){ 100, 100, 101, 85, 99 }, 5, "[]");
}

/* Sizes double from 1, and are given from the largest down. */
static void assert_cliffs(const double *rates, size_t count, const char *expected)
{
	auto_struct(sweep_details) details = { 0 };
	auto_text struct text found = { 0 };
	struct size_curves curves = { 0 };

	while (count--) {
		auto_struct(cell) cell = make_cell(rates[count], "{}");
		auto_struct(sample) sample = make_sample(rates[count], "{}");

		identity_set(&cell.identity, "size", units_format(UNIT_COUNT, 1U << count).text,
			     false);
		size_curves_add(&curves, &cell.identity, &sample);
	}
	size_curves_finish(&curves, &details.cliffs);
	list_for_each(cliff, &details.cliffs)
		text_addf(&found, "%ju-%ju:%.2f>%.0ju ", (uintmax_t)cliff->from_size,
			  (uintmax_t)cliff->to_size, cliff->drop_ratio,
			  (uintmax_t)cliff->recovered_size);
	assert_string_equal(text_string(&found), expected);
}

TEST(cliffs_are_falls_of_over_a_tenth)
{
	assert_cliffs((double[]){ 10, 50, 100, 96, 100 }, 5, "");
	assert_cliffs((double[]){ 200, 400, 50, 100, 200, 400 }, 6, "2-4:0.88>32 ");
	assert_cliffs((double[]){ 100, 99, 70, 50, 50, 25 }, 6, "2-8:0.49> 16-32:0.50> ");
	assert_cliffs((double[]){ 100, 94, 88, 87 }, 4, "1-4:0.12> ");
}

static void ask(enum limit_id id, const char *bound)
{
	struct error error;

	assert_int_equal(limits_parse(&criteria.limits, id, bound, &error), 0);
}

static const char *standing(enum limit_id id)
{
	list_for_each(check, &outcome.comparison.limits)
		if (check->id == id)
			return limit_state_names[check->state];
	return "";
}

#define LOSSY "{'measures': {'loss_ratio': 0.0109}}"
#define RESENT "{'measures': {'loss_ratio': 0, 'retransmit_ratio': 0.0109}}"
#define ERRORS "{'flags': ['link_errors'], 'measures': {'link_errors': 2}}"

TEST(limit_that_has_lost_its_unit_is_refused)
{
	struct limits limits = { 0 };
	struct error error;

	assert_true(limits_parse(&limits, LIMIT_LOSS, "0.1", &error) < 0);
	assert_string_equal(error.message, "'0.1' needs a unit: write 0.1%, or 10%");
	assert_true(limits_parse(&limits, LIMIT_RETRANSMITS, "0.01", &error) < 0);
	assert_true(limits_parse(&limits, LIMIT_RTT, "5", &error) < 0);
	assert_string_equal(error.message, "'5' needs a unit, as in 5us or 5ms");
	assert_int_equal(limits.asked, 0);
	assert_int_equal(limits_parse(&limits, LIMIT_LOSS, "1e-3", &error), 0);
	assert_int_equal(limits_parse(&limits, LIMIT_RTT, "5s", &error), 0);
	assert_int_equal(limits_parse(&limits, LIMIT_RTT, "0.00005", &error), 0);
	assert_int_equal(limits_parse(&limits, LIMIT_LINK_ERRORS, "5", &error), 0);
	assert_near(limits_get(&limits, LIMIT_RTT), 50e-6, 1e-12);
}

TEST(limit_holds_without_a_baseline_and_needs_reruns_that_agree)
{
	forget();
	ask(LIMIT_LOSS, "0.1%");
	assert_string_equal(sweep(1e9, "{}"), "ok");
	assert_string_equal(standing(LIMIT_LOSS), "met");
	assert_string_equal(sweep(1e9, LOSSY), "regressed");
	assert_contains(summary(), "Loss is 1.09%, over max_loss; the limit is 0.1%.");
	assert_int_equal(reruns, 2);
	assert_null(history.regression);
	assert_string_equal(sweep_with(1e9, LOSSY, 1e9, "{}"), "ok");
	assert_string_equal(standing(LIMIT_LOSS), "met_on_rerun");
	assert_string_equal(sweep_with(1e9, LOSSY, 1e9, "{'measures': {}}"), "not_judged");
	assert_string_equal(standing(LIMIT_LOSS), "unconfirmed");
	assert_true(outcome_is_unproven(&outcome));
	assert_string_equal(
		sweep(1e9, "{'flags': ['contended'], 'measures': {'loss_ratio': 0.0109}}"),
		"not_judged");
	assert_string_equal(standing(LIMIT_LOSS), "unconfirmed");
	assert_true(outcome_is_unproven(&outcome));
	assert_string_equal(sweep(1e9, "{'flags': ['contended']}"), "not_judged");
	assert_string_equal(standing(LIMIT_LOSS), "not_judged");
	forget();
}

TEST(limit_of_zero_is_missed_by_one_trial_of_three)
{
	auto_struct(cell) cell = make_cell(1e9, "{}");
	auto_struct(sample) sample = { 0 };
	struct limit_check check;

	measured_set(&cell.trials.item[1].measures, MEASURE_LOSS, 0.003);
	sample = sample_of_trials(&cell.identity, &cell.trials);
	check = sample_check_limit(&sample, LIMIT_LOSS, 0);
	assert_int_equal(check.state, LIMIT_MISSED);
	assert_near(check.value, 0.001, 1e-12);
	assert_int_equal(sample_check_limit(&sample, LIMIT_LOSS, 0.001).state, LIMIT_MET);
}

TEST(limit_on_loss_is_of_retransmits_where_nothing_can_be_lost)
{
	forget();
	transport = "tcp";
	ask(LIMIT_LOSS, "0.1%");
	ask(LIMIT_RETRANSMITS, "2%");
	assert_string_equal(sweep(1e9, RESENT), "regressed");
	assert_contains(summary(), "sent again is 1.09%, over max_loss");
	assert_string_equal(standing(LIMIT_RETRANSMITS), "met");
	assert_string_equal(outcome_regressed_measure(&outcome)->name, "retransmit_ratio");
	transport = "rdma";
	assert_string_equal(sweep(1e9, "{}"), "not_judged");
	assert_string_equal(standing(LIMIT_LOSS), "unmeasured");
	assert_true(outcome_is_unproven(&outcome));
	forget();
}

TEST(limit_without_its_figure_is_never_met)
{
	forget();
	ask(LIMIT_RETRANSMITS, "0");
	assert_string_equal(sweep(1e9, "{}"), "no_baseline");
	assert_contains(summary(), "max_retransmits does not apply");
	ask(LIMIT_LINK_ERRORS, "0");
	assert_string_equal(sweep(1e9, "{'wire': 'local'}"), "no_baseline");
	ask(LIMIT_LOSS, "0");
	assert_string_equal(sweep(1e9, "{}"), "not_judged");
	assert_contains(summary(), "max_link_errors could not be checked");
	assert_string_equal(sweep(1e9, LOSSY), "regressed");
	assert_string_equal(standing(LIMIT_LINK_ERRORS), "unmeasured");
	forget();
}

TEST(limit_on_link_errors_adds_up_the_trials_and_no_rerun_clears_it)
{
	forget();
	ask(LIMIT_LINK_ERRORS, "5");
	assert_string_equal(sweep_with(1e9, ERRORS, 1e9, "{'measures': {'link_errors': 0}}"),
			    "regressed");
	assert_contains(summary(), "link errors is 6, over max_link_errors; the limit is 5.");
	assert_int_equal(reruns, 0);
	assert_string_equal(sweep(1e9, "{'measures': {'link_errors': 0}, 'discarded': " ERRORS "}"),
			    "regressed");
	ask(LIMIT_THROUGHPUT, "1G");
	assert_string_equal(sweep_with(5e8, ERRORS, 2e9, "{'measures': {'link_errors': 0}}"),
			    "regressed");
	assert_string_equal(standing(LIMIT_THROUGHPUT), "met_on_rerun");
	forget();
}

TEST(limit_on_the_round_trip_holds_at_full_rate_too)
{
	forget();
	unpaced = true;
	ask(LIMIT_RTT, "100us");
	assert_string_equal(sweep(1e9, "{}"), "ok");
	ask(LIMIT_RTT, "99us");
	assert_string_equal(sweep(1e9, "{}"), "regressed");
	unpaced = false;
	forget();
}

TEST(limit_of_a_named_sweep_stands_until_it_is_met_or_no_longer_asked_for)
{
	auto_json json_object *stored = NULL;

	forget();
	name = "nightly";
	ask(LIMIT_LOSS, "0");
	assert_string_equal(sweep(1e9, LOSSY), "regressed");
	stored = to_json(regression, history.regression);
	regression_free(history.regression);
	from_json(regression, stored, history.regression);
	assert_string_equal(sweep(1e9, LOSSY), "regressed");
	assert_int_equal(reruns, 0);

	name = "other";
	ask(LIMIT_LOSS, "5%");
	assert_string_equal(sweep(1e9, LOSSY), "ok");
	assert_non_null(history.regression);
	sweep(1e9, "{}");
	assert_null(history.regression);

	ask(LIMIT_LOSS, "1%");
	assert_string_equal(sweep(1e9, LOSSY), "regressed");
	criteria = (struct criteria){ 0 };
	sweep(1e9, LOSSY);
	assert_null(history.regression);
	forget();
}
