#include "daemon/paths/path.h"

#include <string.h>

#include "common/log.h"

/* Also the grace period: what had been sent by one tick must have arrived by the next. */
#define TICK SECOND

#define FIRST_LOOK (5 * MILLISECOND)
#define FIRST_BACK_OFF (250 * MILLISECOND)
#define LONGEST_BACK_OFF (16 * SECOND)
#define PEER_LOOK SECOND
#define FORGIVEN_AFTER (10 * SECOND)

/* A stalled run goes on for at least this long, in case the link comes back by itself. */
#define STALL_GRACE (2 * SECOND)

const char *const path_state_names[PATH_STATE_COUNT] = {
	[PATH_STARTING] = "starting", [PATH_WARM] = "warm",     [PATH_SWEEPING] = "sweeping",
	[PATH_RESTING] = "resting",   [PATH_PAUSED] = "paused", [PATH_PEER_PAUSED] = "peer_paused",
	[PATH_STALLED] = "stalled",   [PATH_FAILED] = "failed",
};

static void begin(struct timer *timer);
static void tick(struct timer *timer);

static bool in_trouble(const struct path *path)
{
	return path->state == PATH_STALLED || path->state == PATH_FAILED;
}

static bool should_flow(const struct path *path)
{
	return path->config.warm && !path->held;
}

/* Whatever goes wrong with a run that one of its hosts is ending is no fault of the path. */
static bool is_excused(const struct path *path)
{
	return path->held == REST_PAUSE || path->runner.peer.rest;
}

static void set_state(struct path *path, enum path_state state)
{
	if (state == path->state)
		return;
	path->target_bytes = path_target_bytes(path);
	path->since = clock_now();
	path->state = state;
	if (!in_trouble(path))
		path->failure = (struct failure){ 0 };
	path->observer->changed(path->observer);
}

/* A path that keeps failing in the same way is logged once. */
static void set_trouble(struct path *path, enum path_state state, const struct failure *failure)
{
	const char *cause = failure->error.message;

	if (state != path->state || strcmp(cause, path->failure.error.message) != 0)
		log_path(LOG_WARNING, path->config.name, path->config.peer, "%s: %s",
			 path_state_names[state], cause);
	path->failure = *failure;
	port_check_invalidate(&path->port_check);
	set_state(path, state);
}

/* Trouble outlasts a sweep, or a path that is swept often could never be down for long. */
static void rest(struct path *path)
{
	enum rest peer = path->config.warm ? path->runner.peer.rest : REST_NONE;

	if (path->held == REST_PAUSE)
		set_state(path, PATH_PAUSED);
	else if (peer == REST_PAUSE)
		set_state(path, PATH_PEER_PAUSED);
	else if (!in_trouble(path) || (peer && path->peer_was_absent))
		set_state(path, PATH_RESTING);
}

static uint64_t next_back_off(struct path *path)
{
	/* Asking for a peer that is absent costs next to nothing: no worker is started. */
	uint64_t longest = path->runner.peer.absent ? 2 * PEER_LOOK : LONGEST_BACK_OFF;

	path->back_off = clamp_u64(2 * path->back_off, FIRST_BACK_OFF, longest);
	return path->back_off;
}

static void add_run_to_totals(struct path *path)
{
	if (path->running)
		path_totals_add_run(&path->totals, &path->runner);
	path->running = false;
	json_unref(&path->sent);
	timer_cancel(&path->timer);
}

static void plan_next_run(struct path *path, uint64_t delay)
{
	if (should_flow(path))
		timer_set(&path->timer, delay, begin);
	path->observer->changed(path->observer);
}

static void on_failure(void *owner, const struct failure *failure)
{
	struct path *path = owner;

	if (!path->config.warm)
		return;
	add_run_to_totals(path);
	if (is_excused(path))
		rest(path);
	else
		set_trouble(path, PATH_FAILED, failure);
	path->peer_was_absent = path->runner.peer.absent;
	plan_next_run(path, is_excused(path) ? PEER_LOOK : next_back_off(path));
}

static void on_ended(void *owner)
{
	struct path *path = owner;

	add_run_to_totals(path);
	if (is_excused(path)) {
		rest(path);
		runner_close(&path->runner);
	}
	plan_next_run(path, is_excused(path) ? PEER_LOOK : 0);
}

/* A stalled reliable transport would only hold up the drain, and has no loss to account for. */
static void end_run(struct path *path)
{
	timer_cancel(&path->timer);
	if (path->give_up && transports[path->config.transport].reliable)
		runner_abort(&path->runner, on_ended);
	else
		runner_finish(&path->runner, on_ended);
}

/* Until traffic is seen to flow, it is looked for more often than a tick. */
static void carry_on(struct path *path)
{
	uint64_t age = clock_now() - path->began;

	if (!should_flow(path) || is_excused(path) ||
	    (path->give_up && clock_now() >= path->give_up))
		end_run(path);
	else if (path->state != PATH_WARM && age < TICK)
		timer_set(&path->timer, MAX(age, FIRST_LOOK), tick);
	else
		timer_set(&path->timer, TICK, tick);
}

static void on_diagnosed(void *owner)
{
	struct path *path = owner;
	const char *finding = runner_finding(&path->runner);
	struct failure stall = { .kind = FAILURE_STALL, .end = ROLE_COUNT };

	error_format(&stall.error, "nothing arrived for %s%s%s",
		     units_approximate(clock_seconds(path->meter.patience), "s").text,
		     *finding ? ": " : "", finding);
	if (!is_excused(path))
		set_trouble(path, PATH_STALLED, &stall);
	path->give_up = clock_now() + STALL_GRACE + next_back_off(path);
	carry_on(path);
}

static void note_flow(struct path *path)
{
	if (in_trouble(path) || path->state == PATH_STARTING)
		log_path(in_trouble(path) ? LOG_NOTICE : LOG_INFO, path->config.name,
			 path->config.peer, "warm");
	path->give_up = 0;
	set_state(path, PATH_WARM);
	if (clock_now() - path->since > FORGIVEN_AFTER)
		path->back_off = 0;
}

static void on_ticked(void *owner)
{
	struct path *path = owner;
	enum flow_state flow = run_meter_check(&path->meter, &path->runner, clock_now());

	if (is_excused(path))
		rest(path);
	else if (flow == FLOW_MOVING && should_flow(path))
		note_flow(path);
	if (flow == FLOW_STALLED && !path->give_up)
		runner_diagnose(&path->runner, path->meter.patience, on_diagnosed);
	else
		carry_on(path);
}

static void tick(struct timer *timer)
{
	struct path *path = container_of(timer, struct path, timer);
	json_object *due = NULL;

	if (!path->sent || clock_now() - path->meter.time >= TICK) {
		due = path->sent;
		path->sent = runner_sent(&path->runner);
		run_meter_measure(&path->meter, &path->runner, clock_now());
	}
	runner_tick(&path->runner, due, on_ticked);
}

static void on_begun(void *owner)
{
	struct path *path = owner;

	path->peer_was_absent = false;
	path->began = clock_now();
	run_meter_start(&path->meter, &path->config, path->began);
	carry_on(path);
}

static void on_connected(void *owner)
{
	struct path *path = owner;

	runner_start(&path->runner, on_begun);
}

static void begin(struct timer *timer)
{
	struct path *path = container_of(timer, struct path, timer);

	path->restarts += in_trouble(path) && !is_excused(path);
	path->give_up = 0;
	run_meter_start(&path->meter, &path->config, clock_now());
	runner_connect(&path->runner, &path->config.settings, false, on_connected);
	path->running = true;
}

struct path *path_create(const struct path_config *config, struct cores *cores,
			 struct path_observer *observer)
{
	struct path *path = must_calloc(1, sizeof(*path));

	path->config = *config;
	path->observer = observer;
	path->state = config->warm ? PATH_STARTING : PATH_RESTING;
	path->since = clock_now();
	path->held = REST_SWEEP;
	port_check_init(&path->port_check);
	runner_init(&path->runner, &path->config, cores);
	runner_own(&path->runner, path, on_failure);
	return path;
}

static void shut_down(struct path *path, const char *cause)
{
	struct failure failure = { .kind = FAILURE_SETUP, .end = ROLE_COUNT };

	error_format(&failure.error, "%s", cause);
	if (path->in_trial)
		path->runner.failed(path->runner.owner, &failure);
	add_run_to_totals(path);
	runner_close(&path->runner);
}

void path_reconfigure(struct path *path, const struct path_config *config)
{
	char lease[sizeof(path->runner.peer.lease)];

	shut_down(path, "a reload changed the path");
	text_copy(lease, sizeof(lease), path->runner.peer.lease);
	set_state(path, config->warm && !path->held ? PATH_STARTING : PATH_RESTING);
	path->config = *config;
	path->back_off = 0;
	port_check_invalidate(&path->port_check);
	runner_init(&path->runner, &path->config, path->runner.cores);
	/* The peer may hear of the new end first, and must not count the old one's rate or port. */
	text_copy(path->runner.peer.lease, sizeof(lease), lease);
	runner_own(&path->runner, path, on_failure);
	if (path->held)
		rest(path);
	plan_next_run(path, 0);
}

void path_destroy(struct path *path)
{
	shut_down(path, "a reload removed the path");
	path_totals_free(&path->totals);
	port_check_free(&path->port_check);
	free(path);
}

void path_hold(struct path *path, enum rest held)
{
	bool between_ticks = path->running && path->timer.source, was_held = path->held;

	if (path->in_trial)
		return;
	path->held = held;
	if (held || path->state == PATH_SWEEPING || path->state == PATH_PAUSED)
		rest(path);
	if (held && between_ticks)
		end_run(path);
	else if (held)
		timer_cancel(&path->timer);
	if (path->running)
		return;
	if (held == REST_PAUSE || (!held && !path->config.warm))
		runner_close(&path->runner);
	else if (was_held)
		plan_next_run(path, 0);
}

void path_cut_off(struct path *path)
{
	if (path->in_trial)
		return;
	add_run_to_totals(path);
	runner_close(&path->runner);
	path->observer->changed(path->observer);
}

void path_cut_off_trial(struct path *path)
{
	if (path->in_trial)
		shut_down(path, "the host is paused");
}

bool path_is_quiet(const struct path *path)
{
	return !path->running;
}

struct runner *path_begin_trial(struct path *path, void *owner, runner_failure_fn *failed)
{
	path->in_trial = true;
	if (!in_trouble(path))
		set_state(path, PATH_SWEEPING);
	runner_own(&path->runner, owner, failed);
	return &path->runner;
}

void path_end_trial(struct path *path)
{
	path->in_trial = false;
	runner_own(&path->runner, path, on_failure);
}

bool path_is_up(const struct path *path)
{
	return !in_trouble(path) && path->state != PATH_STARTING;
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

	if (path->running)
		end_add_tally(runner_end(&path->runner, ROLE_RX), &total);
	return total;
}

void path_read_totals(const struct path *path, struct path_totals *copy)
{
	path_totals_copy(copy, &path->totals);
	if (path->running)
		path_totals_add_run(copy, &path->runner);
}

double path_target_bytes(const struct path *path)
{
	double warm = path->state == PATH_WARM ? clock_seconds(clock_now() - path->since) : 0;

	return path->target_bytes + warm * (double)path->config.settings.rate / 8;
}
