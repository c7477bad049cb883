#include "daemon/sweeps/executor_fsm.h"

#include "common/util.h"

#define ANY_RUNNING EXECUTOR_STATE_COUNT

static bool peer_may_return(const struct executor_fsm *fsm, uint64_t now)
{
	return now < fsm->grace_ends;
}

static bool store_is_lost(const struct executor_fsm *fsm, uint64_t now)
{
	return fsm->store_blocked_since && now - fsm->store_blocked_since >= BASELINE_PATIENCE;
}

/* The first row that matches is taken. */
/* clang-format off */
static const struct transition {
	enum executor_state from;
	enum executor_event event;
	enum executor_state to;
	bool (*only_if)(const struct executor_fsm *fsm, uint64_t now);
} transitions[] = {
	{ EXECUTOR_IDLE,               ON_START,            EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_YIELDING,           ON_TIMEOUT,          EXECUTOR_PLANNING, NULL },
	{ EXECUTOR_PLANNING,           ON_NEED_HOSTS,       EXECUTOR_LOCKING, NULL },
	{ EXECUTOR_PLANNING,           ON_PEER_LOST,        EXECUTOR_LOCKING, NULL },
	{ EXECUTOR_PLANNING,           ON_HOST_UNAVAILABLE, EXECUTOR_AWAITING_PEER, peer_may_return },
	{ EXECUTOR_PLANNING,           ON_HOST_UNAVAILABLE, EXECUTOR_FAILING_TRIAL, NULL },
	{ EXECUTOR_PLANNING,           ON_HOSTS_READY,      EXECUTOR_IN_TRIAL, NULL },
	{ EXECUTOR_PLANNING,           ON_NEED_BASELINES,   EXECUTOR_SKIPPING_BASELINES, store_is_lost },
	{ EXECUTOR_PLANNING,           ON_NEED_BASELINES,   EXECUTOR_READING_BASELINES, NULL },
	{ EXECUTOR_PLANNING,           ON_STEP_DONE,        EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_PLANNING,           ON_FINISHED,         EXECUTOR_IDLE, NULL },
	{ EXECUTOR_LOCKING,            ON_HOSTS_LOCKED,     EXECUTOR_QUIESCING, NULL },
	{ EXECUTOR_LOCKING,            ON_HOST_UNAVAILABLE, EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_QUIESCING,          ON_QUIET,            EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_AWAITING_PEER,      ON_TIMEOUT,          EXECUTOR_PLANNING, NULL },
	{ EXECUTOR_FAILING_TRIAL,      ON_STEP_DONE,        EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_IN_TRIAL,           ON_TRIAL_ENDED,      EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_IN_TRIAL,           ON_CANCEL,           EXECUTOR_ABORTING_TRIAL, NULL },
	{ EXECUTOR_ABORTING_TRIAL,     ON_CANCEL,           EXECUTOR_ABORTING_TRIAL, NULL },
	{ EXECUTOR_ABORTING_TRIAL,     ON_TRIAL_ENDED,      EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_READING_BASELINES,  ON_BASELINES_READ,   EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_READING_BASELINES,  ON_TIMEOUT,          EXECUTOR_AWAITING_STORE, NULL },
	{ EXECUTOR_AWAITING_STORE,     ON_BASELINES_READ,   EXECUTOR_YIELDING, NULL },
	{ EXECUTOR_AWAITING_STORE,     ON_TIMEOUT,          EXECUTOR_SKIPPING_BASELINES, store_is_lost },
	{ EXECUTOR_AWAITING_STORE,     ON_TIMEOUT,          EXECUTOR_AWAITING_STORE, NULL },
	{ EXECUTOR_SKIPPING_BASELINES, ON_STEP_DONE,        EXECUTOR_YIELDING, NULL },
	{ ANY_RUNNING,                 ON_CANCEL,           EXECUTOR_YIELDING, NULL },
};
/* clang-format on */

static uint64_t deadline_of(enum executor_state state, uint64_t now)
{
	switch (state) {
	case EXECUTOR_YIELDING:
		return now;
	case EXECUTOR_AWAITING_PEER:
		return now + 250 * MILLISECOND;
	case EXECUTOR_READING_BASELINES:
	case EXECUTOR_AWAITING_STORE:
		return now + SECOND;
	default:
		return NEVER;
	}
}

bool executor_fsm_step(struct executor_fsm *fsm, enum executor_event event, uint64_t now)
{
	for (const struct transition *row = transitions;
	     row < transitions + ARRAY_SIZE(transitions); row++) {
		bool here = row->from == fsm->state ||
			    (row->from == ANY_RUNNING && fsm->state != EXECUTOR_IDLE);

		if (!here || row->event != event || (row->only_if && !row->only_if(fsm, now)))
			continue;
		fsm->state = row->to;
		fsm->deadline = deadline_of(row->to, now);
		if (event == ON_PEER_LOST)
			fsm->grace_ends = now + PEER_GRACE;
		else if (event == ON_HOSTS_READY || event == ON_START)
			fsm->grace_ends = 0;
		return true;
	}
	return false;
}
