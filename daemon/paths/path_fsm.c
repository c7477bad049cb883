#include "daemon/paths/path_fsm.h"

#define FIRST_TICK (5 * MILLISECOND)
#define FIRST_BACK_OFF (250 * MILLISECOND)
#define LONGEST_BACK_OFF (16 * SECOND)
#define BACK_OFF_RESET (10 * SECOND)

/* A stalled run goes on for at least this long, in case the link comes back by itself. */
#define STALL_GRACE (2 * SECOND)

const char *const path_state_names[PATH_STATE_COUNT] = {
	[PATH_STARTING] = "starting", [PATH_WARM] = "warm",     [PATH_SWEEPING] = "sweeping",
	[PATH_RESTING] = "resting",   [PATH_PAUSED] = "paused", [PATH_PEER_PAUSED] = "peer_paused",
	[PATH_STALLED] = "stalled",   [PATH_FAILED] = "failed",
};

/* Returns the next phase. */
typedef enum path_phase transition_fn(struct path_fsm *fsm, const struct path_event *event);

static bool is_down(const struct path_fsm *fsm)
{
	return fsm->state == PATH_STALLED || fsm->state == PATH_FAILED;
}

static bool should_flow(const struct path_fsm *fsm)
{
	return fsm->policy.warm && !fsm->held;
}

/* Whatever goes wrong with a run that one of its hosts is ending is no fault of the path. */
static bool host_ends_run(const struct path_fsm *fsm, const struct path_event *event)
{
	return fsm->held == REST_PAUSE || event->peer.rest;
}

static void set_state(struct path_fsm *fsm, enum path_state state, uint64_t now)
{
	if (state == fsm->state)
		return;
	fsm->target_bytes = path_fsm_target_bytes(fsm, now);
	fsm->since = now;
	fsm->state = state;
	if (!is_down(fsm))
		fsm->failure = (struct failure){ 0 };
}

/* A path that keeps failing in the same way is logged once. */
static void set_down(struct path_fsm *fsm, enum path_state state, const struct path_event *event)
{
	if (state != fsm->state ||
	    strcmp(event->failure->error.message, fsm->failure.error.message) != 0)
		fsm->actions |= DO_LOG_FAILURE;
	fsm->failure = *event->failure;
	set_state(fsm, state, event->now);
}

/* A failure outlasts a sweep, or a path that is swept often could never be down for long. */
static void set_resting(struct path_fsm *fsm, const struct path_event *event)
{
	enum rest peer = fsm->policy.warm ? event->peer.rest : REST_NONE;

	if (fsm->held == REST_PAUSE)
		set_state(fsm, PATH_PAUSED, event->now);
	else if (peer == REST_PAUSE)
		set_state(fsm, PATH_PEER_PAUSED, event->now);
	else if (!is_down(fsm) || (peer == REST_SWEEP && fsm->peer_was_absent))
		set_state(fsm, PATH_RESTING, event->now);
}

static void set_warm(struct path_fsm *fsm, uint64_t now)
{
	if (is_down(fsm))
		fsm->actions |= DO_LOG_RECOVERY;
	else if (fsm->state == PATH_STARTING)
		fsm->actions |= DO_LOG_WARM;
	fsm->give_up = fsm->peer_left = 0;
	set_state(fsm, PATH_WARM, now);
	if (now - fsm->since > BACK_OFF_RESET)
		fsm->back_off = 0;
}

static uint64_t next_back_off(struct path_fsm *fsm, const struct path_event *event)
{
	/* Asking for a peer that is absent costs next to nothing: no worker is started. */
	uint64_t longest = event->peer.absent ? 2 * PEER_POLL : LONGEST_BACK_OFF;

	fsm->back_off = clamp_u64(2 * fsm->back_off, FIRST_BACK_OFF, longest);
	return fsm->back_off;
}

static enum path_phase next_run_at(struct path_fsm *fsm, uint64_t time)
{
	fsm->deadline = time;
	return should_flow(fsm) ? PHASE_BACK_OFF : PHASE_IDLE;
}

/* A stalled reliable transport would only hold up the drain, and has no loss to account for. */
static enum path_phase end_run(struct path_fsm *fsm)
{
	fsm->actions |= fsm->give_up && fsm->policy.reliable ? DO_ABORT : DO_FINISH;
	return PHASE_ENDING;
}

/* Until traffic is seen to flow, ticks come sooner. */
static enum path_phase continue_run(struct path_fsm *fsm, const struct path_event *event)
{
	uint64_t age = event->now - fsm->began;
	bool early = fsm->state != PATH_WARM && age < PATH_TICK;

	if (!should_flow(fsm) || host_ends_run(fsm, event) ||
	    (fsm->give_up && event->now >= fsm->give_up))
		return end_run(fsm);
	fsm->deadline = event->now + (early ? MAX(age, FIRST_TICK) : PATH_TICK);
	return PHASE_RUNNING;
}

static enum path_phase begin_run(struct path_fsm *fsm, const struct path_event *event)
{
	fsm->restarts += is_down(fsm) && !host_ends_run(fsm, event);
	fsm->give_up = 0;
	fsm->actions |= DO_CONNECT;
	return PHASE_CONNECTING;
}

static enum path_phase started(struct path_fsm *fsm, const struct path_event *event)
{
	fsm->peer_was_absent = false;
	fsm->began = event->now;
	return continue_run(fsm, event);
}

static enum path_phase tick(struct path_fsm *fsm, const struct path_event *event)
{
	fsm->actions |= DO_TICK;
	return PHASE_POLLING;
}

static enum path_phase ticked(struct path_fsm *fsm, const struct path_event *event)
{
	if (host_ends_run(fsm, event))
		set_resting(fsm, event);
	else if (event->flow == FLOW_MOVING && should_flow(fsm))
		set_warm(fsm, event->now);
	if (event->flow != FLOW_STALLED || fsm->give_up)
		return continue_run(fsm, event);
	fsm->actions |= DO_DIAGNOSE;
	return PHASE_POLLING;
}

static enum path_phase diagnosed(struct path_fsm *fsm, const struct path_event *event)
{
	if (!host_ends_run(fsm, event))
		set_down(fsm, PATH_STALLED, event);
	fsm->give_up = event->now + STALL_GRACE + next_back_off(fsm, event);
	return continue_run(fsm, event);
}

static enum path_phase ended(struct path_fsm *fsm, const struct path_event *event)
{
	if (!host_ends_run(fsm, event))
		return next_run_at(fsm, event->now);
	set_resting(fsm, event);
	fsm->actions |= DO_CLOSE;
	return next_run_at(fsm, event->now + PEER_POLL);
}

/* Also of a worker that is idle. The runner ends the workers by itself. */
static enum path_phase failed(struct path_fsm *fsm, const struct path_event *event)
{
	bool expected = host_ends_run(fsm, event);

	if (!fsm->policy.warm)
		return PHASE_IDLE;
	if (expected)
		set_resting(fsm, event);
	else
		set_down(fsm, PATH_FAILED, event);
	fsm->peer_was_absent = event->peer.absent;
	return next_run_at(fsm, event->now + (expected ? PEER_POLL : next_back_off(fsm, event)));
}

/* While the ends are busy, the hold takes effect when they answer. */
static enum path_phase note_hold(struct path_fsm *fsm, const struct path_event *event)
{
	fsm->held = event->held;
	if (fsm->held || fsm->state == PATH_SWEEPING || fsm->state == PATH_PAUSED)
		set_resting(fsm, event);
	return fsm->phase;
}

static enum path_phase hold_run(struct path_fsm *fsm, const struct path_event *event)
{
	note_hold(fsm, event);
	return fsm->held ? end_run(fsm) : PHASE_RUNNING;
}

/* Idle workers are kept for a sweep, and for the warm run after it. */
static enum path_phase hold_idle(struct path_fsm *fsm, const struct path_event *event)
{
	note_hold(fsm, event);
	if (fsm->held == REST_PAUSE || (!fsm->held && !fsm->policy.warm))
		fsm->actions |= DO_CLOSE;
	return next_run_at(fsm, fsm->phase == PHASE_BACK_OFF ? fsm->deadline : event->now);
}

static enum path_phase cut_off(struct path_fsm *fsm, const struct path_event *event)
{
	fsm->actions |= DO_CLOSE;
	return PHASE_IDLE;
}

static enum path_phase reload(struct path_fsm *fsm, const struct path_event *event)
{
	set_state(fsm, event->policy.warm && !fsm->held ? PATH_STARTING : PATH_RESTING, event->now);
	fsm->policy = event->policy;
	fsm->back_off = 0;
	if (fsm->held)
		set_resting(fsm, event);
	return fsm->phase == PHASE_TRIAL ? PHASE_TRIAL : next_run_at(fsm, event->now);
}

static enum path_phase begin_trial(struct path_fsm *fsm, const struct path_event *event)
{
	if (!is_down(fsm))
		set_state(fsm, PATH_SWEEPING, event->now);
	return PHASE_TRIAL;
}

static enum path_phase end_trial(struct path_fsm *fsm, const struct path_event *event)
{
	return PHASE_IDLE;
}

/* An event that has no entry changes nothing. */
/* clang-format off */
static transition_fn *const transitions[PHASE_COUNT][EV_COUNT] = {
	[PHASE_IDLE] = {
		[EV_HOLD] = hold_idle, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_RELOAD] = reload, [EV_TRIAL_BEGIN] = begin_trial },
	[PHASE_BACK_OFF] = {
		[EV_HOLD] = hold_idle, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_DEADLINE] = begin_run },
	[PHASE_CONNECTING] = {
		[EV_HOLD] = note_hold, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_STARTED] = started },
	[PHASE_RUNNING] = {
		[EV_HOLD] = hold_run, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_DEADLINE] = tick },
	[PHASE_POLLING] = {
		[EV_HOLD] = note_hold, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_TICKED] = ticked, [EV_DIAGNOSED] = diagnosed },
	[PHASE_ENDING] = {
		[EV_HOLD] = note_hold, [EV_FAILED] = failed, [EV_CUT_OFF] = cut_off,
		[EV_ENDED] = ended },
	[PHASE_TRIAL] = {
		[EV_RELOAD] = reload, [EV_TRIAL_END] = end_trial },
};
/* clang-format on */

void path_fsm_init(struct path_fsm *fsm, struct path_policy policy, uint64_t now)
{
	*fsm = (struct path_fsm){ .policy = policy,
				  .deadline = NEVER,
				  .held = REST_SWEEP,
				  .state = policy.warm ? PATH_STARTING : PATH_RESTING,
				  .since = now };
}

void peer_status_update(struct peer_status *peer, enum rest rest, bool absent, uint64_t now)
{
	peer->absent = absent;
	peer->rest = absent && rest != REST_STOP ? REST_NONE : rest;
	if (rest_is_leaving(peer->rest)) {
		peer->left = peer->left_for == rest ? peer->left : now;
		peer->left_for = rest;
	} else if (!absent) {
		peer->left = 0;
		peer->left_for = REST_NONE;
	}
}

/* A restart does not excuse a path that was down before it. */
static void note_leaving(struct path_fsm *fsm, const struct peer_status *peer)
{
	if (!peer->left && peer->rest)
		fsm->peer_left = 0;
	if (!peer->left || !fsm->policy.warm || is_down(fsm) ||
	    (fsm->peer_left && fsm->peer_left_for >= peer->left_for))
		return;
	fsm->peer_left = peer->left;
	fsm->peer_left_for = peer->left_for;
	fsm->actions |= DO_LOG_PEER_LEFT;
}

unsigned int path_fsm_handle(struct path_fsm *fsm, const struct path_event *event)
{
	transition_fn *transition = transitions[fsm->phase][event->type];
	bool had_run = path_fsm_has_run(fsm);

	if (!transition)
		return 0;
	fsm->actions = 0;
	note_leaving(fsm, &event->peer);
	fsm->phase = transition(fsm, event);
	if (fsm->phase != PHASE_BACK_OFF && fsm->phase != PHASE_RUNNING)
		fsm->deadline = NEVER;
	return fsm->actions | (had_run && !path_fsm_has_run(fsm) ? DO_COUNT_RUN : 0);
}

double path_fsm_target_bytes(const struct path_fsm *fsm, uint64_t now)
{
	double warm = fsm->state == PATH_WARM ? clock_seconds(now - fsm->since) : 0;

	return fsm->target_bytes + warm * (double)fsm->policy.rate / 8;
}
