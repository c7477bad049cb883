/*
 * A path on simulated time: its state machine and its stall detector, driven as path.c drives them,
 * against ends that answer after a millisecond.
 */
#include "daemon/paths/run_meter.h"
#include "tests/unit/unit.h"

#define EPOCH DAY
#define LATENCY MILLISECOND
#define RATE 8000000

enum fault {
	HEALTHY,
	CABLE_PULLED,
	PEER_RELOADS,
	PEER_STOPS,
	WORKER_FAILS,
	PEER_GONE,
	PEER_PAUSED
};

struct simulation {
	struct path_fsm fsm;
	struct path_config config;
	struct runner runner;
	struct scoreboard board;
	struct run_meter meter;
	enum fault fault;
	uint64_t now;
	struct peer_status peer;
	enum rest said; /* by the peer, under the present lease */

	bool has_workers;
	enum path_event_type answer; /* that the ends owe */
	uint64_t answer_due;

	unsigned int connects, counted, aborts, failures_logged, recoveries_logged;
	uint64_t time_in[PATH_STATE_COUNT];
};

static struct simulation sim;

static void ask(enum path_event_type answer)
{
	assert_true(sim.answer_due == NEVER);
	sim.answer = answer;
	sim.answer_due = sim.now + LATENCY;
}

static void feed(struct path_event event)
{
	unsigned int actions;

	event.now = sim.now;
	event.peer = sim.peer;
	actions = path_fsm_handle(&sim.fsm, &event);
	sim.counted += !!(actions & DO_COUNT_RUN);
	sim.aborts += !!(actions & DO_ABORT);
	sim.failures_logged += !!(actions & DO_LOG_FAILURE);
	sim.recoveries_logged += !!(actions & DO_LOG_RECOVERY);
	if (actions & DO_CLOSE || event.type == EV_FAILED) {
		sim.has_workers = false;
		sim.said = REST_NONE;
		sim.answer_due = NEVER;
	}
	if (actions & DO_CONNECT) {
		sim.connects++;
		sim.has_workers = true;
		sim.board.stream[0].tally.count[COUNT_BYTES] = 0;
		run_meter_start(&sim.meter, &sim.config, sim.now);
		ask(EV_STARTED);
	}
	if (actions & DO_TICK)
		ask(EV_TICKED);
	if (actions & DO_DIAGNOSE)
		ask(EV_DIAGNOSED);
	if (actions & (DO_FINISH | DO_ABORT))
		ask(EV_ENDED);

	/* Each run is counted once, and a path that should flow always waits for something. */
	assert_int_equal(sim.counted + path_fsm_has_run(&sim.fsm), sim.connects);
	assert_int_equal(!!sim.fsm.failure.kind,
			 sim.fsm.state == PATH_FAILED || sim.fsm.state == PATH_STALLED);
	if (sim.fsm.policy.warm && !sim.fsm.held && event.type != EV_CUT_OFF)
		assert_true((sim.fsm.deadline == NEVER) != (sim.answer_due == NEVER));
}

static void answer(void)
{
	static const struct failure failures[] = {
		[HEALTHY] = { .kind = FAILURE_STALL, .end = ROLE_COUNT, .error.message = "stall" },
		[CABLE_PULLED] = { .kind = FAILURE_STALL,
				   .end = ROLE_COUNT,
				   .error.message = "stall" },
		[PEER_RELOADS] = { .kind = FAILURE_STALL, .end = ROLE_COUNT },
		[PEER_STOPS] = { .kind = FAILURE_STALL, .end = ROLE_COUNT },
		[WORKER_FAILS] = { .kind = FAILURE_SILENT,
				   .end = ROLE_TX,
				   .error.message = "died" },
		[PEER_GONE] = { .kind = FAILURE_ABSENT, .end = ROLE_RX, .error.message = "absent" },
		[PEER_PAUSED] = { .kind = FAILURE_SILENT,
				  .end = ROLE_RX,
				  .error.message = "paused" },
	};
	static const enum rest rests[] = {
		[PEER_RELOADS] = REST_RELOAD, [PEER_STOPS] = REST_STOP, [PEER_PAUSED] = REST_PAUSE
	};
	struct path_event event = { .type = sim.fault >= WORKER_FAILS ? EV_FAILED : sim.answer,
				    .failure = &failures[sim.fault] };

	sim.answer_due = NEVER;
	if (sim.fault != PEER_GONE)
		sim.said = rests[sim.fault];
	peer_status_update(&sim.peer, sim.said, sim.fault == PEER_GONE, sim.now);
	if (event.type == EV_TICKED) {
		sim.board.stream[0].tally.count[COUNT_BYTES] += sim.fault == HEALTHY;
		event.flow = run_meter_check(&sim.meter, &sim.runner, sim.now);
	}
	feed(event);
}

static void run(enum fault fault, uint64_t duration)
{
	uint64_t end = sim.now + duration;

	for (sim.fault = fault;;) {
		uint64_t next = MIN(end, MIN(sim.fsm.deadline, sim.answer_due));

		sim.time_in[sim.fsm.state] += next - sim.now;
		sim.now = next;
		if (next == end)
			return;
		if (next == sim.answer_due)
			answer();
		else
			feed((struct path_event){ .type = EV_DEADLINE });
	}
}

static void hold(enum rest held)
{
	feed((struct path_event){ .type = EV_HOLD, .held = held });
}

static void reload(bool warm)
{
	struct path_policy policy = { warm, sim.fsm.policy.reliable, RATE };

	feed((struct path_event){ .type = EV_CUT_OFF });
	sim.peer = (struct peer_status){ 0 };
	feed((struct path_event){ .type = EV_RELOAD, .policy = policy });
}

static void sweep(enum fault fault, uint64_t duration, enum path_state expected)
{
	hold(REST_SWEEP);
	run(fault, SECOND);
	assert_false(path_fsm_has_run(&sim.fsm));
	feed((struct path_event){ .type = EV_TRIAL_BEGIN });
	run(fault, duration - SECOND);
	assert_int_equal(sim.fsm.state, expected);
	feed((struct path_event){ .type = EV_TRIAL_END });
	hold(REST_NONE);
}

static void start(enum transport transport)
{
	memset(&sim, 0, sizeof(sim));
	sim.now = EPOCH;
	sim.answer_due = NEVER;
	sim.config.transport = transport;
	settings_init(&sim.config.settings, transport);
	sim.runner.settings = sim.config.settings;
	sim.runner.side[ROLE_RX].end = (struct end){ .board = &sim.board, .streams = 1 };
	path_fsm_init(&sim.fsm, (struct path_policy){ true, transports[transport].reliable, RATE },
		      sim.now);
	hold(REST_NONE);
}

/* Returns how often the path restarted meanwhile. */
static uint64_t expect(enum fault fault, uint64_t duration, enum path_state expected)
{
	uint64_t before = sim.fsm.restarts;

	run(fault, duration);
	assert_string_equal(path_state_names[sim.fsm.state], path_state_names[expected]);
	return sim.fsm.restarts - before;
}

static void run_an_hour(void)
{
	uint64_t end = sim.now + HOUR;

	assert_int_equal(expect(HEALTHY, 5 * MINUTE, PATH_WARM), 0);

	/* Seven tries in 0.25 + 0.5 + ... + 16 = 31.75 s, and then 16 more in the 268 s left. */
	assert_int_equal(expect(WORKER_FAILS, 5 * MINUTE, PATH_FAILED), 7 + 16);
	assert_int_equal(sim.fsm.failure.end, ROLE_TX);
	sweep(WORKER_FAILS, MINUTE, PATH_FAILED);
	assert_int_equal(expect(HEALTHY, MINUTE, PATH_WARM), 1);

	/* A run stalls after 3 s, and is kept for 2 s and the back-off: 21 s at the most. */
	assert_in_range(expect(CABLE_PULLED, 5 * MINUTE, PATH_STALLED), 17, 18);
	assert_int_equal(sim.fsm.failure.kind, FAILURE_STALL);
	assert_in_range(expect(HEALTHY, MINUTE, PATH_WARM), 0, 1);

	/* An absent peer is asked every 2 s, after 0.25, 0.5 and 1 s. */
	assert_in_range(expect(PEER_GONE, 5 * MINUTE, PATH_FAILED), 151, 152);
	assert_true(sim.fsm.peer_was_absent);
	assert_int_equal(expect(HEALTHY, 3 * SECOND, PATH_WARM), 1);
	assert_false(sim.fsm.peer_was_absent);

	assert_int_equal(expect(PEER_PAUSED, 5 * MINUTE, PATH_PEER_PAUSED), 0);
	assert_int_equal(expect(HEALTHY, 2 * SECOND, PATH_WARM), 0);
	hold(REST_PAUSE);
	assert_int_equal(expect(HEALTHY, 5 * MINUTE, PATH_PAUSED), 0);
	assert_false(sim.has_workers);
	hold(REST_NONE);
	assert_int_equal(expect(HEALTHY, SECOND, PATH_WARM), 0);
	sweep(HEALTHY, 2 * MINUTE, PATH_SWEEPING);
	assert_true(sim.has_workers);

	reload(false);
	assert_int_equal(expect(HEALTHY, MINUTE, PATH_RESTING), 0);
	assert_false(sim.has_workers);
	reload(true);
	assert_int_equal(sim.fsm.state, PATH_STARTING);
	assert_int_equal(expect(HEALTHY, end - sim.now, PATH_WARM), 0);
}

TEST(a_path_lives_through_a_day_of_failures_pauses_sweeps_and_reloads)
{
	start(TRANSPORT_UDP);
	for (int hour = 0; hour < 24; hour++)
		run_an_hour();
	assert_int_equal(sim.now - EPOCH, DAY);
	assert_int_equal(sim.failures_logged, 24 * 3);
	assert_int_equal(sim.recoveries_logged, 24 * 3);
	assert_int_equal(sim.aborts, 0);
	assert_int_equal(sim.time_in[PATH_PAUSED], 24 * (5 * MINUTE));
	assert_near(path_fsm_target_bytes(&sim.fsm, sim.now),
		    clock_seconds(sim.time_in[PATH_WARM]) * RATE / 8, 1);
}

TEST(a_stalled_reliable_run_is_aborted_and_a_short_stall_costs_no_restart)
{
	start(TRANSPORT_TCP);
	expect(HEALTHY, MINUTE, PATH_WARM);
	expect(CABLE_PULLED, 4 * SECOND, PATH_STALLED);
	assert_int_equal(expect(HEALTHY, MINUTE, PATH_WARM), 0);
	assert_int_equal(sim.connects, 1);
	assert_int_equal(expect(CABLE_PULLED, 8 * SECOND, PATH_STALLED), 1);
	assert_int_equal(sim.aborts, 1);
}

TEST(only_a_reload_or_ten_warm_seconds_reset_the_back_off)
{
	start(TRANSPORT_UDP);
	expect(WORKER_FAILS, 2 * MINUTE, PATH_FAILED);
	hold(REST_NONE);
	assert_int_equal(expect(WORKER_FAILS, SECOND, PATH_FAILED), 0);
	while (sim.fsm.state != PATH_WARM)
		run(HEALTHY, SECOND);
	assert_int_equal(expect(WORKER_FAILS, 15 * SECOND, PATH_FAILED), 0);
	reload(true);
	assert_int_equal(expect(WORKER_FAILS, SECOND, PATH_FAILED), 2);
}

/* Until the sender has heard, and drained its run. Returns when it heard. */
static uint64_t hear(enum fault fault)
{
	while (path_fsm_has_run(&sim.fsm))
		run(fault, LATENCY);
	return sim.peer.left;
}

TEST(a_peer_s_reload_or_quick_restart_is_no_failure)
{
	start(TRANSPORT_TCP);
	for (enum fault fault = PEER_RELOADS; fault <= PEER_STOPS; fault++) {
		expect(HEALTHY, MINUTE, PATH_WARM);
		assert_int_equal(sim.fsm.peer_left, 0);
		hear(fault);
		assert_in_range(sim.fsm.peer_left, sim.now - 10 * LATENCY, sim.now);
		assert_int_equal(sim.fsm.state, PATH_RESTING);
	}
	expect(HEALTHY, 2 * SECOND, PATH_WARM);
	assert_int_equal(sim.fsm.peer_left, 0);
	assert_int_equal(sim.fsm.restarts + sim.aborts + sim.failures_logged, 0);
}

TEST(a_peer_that_stays_away_fails_the_path_and_is_known_to_have_left)
{
	uint64_t heard;

	start(TRANSPORT_UDP);
	expect(HEALTHY, MINUTE, PATH_WARM);
	heard = hear(PEER_STOPS);
	expect(PEER_GONE, 2 * SECOND, PATH_FAILED);
	expect(PEER_GONE, HOUR, PATH_FAILED);
	assert_true(heard && sim.fsm.peer_left == heard && sim.fsm.peer_was_absent);

	/* Once it has been back, even if paused, its death is news. */
	expect(PEER_PAUSED, MINUTE, PATH_PEER_PAUSED);
	expect(PEER_GONE, 2 * SECOND, PATH_FAILED);
	assert_int_equal(sim.fsm.peer_left, 0);
}

TEST(a_peer_that_exits_in_the_midst_of_the_drain_has_still_left_in_order)
{
	start(TRANSPORT_TCP);
	expect(HEALTHY, MINUTE, PATH_WARM);
	while (sim.fsm.phase != PHASE_ENDING)
		run(PEER_STOPS, LATENCY);
	expect(PEER_GONE, 10 * LATENCY, PATH_RESTING);
	expect(HEALTHY, 2 * SECOND, PATH_WARM);
	assert_int_equal(sim.failures_logged, 0);
}

TEST(a_peer_s_restart_does_not_excuse_a_path_that_was_down)
{
	start(TRANSPORT_UDP);
	expect(HEALTHY, MINUTE, PATH_WARM);
	expect(CABLE_PULLED, 4 * SECOND, PATH_STALLED);
	hear(PEER_STOPS);
	assert_int_equal(sim.fsm.state, PATH_STALLED);
	expect(PEER_GONE, 5 * SECOND, PATH_FAILED);
	assert_int_equal(sim.fsm.peer_left, 0);
}

static uint64_t draw(uint64_t below)
{
	static unsigned short seed[3];

	return (uint64_t)(erand48(seed) * (double)below);
}

/* Holds and reloads land in every phase. feed() asserts what must hold after each event. */
TEST(a_path_comes_back_from_any_order_of_events)
{
	start(TRANSPORT_TCP);
	for (int round = 0; round < 2000; round++) {
		for (int i = 0; i < 10; i++) {
			run(draw(PEER_PAUSED + 1), draw(draw(4) ? 4 * LATENCY : 5 * SECOND));
			if (draw(8))
				hold(draw(2) ? REST_NONE : draw(REST_PAUSE + 1));
			else
				reload(true);
		}
		hold(REST_PAUSE);
		expect(HEALTHY, SECOND, PATH_PAUSED);
		assert_false(sim.has_workers);
		hold(REST_NONE);
		assert_int_equal(expect(HEALTHY, SECOND, PATH_WARM), 0);
	}
}
