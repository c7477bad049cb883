/*
 * Takes the two ends of a path through the protocol. Runs are the only way that traffic flows, and
 * this is the only thing that makes them, for warm traffic and trials alike.
 *
 * Each action continues in @then, never from within the call. If anything fails, during an action
 * or between two, the owner's failure function is called instead, and both workers are ended.
 *
 * With a peer there are two runners. The sender's leads, and the peer's has the receiving end alone
 * and is told each step.
 */
#pragma once

#include "daemon/monitor/cores.h"
#include "daemon/paths/end.h"
#include "daemon/paths/path_fsm.h"
#include "daemon/peer_client/messages.h"

typedef void runner_fn(void *owner);
typedef void runner_failure_fn(void *owner, const struct failure *failure);

struct runner {
	const struct path_config *config;
	struct cores *cores;
	bool serves_peer;   /* the sender is at a peer, which leads */
	const char *sender; /* and has this name */
	bool (*claim_port)(
		struct runner *runner); /* optional: a new worker waits until it is true */

	void *owner;
	runner_failure_fn *failed;

	struct side {
		struct runner *runner;
		struct child_listener listener;
		struct end end;
		struct step_reply *reply[OP_COUNT]; /* the latest to each step of this run */
		unsigned int awaited;
		json_object *introduction; /* from the other end, until it is passed on */
		/* Where it was last located. These outlast a failure. */
		char device[NAME_SIZE];
		bool local, in_kernel;
		/* The latest reading of a port that only the worker can see, or NULL. */
		struct port *port;
		bool holds_gpu;
		uint64_t gpu;
		uint64_t charged[MAX_STREAMS]; /* CPU time that the cores have been told of */
	} side[ROLE_COUNT];

	struct settings settings;
	bool trial;
	bool eager;        /* set by a trial whose threads are to be placed as for full rate */
	const char *party; /* set by a trial: under which name its hosts are locked */
	uint64_t token;
	struct placement warm_placement; /* kept from run to run, so that a path does not wander */
	struct placement trial_placement;
	struct end_orders orders;  /* what the receiver is to know for the next step */
	struct trace_orders trace; /* set by a path, for the sender's next tick */
	uint64_t silence;          /* what the sender is to explain */

	/* Of a peer, as last heard. These outlast a failure. */
	struct {
		char lease[24];
		unsigned int revision; /* of the transport */
		struct peer_status status;
	} peer;

	const struct step *step; /* in progress, or NULL */
	runner_fn *then;
	uint64_t prepared;
	struct timer pause; /* while new workers must wait */
	struct timer failure_timer;
	struct failure failure;
};

void runner_init(struct runner *runner, const struct path_config *config, struct cores *cores);

/*
 * Whoever owns the runner hears of its failures. The counts are still there during that call, which
 * must neither free the runner nor begin a run.
 */
void runner_own(struct runner *runner, void *owner, runner_failure_fn *failed);

/* Starts workers if there are none, and readies a run. No message flows before runner_start(). */
void runner_connect(struct runner *runner, const struct settings *settings, bool trial,
		    runner_fn *then);
void runner_start(struct runner *runner, runner_fn *then);

/* @sent has each stream's count of messages that should have arrived by now, or is empty. */
void runner_tick(struct runner *runner, const struct per_stream *sent, runner_fn *then);

/* From this mark to the next the receiver times windows of that length, unless it is 0. */
void runner_mark(struct runner *runner, uint64_t window, runner_fn *then);

/* Asks the sender why nothing has arrived for as long as @silence. */
void runner_diagnose(struct runner *runner, uint64_t silence, runner_fn *then);

/* Has the peer read its port and, if asked, list the tasks on its CPUs. */
void runner_sample(struct runner *runner, bool census, bool settings, runner_fn *then);

/* Stops the sender, waits for what is in flight, and closes. The workers stay. */
void runner_finish(struct runner *runner, runner_fn *then);

/* Closes at once, even in the midst of another action. The workers stay. */
void runner_abort(struct runner *runner, runner_fn *then);

/* Ends the workers and forgets the run, without a word to the owner. */
void runner_close(struct runner *runner);

/* For one that serves a peer: forgets the last run, and then takes each step of the next as it is
 * told. */
void runner_prepare(struct runner *runner, const struct settings *settings, bool trial);
void runner_follow(struct runner *runner, enum op op, const struct end_orders *orders,
		   runner_fn *then);

/* Keeps what the other end has to tell @role, if anything, for the next connect or tick. */
void runner_introduce(struct runner *runner, enum role role, json_object *introduction);

/* The latest revision of the transport that both ends know. */
unsigned int runner_revision(const struct runner *runner);

/* Whether the end is on another host. */
static inline bool runner_is_far(const struct runner *runner, enum role role)
{
	return runner->serves_peer ? role == ROLE_TX : role == ROLE_RX && *runner->config->peer;
}

/* The latest to that step in this run. It is all empty if there has been none. */
const struct step_reply *runner_reply(const struct runner *runner, enum role role, enum op op);

static inline const struct end *runner_end(const struct runner *runner, enum role role)
{
	return &runner->side[role].end;
}

/* Of both ends, each on its own host. */
struct placement runner_placement(const struct runner *runner);

/* What the sender has counted by now, stream by stream, in the form that runner_tick() takes. */
struct per_stream runner_sent(const struct runner *runner);

/* What the end last said of its GPU in this run; NULL if it has none. */
const struct gpu_report *runner_gpu(const struct runner *runner, enum role role);

/* The sender's explanation of a stall, after runner_diagnose(); may be empty. */
const char *runner_finding(const struct runner *runner);
