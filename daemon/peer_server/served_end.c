#include "daemon/peer_server/served_end.h"

#include "host/facts.h"

static void stop_timing(struct served_end *served)
{
	served->monitor->timed_trials -= served->timing;
	served->timing = false;
	cputime_free(&served->first_mark);
}

static void end_run(struct served_end *served, const char *cause)
{
	if (!*served->fault.message)
		error_format(&served->fault, "%s", cause);
	served->running = false;
	served->step = OP_COUNT;
	json_unref(&served->reply);
	stop_timing(served);
	monitor_withdraw(served->monitor, &served->waiter);
}

static void on_failure(void *owner, const struct failure *failure)
{
	struct served_end *served = owner;

	served->may_echo = failure->kind == FAILURE_REPORTED;
	end_run(served, failure->error.message);
	served->answered(served);
}

void served_end_close(struct served_end *served, const char *cause)
{
	end_run(served, cause);
	runner_close(&served->runner);
}

void served_end_init(struct served_end *served, struct cores *cores)
{
	served->step = OP_COUNT;
	runner_init(&served->runner, &served->config, cores);
	served->runner.serves_peer = true;
	runner_own(&served->runner, served, on_failure);
}

void served_end_begin(struct served_end *served, const struct settings *settings,
		      const struct lease_request *request)
{
	runner_prepare(&served->runner, settings, *request->party);
	served->runner.token = request->token & ((UINT64_C(1) << TOKEN_BITS) - 1);
	served->runner.eager = request->eager;
	served->runner.peer.revision = request->revision;
	served->running = true;
	served->began = clock_now();
}

static void add_identity(struct served_end *served, struct step_reply *reply)
{
	const struct cores *cores = served->runner.cores;

	reply->pid = (uint64_t)child_pid(runner_end(&served->runner, ROLE_RX)->worker);
	if (served->runner.trial)
		reply->host = host_facts(cores->config, &cores->topology);
}

static void add_placement(struct served_end *served, struct step_reply *reply)
{
	struct placement placement = runner_placement(&served->runner);

	for (unsigned int i = 0; i < placement.threads[ROLE_RX]; i++)
		*list_append(&reply->placement) = placement.thread[ROLE_RX][i];
	text_copy(reply->netns, sizeof(reply->netns), end_netns(&served->runner, ROLE_RX));
}

static void add_start(struct served_end *served, struct step_reply *reply)
{
	add_placement(served, reply);
	served->timing = served->runner.trial;
	served->monitor->timed_trials += served->timing;
}

static void add_reading(struct step_reply *reply, const struct port *port)
{
	reply->reading = must_calloc(1, sizeof(*reply->reading));
	reply->reading->port = *port;
}

static void add_totals(struct served_end *served, struct step_reply *reply)
{
	struct port port;

	if (!end_port_totals(&served->runner, ROLE_RX, served->monitor, &port))
		return;
	add_reading(reply, &port);
	reply->interval_ns = served->monitor->config->sample_interval;
}

static void add_cores(struct served_end *served, struct step_reply *reply)
{
	struct placement placement = runner_placement(&served->runner);
	struct cputime now = { 0 };

	cores_read(served->runner.cores, &now);
	for (unsigned int i = 0; i < placement.threads[ROLE_RX]; i++)
		*list_append(&reply->cores) =
			cores_observe(served->runner.cores, placement.thread[ROLE_RX][i].cpu,
				      &served->first_mark, &now);
	reply->interrupts = cores_busiest_with_interrupts(&reply->worker.interrupt_cpus,
							  &served->first_mark, &now);
	cputime_free(&served->first_mark);
	served->first_mark = now;
}

static void note_close(struct served_end *served, struct step_reply *reply)
{
	served->running = false;
	stop_timing(served);
}

static void finish_step(struct served_end *served, const struct step_reply *reply)
{
	served->reply = to_json(step_reply, reply);
	served->step = OP_COUNT;
	served->answered(served);
}

static void on_step(void *owner)
{
	static void (*const additions[OP_COUNT])(struct served_end *, struct step_reply *) = {
		[OP_LOCATE] = add_identity, [OP_OPEN] = add_placement, [OP_START] = add_start,
		[OP_TICK] = add_totals,     [OP_MARK] = add_cores,     [OP_CLOSE] = note_close,
	};
	struct served_end *served = owner;
	struct end_reply worker = runner_reply(&served->runner, ROLE_RX, served->step)->worker;
	auto_struct(step_reply) reply = { 0 };

	worker.port = NULL; /* it travels as a reading */
	struct_copy(end_reply, &reply.worker, &worker);
	if (additions[served->step])
		additions[served->step](served, &reply);
	served->stepped = clock_now();
	finish_step(served, &reply);
}

static void on_readings(struct monitor_waiter *waiter)
{
	struct served_end *served = container_of(waiter, struct served_end, waiter);
	auto_struct(step_reply) reply = { 0 };
	struct rdma_port rdma = { 0 };
	struct port port;

	end_read_port(&served->runner, ROLE_RX, served->monitor, served->ordered, &port, &rdma);
	if (port.time)
		add_reading(&reply, &port);
	if (*rdma.device) {
		reply.rdma_reading = must_calloc(1, sizeof(*reply.rdma_reading));
		reply.rdma_reading->port = rdma;
	}
	if (served->wants_settings)
		reply.settings =
			json_object_get(end_settings(&served->runner, ROLE_RX, served->monitor));
	reply.module = end_module(&served->runner, ROLE_RX, served->monitor);
	if (served->monitor->census_ordered >= served->stepped)
		reply.tasks = json_object_get(served->monitor->tasks);
	finish_step(served, &reply);
}

/* A census covers the time since the last, so one must serve all ends of a trial. */
static void sample(struct served_end *served, const struct end_orders *orders)
{
	served->ordered = clock_now();
	end_order_port(&served->runner, ROLE_RX, served->monitor);
	served->wants_settings = orders->settings;
	if (orders->settings)
		end_order_settings(&served->runner, ROLE_RX, served->monitor);
	if (orders->census && served->monitor->census_ordered < served->stepped)
		monitor_order_census(served->monitor);
	monitor_wait(served->monitor, &served->waiter, on_readings);
}

int served_end_step(struct served_end *served, enum op op, const struct lease_request *request,
		    struct error *error)
{
	/* The worker knows the order of all other steps. */
	bool in_turn = op == OP_SAMPLE ? served->runner.trial
				       : op == OP_LOCATE ||
						 end_is_open(runner_end(&served->runner, ROLE_RX));

	if (op == OP_COUNT || op == OP_DIAGNOSE)
		return error_set(error, EPROTO,
				 "its Warmwire " VERSION " does not know the step '%.20s'",
				 request->op);
	if (!in_turn || served->step != OP_COUNT || (op == OP_OPEN && !served->running))
		return error_set(error, EPROTO, "'%s' came out of turn", op_name(op));
	json_unref(&served->reply);
	served->step = op;
	runner_introduce(&served->runner, ROLE_RX, request->introduction);
	if (op == OP_SAMPLE)
		sample(served, &request->orders);
	else
		runner_follow(&served->runner, op, &request->orders, on_step);
	return 0;
}

void served_end_report(struct served_end *served, struct lease_answer *answer)
{
	const struct end *end = runner_end(&served->runner, ROLE_RX);

	answer->fault = string_copy(served->fault.message);
	answer->may_echo = served->may_echo;
	answer->revision = runner_revision(&served->runner);
	answer->reply = served->reply;
	served->reply = NULL;
	if (!end->board)
		return;
	answer->counts = must_calloc(1, sizeof(*answer->counts));
	mark_take(answer->counts, end->board, end->streams);
	if (end->flows > end->streams)
		answer->flows = flow_counts_write(end->board->flow, end->flows);
}
