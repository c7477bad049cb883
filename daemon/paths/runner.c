#include "daemon/paths/runner.h"

#include <math.h>
#include <string.h>

#include "daemon/config/dpdk.h"

/* When a worker dies the other one complains, often sooner. The death is the better explanation. */
#define WAIT_FOR_BETTER_CAUSE (50 * MILLISECOND)

/* A drain ends early after so long without a byte. TCP may be waiting to retransmit. */
#define QUIET_UNRELIABLE (250 * MILLISECOND)
#define QUIET_RELIABLE (3 * SECOND)
#define SLOWEST_DRAIN UINT64_C(20000000)

/* How long new workers wait for killed ones to let go of a port or a device. */
#define DYING_LOOK (10 * MILLISECOND)
#define DYING_PATIENCE (5 * SECOND)

enum { TX = 1 << ROLE_TX, RX = 1 << ROLE_RX };

/* A script is a list of these, up to one with no sides. @prepare may ask to be tried again. */
struct step {
	enum op op;
	unsigned int sides;
	int (*prepare)(struct runner *runner, struct error *error);
};

static void describe_locate(struct runner *runner, enum role role, json_object *request)
{
	const struct end_config *end = &runner->config->end[role];
	json_object *receiver = runner_reply(runner, ROLE_RX, OP_LOCATE);

	json_put_string(request, "transport", transports[runner->config->transport].name);
	json_put_bool(request, "sends", role == ROLE_TX);
	json_put_string(request, "address", end->address);
	json_put_string(request, "device", end->device);
	json_put_string(request, "other",
			role == ROLE_TX ? json_get_string(receiver, "address")
					: runner->config->end[ROLE_TX].address);
}

static uint64_t daemon_nonce(void)
{
	static uint64_t nonce;

	nonce = nonce ? nonce : random_u64();
	return nonce;
}

static void describe_open(struct runner *runner, enum role role, json_object *request)
{
	if (runner->config->transport == TRANSPORT_DPDK)
		json_put(request, "eal",
			 dpdk_eal_arguments(runner->config, role, &runner->settings,
					    daemon_nonce()));
	json_put_bool(request, "trial", runner->trial);
	json_put(request, "settings",
		 settings_to_json(&runner->settings, runner->config->transport));
	json_put_u64(request, "token", runner->token);
	if (role == ROLE_RX)
		json_put_u64(request, "port", runner->config->rx_port);
}

static void describe_connect(struct runner *runner, enum role role, json_object *request)
{
	json_object *opened = runner_reply(runner, role_opposite(role), OP_OPEN);

	json_put(request, "endpoint", json_object_get(json_get(opened, "endpoint")));
}

static void describe_start(struct runner *runner, enum role role, json_object *request)
{
	json_object *threads = json_put(request, "threads", json_new_array());
	const struct seating *seating = runner_seats(runner);

	for (unsigned int i = 0; i < seating->threads[role]; i++) {
		json_object *thread = json_append(threads, json_new_object());
		struct seat seat = seating->seat[role][i];

		if (seat.cpu != CPU_UNPINNED)
			json_put_int(thread, "cpu", seat.cpu);
		json_put_bool(thread, "spin", seat.spin);
	}
}

static void describe_tick(struct runner *runner, enum role role, json_object *request)
{
	if (role == ROLE_RX)
		json_put(request, "sent", json_object_get(runner->settled));
}

static void describe_mark(struct runner *runner, enum role role, json_object *request)
{
	if (role == ROLE_RX)
		json_put_u64(request, "window_ns", runner->window);
}

static uint64_t quiet_time(const struct runner *runner)
{
	struct histogram round_trips = { 0 };
	double longest;

	if (transports[runner->config->transport].reliable)
		return QUIET_RELIABLE + settings_piece_time(&runner->settings,
							    runner->config->transport,
							    SLOWEST_DRAIN);
	end_add_round_trips(runner_end(runner, ROLE_TX), &round_trips);
	longest = histogram_quantile(&round_trips, 1);
	return QUIET_UNRELIABLE + (isnan(longest) ? 0 : (uint64_t)(2 * longest));
}

static void describe_drain(struct runner *runner, enum role role, json_object *request)
{
	struct tally sent = { 0 };

	end_add_tally(runner_end(runner, ROLE_TX), &sent);
	json_put(request, "sent", runner_sent(runner));
	json_put_u64(request, "bytes", sent.count[COUNT_BYTES]);
	json_put_u64(request, "quiet_ns", quiet_time(runner));
}

static void (*const describe[OP_COUNT])(struct runner *, enum role, json_object *) = {
	[OP_LOCATE] = describe_locate, [OP_OPEN] = describe_open, [OP_CONNECT] = describe_connect,
	[OP_START] = describe_start,   [OP_TICK] = describe_tick, [OP_MARK] = describe_mark,
	[OP_DRAIN] = describe_drain,
};

static void report_failure(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, failure_timer);
	struct error failure = runner->failure;

	runner->failed(runner->owner, failure.message);
	runner_dismiss(runner);
}

static bool is_failing(const struct runner *runner)
{
	return runner->failure_timer.source;
}

static void fail(struct runner *runner, const struct error *cause, enum failure kind)
{
	if (is_failing(runner) && kind != FAILURE_SILENT)
		return;
	runner->failure = *cause;
	timer_set(&runner->failure_timer, kind == FAILURE_SILENT ? 0 : WAIT_FOR_BETTER_CAUSE,
		  report_failure);
}

static void side_failed(struct child_listener *listener, enum failure kind, const char *cause)
{
	struct side *side = container_of(listener, struct side, listener);
	struct error error;

	error_format(&error, "%s: %s", role_name(side - side->runner->side), cause);
	fail(side->runner, &error, kind);
}

static void ask(struct runner *runner, enum role role, enum op op)
{
	json_object *request = json_new_object();

	if (describe[op])
		describe[op](runner, role, request);
	json_put_string(request, "housekeeping", text_string(&runner->cores->housekeeping_list));
	runner->side[role].awaited++;
	child_ask(runner->side[role].end.worker, op, request);
}

static void take_step(struct runner *runner, const struct step *step);

static void retry_step(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, pause);

	take_step(runner, runner->step);
}

static void take_step(struct runner *runner, const struct step *step)
{
	struct error error;
	int rc;

	runner->step = step;
	if (is_failing(runner))
		return;
	rc = step->prepare ? step->prepare(runner, &error) : 0;
	if (rc == -EAGAIN)
		timer_set(&runner->pause, DYING_LOOK, retry_step);
	else if (rc < 0)
		fail(runner, &error, FAILURE_SILENT);
	if (rc < 0)
		return;
	for_each_role(role)
		if (step->sides & 1U << role)
			ask(runner, role, step->op);
}

static void charge_cores(struct runner *runner, enum role role)
{
	struct side *side = &runner->side[role];

	for (unsigned int i = 0; i < runner->warm_seats.threads[role] && !runner->trial; i++) {
		uint64_t used = end_count(&side->end, i, COUNT_CPU_NS);

		cores_charge(runner->cores, runner->warm_seats.seat[role][i].cpu,
			     used - side->charged[i]);
		side->charged[i] = used;
	}
}

static void keep_reply(struct side *side, enum op op, json_object *reply)
{
	json_unref(&side->reply[op]);
	side->reply[op] = json_object_get(reply);
	charge_cores(side->runner, side - side->runner->side);
	if (json_get(reply, "device")) {
		text_copy(side->device, sizeof(side->device), json_get_string(reply, "device"));
		side->local = json_get_bool(reply, "local");
		side->in_kernel = !json_get_bool(reply, "bypass");
	}
	if (json_get(reply, "port")) {
		json_unref(&side->port);
		side->port = json_object_get(json_get(reply, "port"));
		side->port_time = clock_now();
	}
}

static void end_script(struct timer *timer)
{
	struct runner *runner = container_of(timer, struct runner, pause);

	runner->step = NULL;
	runner->then(runner->owner);
}

static void side_replied(struct child_listener *listener, enum op op, json_object *reply)
{
	struct side *side = container_of(listener, struct side, listener);
	struct runner *runner = side->runner;

	/* An abort has overtaken the step that this answers. */
	if (--side->awaited)
		return;
	if (json_get(reply, "error"))
		side_failed(listener, FAILURE_REPORTED, json_get_string(reply, "error"));
	keep_reply(side, op, reply);
	if (json_get_bool(reply, "again") && !is_failing(runner))
		ask(runner, side - runner->side, op);
	if (is_failing(runner) || runner->side[ROLE_TX].awaited || runner->side[ROLE_RX].awaited)
		return;
	if (runner->step[1].sides)
		take_step(runner, runner->step + 1);
	else
		end_script(&runner->pause);
}

static void play(struct runner *runner, const struct step *script, runner_fn *then)
{
	runner->then = then;
	take_step(runner, script);
}

static bool must_wait_for_the_dead(const struct runner *runner)
{
	return (runner->config->rx_port || runner->config->transport == TRANSPORT_DPDK) &&
	       children_dying() && clock_now() < runner->summoned + DYING_PATIENCE;
}

static int summon_workers(struct runner *runner, struct error *error)
{
	if (!runner->side[ROLE_RX].end.worker && must_wait_for_the_dead(runner))
		return -EAGAIN;
	for_each_role(role) {
		struct side *side = &runner->side[role];

		memset(side->charged, 0, sizeof(side->charged));
		if (!side->end.worker &&
		    end_open(&side->end, runner->config->transport, runner->config->end[role].netns,
			     &side->listener, error) < 0)
			return -ECHILD;
		end_reset(&side->end, settings_threads(&runner->settings, role));
		if (settings_need_gpu(&runner->settings, role)) {
			side->holds_gpu = true;
			side->gpu = runner->settings.gpu;
		}
	}
	return 0;
}

/*
 * DPDK starts once in a process, and several of its drivers cannot set a port up twice. A GPU is
 * given back whole only by ending the process, which can wait until the sweep is over.
 */
static bool workers_will_do(const struct runner *runner, const struct settings *settings,
			    bool trial)
{
	for_each_role(role) {
		const struct side *side = &runner->side[role];
		bool wants = settings_need_gpu(settings, role);

		if (!side->end.worker || child_is_stranded(side->end.worker) ||
		    (side->holds_gpu && (wants ? side->gpu != settings->gpu : !trial)))
			return false;
	}
	return runner->config->transport != TRANSPORT_DPDK ||
	       dpdk_same_port(runner->config, &runner->settings, settings);
}

static void end_workers(struct runner *runner)
{
	for_each_role(role) {
		end_close(&runner->side[role].end);
		json_unref(&runner->side[role].port);
		runner->side[role].holds_gpu = false;
		runner->side[role].awaited = 0;
	}
}

static int check_namespaces(struct runner *runner, struct error *error)
{
	for_each_role(role)
		if (child_is_stranded(runner->side[role].end.worker))
			return error_set(error, ESTALE,
					 "%s: network namespace %s was deleted or replaced",
					 role_name(role), runner->config->end[role].netns);
	return 0;
}

static int claim_seats(struct runner *runner, struct error *error)
{
	struct seating *seating = runner->trial ? &runner->trial_seats : &runner->warm_seats;
	struct seat_request request = { runner->config,
					&runner->settings,
					{ 0 },
					runner->trial,
					runner->trial && runner->eager };

	if (seating_total(seating))
		return 0;
	for_each_role(role)
		request.bus[role] = json_get_string(runner_reply(runner, role, OP_LOCATE), "bus");
	return cores_claim(runner->cores, &request, seating, error);
}

static void forget_run(struct runner *runner)
{
	for_each_role(role)
		for (enum op op = 0; op < OP_COUNT; op++)
			json_unref(&runner->side[role].reply[op]);
	json_unref(&runner->settled);
	cores_give_back(runner->cores, &runner->trial_seats);
}

void runner_init(struct runner *runner, const struct path_config *config, struct cores *cores)
{
	*runner = (struct runner){ .config = config, .cores = cores };
	for_each_role(role) {
		runner->side[role].runner = runner;
		runner->side[role].in_kernel = config->transport != TRANSPORT_DPDK;
		runner->side[role].listener = (struct child_listener){ side_replied, side_failed };
	}
}

void runner_own(struct runner *runner, void *owner, runner_failure_fn *failed)
{
	runner->owner = owner;
	runner->failed = failed;
	cores_give_back(runner->cores, &runner->trial_seats);
}

void runner_connect(struct runner *runner, const struct settings *settings, bool trial,
		    runner_fn *then)
{
	static const struct step script[] = {
		{ OP_LOCATE, RX, summon_workers },
		{ OP_LOCATE, TX, NULL },
		{ OP_OPEN, TX | RX, claim_seats },
		{ OP_CONNECT, TX | RX, NULL },
		{ 0 },
	};

	/* An idle worker that has only just died is no failure of the run to come. */
	if (is_failing(runner))
		runner_dismiss(runner);
	if (!workers_will_do(runner, settings, trial))
		end_workers(runner);
	forget_run(runner);
	runner->summoned = clock_now();
	runner->settings = *settings;
	runner->trial = trial;
	/* Never 0, which a datagram of zeroes would match. */
	runner->token = random_u64() >> (64 - TOKEN_BITS) | 1;
	play(runner, script, then);
}

void runner_start(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = { { OP_START, RX, NULL },
					      { OP_START, TX, NULL },
					      { 0 } };

	if (runner->trial && runner->settings.poll == POLL_AUTO)
		cores_make_room(runner->cores, &runner->trial_seats);
	play(runner, script, then);
}

void runner_tick(struct runner *runner, json_object *sent, runner_fn *then)
{
	static const struct step script[] = { { OP_TICK, TX | RX, check_namespaces }, { 0 } };

	json_unref(&runner->settled);
	runner->settled = sent;
	play(runner, script, then);
}

void runner_mark(struct runner *runner, uint64_t window, runner_fn *then)
{
	static const struct step script[] = { { OP_MARK, TX | RX, check_namespaces }, { 0 } };

	runner->window = window;
	play(runner, script, then);
}

void runner_diagnose(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = { { OP_DIAGNOSE, TX, NULL }, { 0 } };

	play(runner, script, then);
}

void runner_finish(struct runner *runner, runner_fn *then)
{
	static const struct step script[] = {
		{ OP_STOP, TX, NULL },
		{ OP_DRAIN, RX, NULL },
		{ OP_CLOSE, TX | RX, NULL },
		{ 0 },
	};

	play(runner, script, then);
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

void runner_dismiss(struct runner *runner)
{
	timer_cancel(&runner->failure_timer);
	forget_run(runner);
	cores_give_back(runner->cores, &runner->warm_seats);
	end_workers(runner);
	timer_cancel(&runner->pause);
	runner->step = NULL;
}

json_object *runner_sent(const struct runner *runner)
{
	const struct end *sender = runner_end(runner, ROLE_TX);
	json_object *sent = json_new_array();

	for (unsigned int i = 0; i < sender->streams; i++)
		json_append(sent, json_object_new_uint64(end_count(sender, i, COUNT_MESSAGES)));
	return sent;
}

const char *runner_finding(const struct runner *runner)
{
	return json_get_string(runner_reply(runner, ROLE_TX, OP_DIAGNOSE), "finding");
}

json_object *runner_gpu(const struct runner *runner, enum role role)
{
	json_object *latest = runner_reply(runner, role, runner->trial ? OP_MARK : OP_TICK);

	return json_get(latest ? latest : runner_reply(runner, role, OP_START), "gpu");
}
