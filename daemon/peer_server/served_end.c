#include "daemon/peer_server/served_end.h"

#include "daemon/peer_client/codec.h"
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
		      json_object *request)
{
	runner_prepare(&served->runner, settings, json_get(request, "party"));
	served->runner.token = json_get_u64(request, "token") & ((UINT64_C(1) << TOKEN_BITS) - 1);
	served->runner.eager = json_get_bool(request, "eager");
	served->running = true;
	served->began = clock_now();
}

static void add_identity(struct served_end *served)
{
	const struct cores *cores = served->runner.cores;

	json_put_int(served->reply, "pid", child_pid(runner_end(&served->runner, ROLE_RX)->worker));
	if (served->runner.trial)
		json_put(served->reply, "host", host_facts(cores->config, &cores->topology));
}

static void add_placement(struct served_end *served)
{
	struct placement placement = runner_placement(&served->runner);

	json_put(served->reply, "seats", encode_placement(&placement, ROLE_RX));
	json_put_string(served->reply, "netns", end_netns(&served->runner, ROLE_RX));
}

static void add_start(struct served_end *served)
{
	add_placement(served);
	served->timing = served->runner.trial;
	served->monitor->timed_trials += served->timing;
}

static void add_totals(struct served_end *served)
{
	struct port port;

	if (!end_port_totals(&served->runner, ROLE_RX, served->monitor, &port))
		return;
	json_put(served->reply, "reading", encode_port(&port));
	json_put_u64(served->reply, "interval_ns", served->monitor->config->sample_interval);
}

static void add_cores(struct served_end *served)
{
	json_object *list = json_put(served->reply, "cores", json_new_array());
	struct placement placement = runner_placement(&served->runner);
	struct cputime now = { 0 };

	cores_read(served->runner.cores, &now);
	for (unsigned int i = 0; i < placement.threads[ROLE_RX]; i++) {
		struct core_evidence core =
			cores_observe(served->runner.cores, placement.thread[ROLE_RX][i].cpu,
				      &served->first_mark, &now);

		json_append(list, encode_core(&core));
	}
	cputime_free(&served->first_mark);
	served->first_mark = now;
}

static void note_close(struct served_end *served)
{
	served->running = false;
	stop_timing(served);
}

static void answer(struct served_end *served)
{
	served->step = OP_COUNT;
	served->answered(served);
}

static void on_step(void *owner)
{
	static void (*const additions[OP_COUNT])(struct served_end *) = {
		[OP_LOCATE] = add_identity, [OP_OPEN] = add_placement, [OP_START] = add_start,
		[OP_TICK] = add_totals,     [OP_MARK] = add_cores,     [OP_CLOSE] = note_close,
	};
	struct served_end *served = owner;

	served->reply = json_new_object();
	json_copy_all(served->reply, runner_reply(&served->runner, ROLE_RX, served->step));
	json_object_object_del(served->reply, "port");
	if (additions[served->step])
		additions[served->step](served);
	served->stepped = clock_now();
	answer(served);
}

static void on_readings(struct monitor_waiter *waiter)
{
	struct served_end *served = container_of(waiter, struct served_end, waiter);
	struct rdma_port rdma = { 0 };
	struct port port;

	served->reply = json_new_object();
	end_read_port(&served->runner, ROLE_RX, served->monitor, served->ordered, &port, &rdma);
	if (port.time)
		json_put(served->reply, "reading", encode_port(&port));
	if (*rdma.device)
		json_put(served->reply, "rdma_reading", encode_rdma(&rdma));
	if (served->monitor->census_ordered >= served->stepped)
		json_put(served->reply, "tasks", json_object_get(served->monitor->tasks));
	answer(served);
}

/* A census covers the time since the last, so one must serve all ends of a trial. */
static void sample(struct served_end *served, bool census)
{
	served->ordered = clock_now();
	end_order_port(&served->runner, ROLE_RX, served->monitor);
	if (census && served->monitor->census_ordered < served->stepped)
		monitor_order_census(served->monitor);
	monitor_wait(served->monitor, &served->waiter, on_readings);
}

int served_end_step(struct served_end *served, enum op op, json_object *request,
		    struct error *error)
{
	/* The worker knows the order of all other steps. */
	bool in_turn = op == OP_SAMPLE ? served->runner.trial
				       : op == OP_LOCATE ||
						 end_is_open(runner_end(&served->runner, ROLE_RX));

	if (op == OP_COUNT || op == OP_DIAGNOSE)
		return error_set(error, EPROTO,
				 "its Warmwire " VERSION " does not know the step '%.20s'",
				 json_get_string(request, "op"));
	if (!in_turn || served->step != OP_COUNT || (op == OP_OPEN && !served->running))
		return error_set(error, EPROTO, "'%s' came out of turn", op_name(op));
	json_unref(&served->reply);
	served->step = op;
	if (op == OP_SAMPLE)
		sample(served, json_get_bool(request, "census"));
	else
		runner_follow(&served->runner, op, request, on_step);
	return 0;
}

void served_end_report(struct served_end *served, json_object *status)
{
	const struct end *end = runner_end(&served->runner, ROLE_RX);
	struct mark counts;

	json_put_string(status, "fault", served->fault.message);
	if (served->may_echo)
		json_put_bool(status, "may_echo", true);
	if (served->reply)
		json_put(status, "reply", served->reply);
	served->reply = NULL;
	if (!end->board)
		return;
	mark_take(&counts, end->board, end->streams);
	json_put(status, "counts", mark_to_json(&counts));
}
