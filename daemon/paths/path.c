#include "daemon/paths/path.h"

#include <inttypes.h>

#include "common/log.h"

static void dispatch(struct path *path, struct path_event event);

static void on_deadline(struct timer *timer)
{
	dispatch(container_of(timer, struct path, timer),
		 (struct path_event){ .type = EV_DEADLINE });
}

static const struct end_reply *sender_reply(const struct path *path, enum op op)
{
	return &runner_reply(&path->runner, ROLE_TX, op)->worker;
}

static void take_routes(struct path *path, uint64_t now)
{
	uint64_t changes;

	flow_routes_update(&path->routes, sender_reply(path, OP_TICK), now);
	changes = path->routes.changes - path->changes_logged;
	if (!changes || now < path->log_changes_after)
		return;
	log_path(LOG_INFO, path->config.name, path->config.peer,
		 "a flow has changed its route (%" PRIu64 " since this was last logged)", changes);
	path->changes_logged = path->routes.changes;
	path->log_changes_after = now + MINUTE;
}

/* Waking up costs more than a tick does, so paths tick together. */
static void set_deadline(struct path *path, uint64_t delay)
{
	timer_set_loosely(&path->timer, delay, MIN(delay, PATH_TICK) / 40, on_deadline);
}

static void on_started(void *owner)
{
	struct path *path = owner;

	run_meter_start(&path->meter, &path->config, clock_now());
	dispatch(path, (struct path_event){ .type = EV_STARTED });
}

static void on_connected(void *owner)
{
	struct path *path = owner;

	flow_routes_begin_run(&path->routes, sender_reply(path, OP_LOCATE)->address,
			      runner_reply(&path->runner, ROLE_RX, OP_LOCATE)->worker.address,
			      clock_now());
	flow_routes_update(&path->routes, sender_reply(path, OP_CONNECT), clock_now());
	runner_start(&path->runner, on_started);
}

static void on_ticked(void *owner)
{
	struct path *path = owner;
	enum flow_state flow = run_meter_check(&path->meter, &path->runner, clock_now());

	take_routes(path, clock_now());
	dispatch(path, (struct path_event){ .type = EV_TICKED, .flow = flow });
}

static void on_diagnosed(void *owner)
{
	struct path *path = owner;
	const char *finding = runner_finding(&path->runner);
	struct failure stall = { .kind = FAILURE_STALL, .end = ROLE_COUNT };

	error_format(&stall.error, "nothing arrived for %s%s%s",
		     units_approximate(clock_seconds(path->meter.stall_timeout), "s").text,
		     *finding ? ": " : "", finding);
	dispatch(path, (struct path_event){ .type = EV_DIAGNOSED, .failure = &stall });
}

static void on_ended(void *owner)
{
	dispatch(owner, (struct path_event){ .type = EV_ENDED });
}

static void on_failure(void *owner, const struct failure *failure)
{
	dispatch(owner, (struct path_event){ .type = EV_FAILED, .failure = failure });
}

static void start_run(struct path *path)
{
	path->sent.count = 0;
	run_meter_start(&path->meter, &path->config, clock_now());
	runner_connect(&path->runner, &path->config.settings, false, on_connected);
}

static void measure(struct path *path)
{
	struct path_watcher *watcher = path->observer->watcher;
	struct path_interval interval;

	run_meter_measure(&path->meter, &path->runner, clock_now(), &interval);
	if (watcher)
		watcher->measured(watcher, path, &interval);
}

static void tick(struct path *path)
{
	struct per_stream due = { 0 };

	if (!path->sent.count || clock_now() - path->meter.time >= PATH_TICK) {
		due = path->sent;
		path->sent = runner_sent(&path->runner);
		measure(path);
	}
	if (sender_reply(path, OP_START)->traces)
		path->runner.trace =
			flow_routes_order(&path->routes, &path->observer->trace_budget,
					  sender_reply(path, OP_TICK)->probes_short, clock_now());
	runner_tick(&path->runner, &due, on_ticked);
}

static void carry_out(struct path *path, unsigned int actions)
{
	const struct path_config *config = &path->config;

	if (actions & DO_COUNT_RUN) {
		path_totals_add_run(&path->totals, &path->runner);
		path->run_ended = clock_now();
	}
	if (actions & DO_CLOSE)
		runner_close(&path->runner);
	if (actions & DO_CONNECT)
		start_run(path);
	if (actions & DO_TICK)
		tick(path);
	if (actions & DO_DIAGNOSE)
		runner_diagnose(&path->runner, path->meter.stall_timeout, on_diagnosed);
	if (actions & DO_FINISH)
		runner_finish(&path->runner, on_ended);
	if (actions & DO_ABORT)
		runner_abort(&path->runner, on_ended);
	if (actions & DO_LOG_FAILURE) {
		port_check_invalidate(&path->port_check);
		log_path(LOG_WARNING, config->name, config->peer, "%s: %s",
			 path_state_names[path->fsm.state], path->fsm.failure.error.message);
	}
	if (actions & DO_LOG_PEER_LEFT)
		log_path(LOG_INFO, config->name, config->peer, "resting for the peer: %s",
			 rest_cause(path->fsm.peer_left_for));
	if (actions & (DO_LOG_WARM | DO_LOG_RECOVERY))
		log_path(actions & DO_LOG_WARM ? LOG_INFO : LOG_NOTICE, config->name, config->peer,
			 "warm");
}

/* Not reentrant, and need not be: the runner and the observer never call back from within. */
static void dispatch(struct path *path, struct path_event event)
{
	struct path_watcher *watcher = path->observer->watcher;
	enum path_state before = path->fsm.state;
	unsigned int actions;

	event.now = clock_now();
	event.peer = path->runner.peer.status;
	actions = path_fsm_handle(&path->fsm, &event);
	carry_out(path, actions);
	if (path->fsm.deadline == NEVER)
		timer_cancel(&path->timer);
	else
		set_deadline(path, path->fsm.deadline - MIN(event.now, path->fsm.deadline));
	if (path->fsm.state != before || actions & DO_COUNT_RUN)
		path->observer->changed(path->observer);
	if (watcher && (path->fsm.state != before || event.type == EV_RELOAD))
		watcher->changed(watcher, path);
}

static struct path_policy policy_of(const struct path_config *config)
{
	return (struct path_policy){ config->warm, transports[config->transport].reliable,
				     config->settings.rate };
}

struct path *path_create(const struct path_config *config, struct cores *cores,
			 struct path_observer *observer)
{
	struct path *path = must_calloc(1, sizeof(*path));

	path->config = *config;
	path->observer = observer;
	path_fsm_init(&path->fsm, policy_of(config), clock_now());
	port_check_init(&path->port_check);
	runner_init(&path->runner, &path->config, cores);
	runner_own(&path->runner, path, on_failure);
	return path;
}

static void fail_trial(struct path *path, const char *cause)
{
	struct failure failure = { .kind = FAILURE_SETUP, .end = ROLE_COUNT };

	if (path->fsm.phase != PHASE_TRIAL)
		return;
	error_format(&failure.error, "%s", cause);
	path->runner.failed(path->runner.owner, &failure);
	runner_close(&path->runner);
}

void path_reconfigure(struct path *path, const struct path_config *config)
{
	char lease[sizeof(path->runner.peer.lease)];

	fail_trial(path, "a reload changed the path");
	path_cut_off(path);
	text_copy(lease, sizeof(lease), path->runner.peer.lease);
	path->config = *config;
	port_check_invalidate(&path->port_check);
	runner_init(&path->runner, &path->config, path->runner.cores);
	/* The peer may hear of the new end first, and must not count the old one's rate or port. */
	text_copy(path->runner.peer.lease, sizeof(lease), lease);
	runner_own(&path->runner, path, on_failure);
	dispatch(path, (struct path_event){ .type = EV_RELOAD, .policy = policy_of(config) });
}

void path_destroy(struct path *path)
{
	fail_trial(path, "a reload removed the path");
	path_cut_off(path);
	if (path->observer->watcher)
		path->observer->watcher->removed(path->observer->watcher, path);
	path_totals_free(&path->totals);
	port_check_free(&path->port_check);
	flow_routes_free(&path->routes);
	free(path);
}

void path_hold(struct path *path, enum rest held)
{
	dispatch(path, (struct path_event){ .type = EV_HOLD, .held = held });
}

void path_cut_off(struct path *path)
{
	dispatch(path, (struct path_event){ .type = EV_CUT_OFF });
}

void path_cut_off_trial(struct path *path)
{
	fail_trial(path, "the host is paused");
}

bool path_is_quiet(const struct path *path)
{
	return !path_fsm_has_run(&path->fsm);
}

struct runner *path_begin_trial(struct path *path, void *owner, runner_failure_fn *failed)
{
	dispatch(path, (struct path_event){ .type = EV_TRIAL_BEGIN });
	runner_own(&path->runner, owner, failed);
	return &path->runner;
}

void path_end_trial(struct path *path)
{
	dispatch(path, (struct path_event){ .type = EV_TRIAL_END });
	runner_own(&path->runner, path, on_failure);
}

void path_retrace(struct path *path, unsigned int flow)
{
	flow_routes_retrace(&path->routes, flow, clock_now());
}

bool path_is_up(const struct path *path)
{
	return !path->fsm.failure.kind && path->fsm.state != PATH_STARTING;
}

/* Traffic is seen once a tick, so what fails within one has flowed until then. */
uint64_t path_last_traffic(const struct path *path)
{
	uint64_t last = run_meter_last_traffic(&path->meter, &path->config.settings);
	uint64_t now = clock_now();
	bool had_run = !path_is_quiet(path) || now - path->run_ended < PATH_TICK;

	return had_run && last && now - last > 3 * PATH_TICK / 2 ? last : now;
}

enum wire path_wire(const struct path *path)
{
	return end_is_local(&path->runner, ROLE_TX) && end_is_local(&path->runner, ROLE_RX)
		       ? WIRE_LOCAL
		       : path->port_check.wire;
}

struct tally path_received(const struct path *path)
{
	struct tally total = path->totals.tally[ROLE_RX];

	if (!path_is_quiet(path))
		end_add_tally(runner_end(&path->runner, ROLE_RX), &total);
	return total;
}

void path_read_totals(const struct path *path, struct path_totals *copy)
{
	path_totals_copy(copy, &path->totals);
	if (!path_is_quiet(path))
		path_totals_add_run(copy, &path->runner);
}
