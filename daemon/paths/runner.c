#include "daemon/paths/runner.h"

#include <string.h>

#include "config/devices.h"
#include "config/dpdk.h"
#include "daemon/paths/requests.h"
#include "host/ports/report.h"

/* When a worker dies the other one complains, often sooner. The death is the better explanation. */
#define WAIT_FOR_BETTER_CAUSE (50 * MILLISECOND)

/* How long new workers wait for killed ones to let go of a port or a device. */
#define EXIT_POLL (10 * MILLISECOND)
#define EXIT_TIMEOUT (5 * SECOND)

#define NO_ORDERS ((struct end_orders){ 0 })

enum { TX = 1 << ROLE_TX, RX = 1 << ROLE_RX };

/* A script is a list of these, up to one with no sides. @prepare may ask to be tried again, or go
 * on with another script. */
struct step {
	enum op op;
	unsigned int sides;
	int (*prepare)(struct runner *runner, struct failure *failure);
};

static void report_failure(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, failure_timer);
	struct failure failure = runner->failure;

	runner->failed(runner->owner, &failure);
	runner_close(runner);
}

static bool is_failing(const struct runner *runner)
{
	return runner->failure_timer.source;
}

static void fail(struct runner *runner, const struct failure *failure)
{
	bool may_be_effect = failure->kind == FAILURE_REPORTED;

	if (is_failing(runner) && may_be_effect)
		return;
	runner->failure = *failure;
	timer_set(&runner->failure_timer, may_be_effect ? WAIT_FOR_BETTER_CAUSE : 0,
		  report_failure);
}

static void note_peer_state(const struct side *side, bool absent)
{
	if (!side->end.remote)
		return;
	peer_status_update(&side->runner->peer.status, remote_rest(side->end.remote), absent,
			   clock_now());
	side->runner->peer.revision = remote_revision(side->end.remote);
}

/* Such a peer takes the name for a netdev's, and would have us believe that it lacks the device. */
static bool peer_is_too_old_for_device(const struct runner *runner)
{
	const char *device = runner->config->end[ROLE_TX].device;

	return runner_revision(runner) < RDMA_REVISION_1 && *device &&
	       transports[runner->config->transport].uses_rdma &&
	       !runner->side[ROLE_RX].reply[OP_LOCATE] &&
	       file_exists("%s/class/infiniband/%.*s", runner->cores->config->sysfs_root,
			   (int)strcspn(device, ":"), device);
}

static void side_failed(struct child_listener *listener, enum failure_kind kind, const char *cause)
{
	struct side *side = container_of(listener, struct side, listener);
	struct failure failure = { .kind = kind, .end = side - side->runner->side };

	note_peer_state(side, kind == FAILURE_ABSENT);
	error_format(&failure.error, "%s", cause);
	if (side->end.remote) {
		if (kind == FAILURE_REPORTED && peer_is_too_old_for_device(side->runner))
			error_prefix(&failure.error,
				     "its Warmwire is too old for RDMA devices by name: ");
		failure.unreachable =
			kind == FAILURE_ABSENT && remote_is_unreachable(side->end.remote);
		text_copy(failure.host, sizeof(failure.host), side->runner->config->peer);
		error_prefix(&failure.error, "rx at %s: ", failure.host);
	} else if (!side->runner->serves_peer) {
		error_prefix(&failure.error, "%s: ", role_name(failure.end));
	}
	fail(side->runner, &failure);
}

static void ask(struct runner *runner, enum role role, enum op op)
{
	runner->side[role].awaited++;
	end_ask(&runner->side[role].end, op, request_for_end(runner, role, op));
	if (op_introduces(op))
		json_unref(&runner->side[role].introduction);
}

static void take_step(struct runner *runner, const struct step *step);

static void retry_step(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, pause);

	take_step(runner, runner->step);
}

static void take_step(struct runner *runner, const struct step *step)
{
	struct failure failure = { .kind = FAILURE_SETUP, .end = ROLE_COUNT };
	int rc;

	runner->step = step;
	if (is_failing(runner))
		return;
	rc = step->prepare ? step->prepare(runner, &failure) : 0;
	if (rc == -EAGAIN)
		timer_set(&runner->pause, EXIT_POLL, retry_step);
	else if (rc < 0)
		fail(runner, &failure);
	if (rc < 0)
		return;
	for_each_role(role)
		if (runner->step->sides & 1U << role && end_is_open(runner_end(runner, role)))
			ask(runner, role, runner->step->op);
}

static void charge_cores(struct runner *runner, enum role role)
{
	struct side *side = &runner->side[role];

	for (unsigned int i = 0; i < runner->warm_placement.threads[role] && !runner->trial; i++) {
		uint64_t used = end_count(&side->end, i, COUNT_CPU_NS);

		cores_charge(runner->cores, runner->warm_placement.thread[role][i].cpu,
			     used - side->charged[i]);
		side->charged[i] = used;
	}
}

static void drop_reply(struct side *side, enum op op)
{
	if (side->reply[op])
		step_reply_free(side->reply[op]);
	free(side->reply[op]);
	side->reply[op] = NULL;
}

static const struct end_reply *keep_reply(struct side *side, enum op op, json_object *message)
{
	struct step_reply *reply = must_calloc(1, sizeof(*reply));

	from_json(step_reply, message, reply);
	drop_reply(side, op);
	side->reply[op] = reply;
	charge_cores(side->runner, side - side->runner->side);
	note_peer_state(side, false);
	runner_introduce(side->runner, role_opposite(side - side->runner->side),
			 reply->worker.introduction);
	if (*reply->worker.device) {
		text_copy(side->device, sizeof(side->device), reply->worker.device);
		side->local = reply->worker.local;
		side->in_kernel = !reply->worker.bypass;
	}
	if (reply->worker.port && !side->end.remote) {
		side->port = must_resize(side->port, 1, sizeof(*side->port));
		port_from_report(side->port, reply->worker.port, clock_now());
	}
	return &reply->worker;
}

static void end_script(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, pause);

	runner->step = NULL;
	runner->then(runner->owner);
}

static void side_replied(struct child_listener *listener, enum op op, json_object *message)
{
	struct side *side = container_of(listener, struct side, listener);
	struct runner *runner = side->runner;
	const struct end_reply *reply;

	/* An abort has overtaken the step that this answers. */
	if (--side->awaited)
		return;
	reply = keep_reply(side, op, message);
	if (reply->error)
		side_failed(listener, FAILURE_REPORTED, reply->error);
	/* A peer repeats a step by itself. */
	if (reply->again && !side->end.remote && !is_failing(runner))
		ask(runner, side - runner->side, op);
	if (is_failing(runner) || runner->side[ROLE_TX].awaited || runner->side[ROLE_RX].awaited)
		return;
	if (runner->step[1].sides)
		take_step(runner, runner->step + 1);
	else
		end_script(&runner->pause);
}

static void run_script(struct runner *runner, const struct step *script, struct end_orders orders,
		       runner_fn *then)
{
	runner->orders = orders;
	runner->then = then;
	take_step(runner, script);
}

static bool must_wait_for_exits(struct runner *runner)
{
	if (runner->claim_port && !runner->claim_port(runner))
		return true;
	return children_one_dying() && clock_now() < runner->prepared + EXIT_TIMEOUT;
}

static bool should_share(const struct runner *runner, const struct settings *settings, bool trial,
			 enum role role)
{
	const struct path_config *config = runner->config;

	return !trial && !runner_is_far(runner, role) &&
	       transports[config->transport].shares_workers &&
	       may_share_thread(settings, &config->end[role].cpus, &runner->cores->warm) &&
	       end_should_share(runner_end(runner, role));
}

static int open_side(struct runner *runner, enum role role, struct error *error)
{
	const struct path_config *config = runner->config;
	struct side *side = &runner->side[role];

	if (runner_is_far(runner, role))
		return end_open_remote(&side->end, config->peer, &side->listener, error);
	return end_open(&side->end, config->transport, config->end[role].netns,
			should_share(runner, &runner->settings, runner->trial, role),
			&side->listener, error);
}

static int start_end(struct runner *runner, enum role role, struct failure *failure)
{
	struct side *side = &runner->side[role];

	if (!end_is_open(&side->end) && open_side(runner, role, &failure->error) < 0) {
		if (!runner_is_far(runner, role))
			failure->end = role;
		return -ECHILD;
	}
	side->end.was_warm |= !runner->trial;
	memset(side->charged, 0, sizeof(side->charged));
	end_reset(&side->end, settings_threads(&runner->settings, role),
		  settings_flows(&runner->settings));
	if (settings_need_gpu(&runner->settings, role)) {
		side->holds_gpu = true;
		side->gpu = settings_gpu(&runner->settings, role);
	}
	return 0;
}

static int start_sender(struct runner *runner, struct failure *failure)
{
	return start_end(runner, ROLE_TX, failure);
}

/* A sender that is new waits until the peer accepts: a paused peer is asked again every second. */
static int start_workers(struct runner *runner, struct failure *failure)
{
	bool with_sender = end_is_open(runner_end(runner, ROLE_TX)) ||
			   !(runner_is_far(runner, ROLE_TX) || runner_is_far(runner, ROLE_RX));

	if (devices_check_path(runner->config, &failure->error) < 0)
		return -ENODEV;
	if (!end_is_open(runner_end(runner, ROLE_RX)) && must_wait_for_exits(runner))
		return -EAGAIN;
	if (with_sender && start_sender(runner, failure) < 0)
		return -ECHILD;
	return start_end(runner, ROLE_RX, failure);
}

static bool is_stranded(const struct end *end)
{
	return end->worker && child_is_stranded(end->worker);
}

/*
 * DPDK starts once in a process, and several of its drivers cannot set a port up twice. A GPU is
 * given back whole only by ending the process, which can wait until the sweep is over.
 */
static bool can_reuse_workers(const struct runner *runner, const struct settings *settings,
			      bool trial)
{
	for (enum role role = runner->serves_peer ? ROLE_RX : ROLE_TX; role < ROLE_COUNT; role++) {
		const struct side *side = &runner->side[role];
		bool wants = settings_need_gpu(settings, role);

		if (!end_is_open(&side->end) || is_stranded(&side->end) ||
		    side->end.shared != should_share(runner, settings, trial, role) ||
		    (side->holds_gpu &&
		     (wants ? side->gpu != settings_gpu(settings, role) : !trial)))
			return false;
	}
	return !transports[runner->config->transport].uses_eal ||
	       dpdk_same_port(runner->config, &runner->settings, settings);
}

static void end_workers(struct runner *runner)
{
	const struct remote *remote = runner_end(runner, ROLE_RX)->remote;

	if (remote)
		text_copy(runner->peer.lease, sizeof(runner->peer.lease), remote_lease(remote));
	for_each_role(role) {
		end_close(&runner->side[role].end);
		free(runner->side[role].port);
		runner->side[role].port = NULL;
		runner->side[role].holds_gpu = false;
		runner->side[role].awaited = 0;
	}
}

static int check_namespaces(struct runner *runner, struct failure *failure)
{
	for_each_role(role) {
		if (!is_stranded(runner_end(runner, role)))
			continue;
		failure->end = role;
		return error_set(&failure->error, ESTALE,
				 "%s: network namespace %s was deleted or replaced",
				 role_name(role), runner->config->end[role].netns);
	}
	return 0;
}

static int place_threads(struct runner *runner, struct failure *failure)
{
	struct placement *placement =
		runner->trial ? &runner->trial_placement : &runner->warm_placement;
	struct placement_request request = { .path = runner->config,
					     .settings = &runner->settings,
					     .trial = runner->trial,
					     .eager = runner->trial && runner->eager };

	if (placement_total(placement))
		return 0;
	for_each_role(role) {
		request.elsewhere[role] = runner_is_far(runner, role);
		request.shares[role] = runner_end(runner, role)->shared;
		request.bus[role] = request.elsewhere[role]
					    ? ""
					    : runner_reply(runner, role, OP_LOCATE)->worker.bus;
	}
	return cores_allocate(runner->cores, &request, placement, &failure->error);
}

static void forget_run(struct runner *runner)
{
	for_each_role(role) {
		for (enum op op = 0; op < OP_COUNT; op++)
			drop_reply(&runner->side[role], op);
		json_unref(&runner->side[role].introduction);
	}
	runner->orders = NO_ORDERS;
	runner->trace = (struct trace_orders){ 0 };
	cores_release(runner->cores, &runner->trial_placement);
}

void runner_init(struct runner *runner, const struct path_config *config, struct cores *cores)
{
	*runner = (struct runner){ .config = config, .cores = cores };
	for_each_role(role) {
		runner->side[role].runner = runner;
		runner->side[role].in_kernel = !transports[config->transport].owns_device;
		runner->side[role].listener = (struct child_listener){ side_replied, side_failed };
	}
}

void runner_own(struct runner *runner, void *owner, runner_failure_fn *failed)
{
	runner->owner = owner;
	runner->failed = failed;
	cores_release(runner->cores, &runner->trial_placement);
}

void runner_prepare(struct runner *runner, const struct settings *settings, bool trial)
{
	/* An idle worker that has only just died is no failure of the run to come. */
	if (is_failing(runner))
		runner_close(runner);
	if (!can_reuse_workers(runner, settings, trial))
		end_workers(runner);
	forget_run(runner);
	runner->prepared = clock_now();
	runner->settings = *settings;
	runner->trial = trial;
	runner->peer.status.rest = REST_NONE;
}

/* Ends that meet on the wire connect at once. A sender by name needs the receiver's answer. */
static int choose_order(struct runner *runner, struct failure *failure)
{
	static const struct step in_turn[] = { { OP_CONNECT, RX, NULL },
					       { OP_CONNECT, TX, NULL },
					       { 0 } };

	if (runner_reply(runner, ROLE_TX, OP_LOCATE)->worker.by_name)
		runner->step = in_turn;
	return 0;
}

void runner_connect(struct runner *runner, const struct settings *settings, bool trial,
		    runner_fn *then)
{
	static const struct step script[] = {
		{ OP_LOCATE, RX, start_workers },
		{ OP_LOCATE, TX, start_sender },
		{ OP_OPEN, TX | RX, place_threads },
		{ OP_CONNECT, TX | RX, choose_order },
		{ 0 },
	};

	runner_prepare(runner, settings, trial);
	/* Never 0, which a datagram of zeroes would match. */
	runner->token = random_u64() >> (64 - TOKEN_BITS) | 1;
	run_script(runner, script, NO_ORDERS, then);
}

static int make_room(struct runner *runner, struct failure *failure)
{
	if (runner->trial && runner->settings.poll == POLL_AUTO)
		cores_make_room(runner->cores, &runner->trial_placement);
	return 0;
}

void runner_start(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = { { OP_START, RX, make_room },
					      { OP_START, TX, NULL },
					      { 0 } };

	run_script(runner, script, NO_ORDERS, then);
}

void runner_follow(struct runner *runner, enum op op, const struct end_orders *orders,
		   runner_fn *then)
{
	static const struct step scripts[OP_SAMPLE][2] = {
		[OP_LOCATE] = { { OP_LOCATE, RX, start_workers } },
		[OP_OPEN] = { { OP_OPEN, RX, place_threads } },
		[OP_CONNECT] = { { OP_CONNECT, RX, NULL } },
		[OP_START] = { { OP_START, RX, make_room } },
		[OP_TICK] = { { OP_TICK, RX, check_namespaces } },
		[OP_MARK] = { { OP_MARK, RX, check_namespaces } },
		[OP_STOP] = { { OP_STOP, RX, NULL } },
		[OP_DRAIN] = { { OP_DRAIN, RX, NULL } },
		[OP_CLOSE] = { { OP_CLOSE, RX, NULL } },
	};

	run_script(runner, scripts[op], *orders, then);
}

void runner_tick(struct runner *runner, const struct per_stream *sent, runner_fn *then)
{
	static const struct step script[] = { { OP_TICK, TX | RX, check_namespaces }, { 0 } };

	run_script(runner, script, (struct end_orders){ .sent = *sent }, then);
}

void runner_mark(struct runner *runner, uint64_t window, runner_fn *then)
{
	static const struct step script[] = { { OP_MARK, TX | RX, check_namespaces }, { 0 } };

	run_script(runner, script, (struct end_orders){ .window_ns = window }, then);
}

void runner_sample(struct runner *runner, bool census, bool settings, runner_fn *then)
{
	static const struct step script[] = { { OP_SAMPLE, RX, NULL }, { 0 } };

	run_script(runner, script, (struct end_orders){ .census = census, .settings = settings },
		   then);
}

void runner_diagnose(struct runner *runner, uint64_t silence, runner_fn *then)
{
	static const struct step script[] = { { OP_DIAGNOSE, TX, NULL }, { 0 } };

	runner->silence = silence;
	run_script(runner, script, NO_ORDERS, then);
}

void runner_finish(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = {
		{ OP_STOP, TX, NULL },
		{ OP_DRAIN, RX, NULL },
		{ OP_CLOSE, TX | RX, NULL },
		{ 0 },
	};

	run_script(runner, script, NO_ORDERS, then);
}

/* All threads stop before any socket closes, or they would take the reset for a fault. */
void runner_abort(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = {
		{ OP_STOP, TX | RX, NULL },
		{ OP_CLOSE, TX | RX, NULL },
		{ 0 },
	};

	runner->then = then;
	if (runner->pause.source)
		timer_set(&runner->pause, 0, end_script);
	else
		take_step(runner, script);
}

void runner_close(struct runner *runner)
{
	timer_cancel(&runner->failure_timer);
	forget_run(runner);
	cores_release(runner->cores, &runner->warm_placement);
	end_workers(runner);
	timer_cancel(&runner->pause);
	runner->step = NULL;
}

void runner_introduce(struct runner *runner, enum role role, json_object *introduction)
{
	if (!introduction)
		return;
	json_unref(&runner->side[role].introduction);
	runner->side[role].introduction = json_object_get(introduction);
}

unsigned int runner_revision(const struct runner *runner)
{
	unsigned int own = transports[runner->config->transport].revision;

	return runner->serves_peer || *runner->config->peer ? MIN(own, runner->peer.revision) : own;
}

const struct step_reply *runner_reply(const struct runner *runner, enum role role, enum op op)
{
	static const struct step_reply none;

	return runner->side[role].reply[op] ? runner->side[role].reply[op] : &none;
}

struct placement runner_placement(const struct runner *runner)
{
	struct placement placement =
		runner->trial ? runner->trial_placement : runner->warm_placement;
	const struct step_reply *peer = runner_reply(runner, ROLE_RX, OP_START);

	if (!runner_is_far(runner, ROLE_RX))
		return placement;
	peer = peer->placement.count ? peer : runner_reply(runner, ROLE_RX, OP_OPEN);
	placement.threads[ROLE_RX] = MIN(peer->placement.count, MAX_STREAMS);
	for (unsigned int i = 0; i < placement.threads[ROLE_RX]; i++)
		placement.thread[ROLE_RX][i] = peer->placement.item[i];
	return placement;
}

struct per_stream runner_sent(const struct runner *runner)
{
	const struct end *sender = runner_end(runner, ROLE_TX);
	struct per_stream sent = { .count = sender->streams };

	for (unsigned int i = 0; i < sent.count; i++)
		sent.value[i] = end_count(sender, i, COUNT_MESSAGES);
	return sent;
}

const char *runner_finding(const struct runner *runner)
{
	return or_empty(runner_reply(runner, ROLE_TX, OP_DIAGNOSE)->worker.finding);
}

const struct gpu_report *runner_gpu(const struct runner *runner, enum role role)
{
	const struct step_reply *latest =
		runner->side[role].reply[runner->trial ? OP_MARK : OP_TICK];

	return (latest ? latest : runner_reply(runner, role, OP_START))->worker.gpu;
}
