#include "daemon/sweeps/executor_fsm.h"
#include "tests/unit/unit.h"

struct bench {
	struct executor_fsm fsm;
	uint64_t now;
};

#define expect(bench, event, wanted)                                                               \
	do {                                                                                       \
		executor_fsm_step(&(bench)->fsm, event, (bench)->now);                             \
		assert_int_equal((bench)->fsm.state, wanted);                                      \
	} while (0)

static enum executor_state time_out(struct bench *bench)
{
	assert_true(bench->fsm.deadline != NEVER);
	bench->now = bench->fsm.deadline;
	assert_true(executor_fsm_step(&bench->fsm, ON_TIMEOUT, bench->now));
	return bench->fsm.state;
}

static struct bench started(void)
{
	struct bench bench = { .now = HOUR };

	expect(&bench, ON_START, EXECUTOR_YIELDING);
	assert_int_equal(time_out(&bench), EXECUTOR_PLANNING);
	return bench;
}

TEST(executor_runs_a_trial_only_on_locked_and_quiet_hosts)
{
	struct bench bench = started();

	expect(&bench, ON_NEED_HOSTS, EXECUTOR_LOCKING);
	expect(&bench, ON_QUIET, EXECUTOR_LOCKING);
	expect(&bench, ON_HOSTS_LOCKED, EXECUTOR_QUIESCING);
	expect(&bench, ON_HOSTS_READY, EXECUTOR_QUIESCING);
	expect(&bench, ON_QUIET, EXECUTOR_YIELDING);
	time_out(&bench);
	expect(&bench, ON_HOSTS_READY, EXECUTOR_IN_TRIAL);
	expect(&bench, ON_TRIAL_ENDED, EXECUTOR_YIELDING);
	time_out(&bench);
	expect(&bench, ON_FINISHED, EXECUTOR_IDLE);
}

TEST(executor_waits_only_for_a_peer_that_it_has_just_lost)
{
	struct bench bench = started();
	uint64_t lost = bench.now;

	expect(&bench, ON_HOST_UNAVAILABLE, EXECUTOR_FAILING_TRIAL);
	bench = started();
	for (enum executor_event event = ON_PEER_LOST;; event = ON_NEED_HOSTS) {
		expect(&bench, event, EXECUTOR_LOCKING);
		expect(&bench, ON_HOST_UNAVAILABLE, EXECUTOR_YIELDING);
		time_out(&bench);
		executor_fsm_step(&bench.fsm, ON_HOST_UNAVAILABLE, bench.now);
		if (bench.fsm.state != EXECUTOR_AWAITING_PEER)
			break;
		time_out(&bench);
	}
	assert_int_equal(bench.fsm.state, EXECUTOR_FAILING_TRIAL);
	assert_int_equal(bench.now - lost, PEER_GRACE);
}

TEST(executor_gives_its_hosts_back_while_the_store_is_slow)
{
	struct bench bench = started();
	uint64_t asked = bench.now;

	expect(&bench, ON_NEED_BASELINES, EXECUTOR_READING_BASELINES);
	assert_int_equal(time_out(&bench), EXECUTOR_AWAITING_STORE);
	assert_int_equal(bench.now - asked, SECOND);
	while (bench.now - asked < HOUR)
		assert_int_equal(time_out(&bench), EXECUTOR_AWAITING_STORE);
	expect(&bench, ON_BASELINES_READ, EXECUTOR_YIELDING);
}

TEST(executor_waits_once_for_a_disk_that_never_answers)
{
	struct bench bench = started();

	bench.fsm.store_blocked_since = bench.now;
	expect(&bench, ON_NEED_BASELINES, EXECUTOR_READING_BASELINES);
	while (time_out(&bench) == EXECUTOR_AWAITING_STORE)
		;
	assert_int_equal(bench.now - bench.fsm.store_blocked_since, BASELINE_PATIENCE);
	expect(&bench, ON_STEP_DONE, EXECUTOR_YIELDING);
	time_out(&bench);
	expect(&bench, ON_NEED_BASELINES, EXECUTOR_SKIPPING_BASELINES);
}

TEST(executor_can_be_cancelled_in_every_state_and_lets_its_trial_end_first)
{
	for (enum executor_state from = EXECUTOR_YIELDING; from < EXECUTOR_STATE_COUNT; from++) {
		struct bench bench = { .fsm.state = from };

		if (from == EXECUTOR_IN_TRIAL || from == EXECUTOR_ABORTING_TRIAL) {
			expect(&bench, ON_CANCEL, EXECUTOR_ABORTING_TRIAL);
			expect(&bench, ON_TRIAL_ENDED, EXECUTOR_YIELDING);
		} else {
			expect(&bench, ON_CANCEL, EXECUTOR_YIELDING);
		}
		assert_int_equal(time_out(&bench), EXECUTOR_PLANNING);
	}
	assert_false(executor_fsm_step(&(struct executor_fsm){ 0 }, ON_CANCEL, 0));
}
