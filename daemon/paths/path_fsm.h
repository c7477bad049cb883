/*
 * The state machine of a path: when to start, watch and end its warm runs, and what state to show.
 * It reads no clock and does no I/O. path.c feeds it events, and carries out what it returns.
 */
#pragma once

#include "common/failure.h"
#include "common/peer_protocol.h"

/* Also the grace period: what had been sent by one tick must have arrived by the next. */
#define PATH_TICK SECOND

/* What users see. */
enum path_state {
	PATH_STARTING,
	PATH_WARM,
	PATH_SWEEPING,
	PATH_RESTING,
	PATH_PAUSED,
	PATH_PEER_PAUSED,
	PATH_STALLED,
	PATH_FAILED,
	PATH_STATE_COUNT
};

extern const char *const path_state_names[PATH_STATE_COUNT];

/* What the path is waiting for. A failed path stays failed through the phases of its next try. */
enum path_phase {
	PHASE_IDLE,       /* no run is wanted */
	PHASE_BACK_OFF,   /* the deadline for the next run */
	PHASE_CONNECTING, /* its ends to start */
	PHASE_RUNNING,    /* the deadline for the next tick */
	PHASE_POLLING,    /* its ends to answer a tick, or to explain a stall */
	PHASE_ENDING,     /* its ends to drain and close */
	PHASE_TRIAL,      /* a trial to hand the runner back */
	PHASE_COUNT
};

enum flow_state {
	FLOW_WAITING, /* some stream has received nothing yet */
	FLOW_MOVING,
	FLOW_STALLED, /* some stream has received nothing for too long */
};

/* What the machine needs of the path's section. */
struct path_policy {
	bool warm, reliable;
	uint64_t rate;
};

/* As last heard. All zero without a peer. */
struct peer_status {
	enum rest rest;
	bool absent;
	/* While its last word is that it reloads or stops: which, and since when. */
	enum rest left_for;
	uint64_t left;
};

/* @rest is the last that the peer gave under the present lease, also if it is @absent now. */
void peer_status_update(struct peer_status *peer, enum rest rest, bool absent, uint64_t now);

enum path_event_type {
	EV_DEADLINE,
	EV_STARTED,
	EV_TICKED,    /* with @flow */
	EV_DIAGNOSED, /* with @failure */
	EV_ENDED,
	EV_FAILED,  /* with @failure */
	EV_HOLD,    /* with @held */
	EV_CUT_OFF, /* the workers must go now */
	EV_RELOAD,  /* with @policy; follows EV_CUT_OFF */
	EV_TRIAL_BEGIN,
	EV_TRIAL_END,
	EV_COUNT
};

struct path_event {
	enum path_event_type type;
	uint64_t now;
	struct peer_status peer;
	enum flow_state flow;
	const struct failure *failure;
	enum rest held;
	struct path_policy policy;
};

/* Bits, to be carried out from the lowest. */
enum path_action {
	DO_COUNT_RUN = 1 << 0, /* add the run's counts to the totals */
	DO_CLOSE = 1 << 1,     /* end the workers */
	DO_CONNECT = 1 << 2,   /* answered by EV_STARTED */
	DO_TICK = 1 << 3,      /* by EV_TICKED */
	DO_DIAGNOSE = 1 << 4,  /* by EV_DIAGNOSED */
	DO_FINISH = 1 << 5,    /* by EV_ENDED, after a drain */
	DO_ABORT = 1 << 6,     /* by EV_ENDED, without one */
	DO_LOG_FAILURE = 1 << 7,
	DO_LOG_WARM = 1 << 8,
	DO_LOG_RECOVERY = 1 << 9,
	DO_LOG_PEER_LEFT = 1 << 10,
};

struct path_fsm {
	struct path_policy policy;
	enum path_phase phase;
	uint64_t deadline; /* for EV_DEADLINE; NEVER in a phase that has none */
	enum rest held;

	enum path_state state;
	uint64_t since;
	struct failure failure; /* while stalled or failed */
	bool peer_was_absent;   /* at the last failure */
	/*
	 * When the peer of a sound path said that it stops or reloads, and which. 0 again once
	 * traffic flows, or the peer is back and has another reason to rest.
	 */
	uint64_t peer_left;
	enum rest peer_left_for;

	uint64_t back_off;
	uint64_t began;   /* the present run */
	uint64_t give_up; /* when to end a stalled run; 0 if it is not stalled */

	uint64_t restarts;
	double target_bytes;  /* up to @since */
	unsigned int actions; /* of the event in progress */
};

/* It starts held, as for a sweep. */
void path_fsm_init(struct path_fsm *fsm, struct path_policy policy, uint64_t now);

/* Returns bits of enum path_action. */
unsigned int path_fsm_handle(struct path_fsm *fsm, const struct path_event *event);

/* Whether there is a warm run, whose counts are not in the totals yet. */
static inline bool path_fsm_has_run(const struct path_fsm *fsm)
{
	return fsm->phase >= PHASE_CONNECTING && fsm->phase <= PHASE_ENDING;
}

/* What the path's rate comes to over all the time that it was warm. */
double path_fsm_target_bytes(const struct path_fsm *fsm, uint64_t now);
