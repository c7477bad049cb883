#include "daemon/peer_server/loan.h"

#include "daemon/peer_client/codec.h"
#include "host/facts.h"

static void stop_timing(struct loan *loan)
{
	loan->monitor->hushed -= loan->timing;
	loan->timing = false;
	cputime_free(&loan->first_mark);
}

static void close_accounts(struct loan *loan, const char *cause)
{
	if (!*loan->fault.message)
		error_format(&loan->fault, "%s", cause);
	loan->running = false;
	loan->step = OP_COUNT;
	json_unref(&loan->reply);
	stop_timing(loan);
	monitor_withdraw(loan->monitor, &loan->customer);
}

static void on_failure(void *owner, const char *cause)
{
	struct loan *loan = owner;

	loan->may_echo = loan->runner.failure_kind == FAILURE_REPORTED;
	close_accounts(loan, cause);
	loan->answered(loan);
}

void loan_end(struct loan *loan, const char *cause)
{
	close_accounts(loan, cause);
	runner_dismiss(&loan->runner);
}

void loan_init(struct loan *loan, struct cores *cores)
{
	loan->step = OP_COUNT;
	runner_init(&loan->runner, &loan->config, cores);
	loan->runner.lends = true;
	runner_own(&loan->runner, loan, on_failure);
}

void loan_begin(struct loan *loan, const struct settings *settings, json_object *request)
{
	runner_prepare(&loan->runner, settings, json_get(request, "party"));
	loan->runner.token = json_get_u64(request, "token") & ((UINT64_C(1) << TOKEN_BITS) - 1);
	loan->runner.eager = json_get_bool(request, "eager");
	loan->running = true;
	loan->began = clock_now();
}

static void add_introduction(struct loan *loan)
{
	const struct cores *cores = loan->runner.cores;

	json_put_int(loan->reply, "pid", child_pid(runner_end(&loan->runner, ROLE_RX)->worker));
	if (loan->runner.trial)
		json_put(loan->reply, "host", host_facts(cores->config, &cores->topology));
}

static void add_seats(struct loan *loan)
{
	struct seating seating = runner_seats(&loan->runner);

	json_put(loan->reply, "seats", encode_seats(&seating, ROLE_RX));
	json_put_string(loan->reply, "netns", end_netns(&loan->runner, ROLE_RX));
}

static void add_start(struct loan *loan)
{
	add_seats(loan);
	loan->timing = loan->runner.trial;
	loan->monitor->hushed += loan->timing;
}

static void add_totals(struct loan *loan)
{
	struct port port;

	if (!end_port_totals(&loan->runner, ROLE_RX, loan->monitor, &port))
		return;
	json_put(loan->reply, "reading", encode_port(&port));
	json_put_u64(loan->reply, "interval_ns", loan->monitor->config->sample_interval);
}

static void add_cores(struct loan *loan)
{
	json_object *list = json_put(loan->reply, "cores", json_new_array());
	struct seating seating = runner_seats(&loan->runner);
	struct cputime now = { 0 };

	cores_read(loan->runner.cores, &now);
	for (unsigned int i = 0; i < seating.threads[ROLE_RX]; i++) {
		struct core_evidence core = cores_observe(
			loan->runner.cores, seating.seat[ROLE_RX][i].cpu, &loan->first_mark, &now);

		json_append(list, encode_core(&core));
	}
	cputime_free(&loan->first_mark);
	loan->first_mark = now;
}

static void note_close(struct loan *loan)
{
	loan->running = false;
	stop_timing(loan);
}

static void answer(struct loan *loan)
{
	loan->step = OP_COUNT;
	loan->answered(loan);
}

static void on_step(void *owner)
{
	static void (*const additions[OP_COUNT])(struct loan *) = {
		[OP_LOCATE] = add_introduction, [OP_OPEN] = add_seats, [OP_START] = add_start,
		[OP_TICK] = add_totals,         [OP_MARK] = add_cores, [OP_CLOSE] = note_close,
	};
	struct loan *loan = owner;

	loan->reply = json_new_object();
	json_copy_all(loan->reply, runner_reply(&loan->runner, ROLE_RX, loan->step));
	json_object_object_del(loan->reply, "port");
	if (additions[loan->step])
		additions[loan->step](loan);
	loan->stepped = clock_now();
	answer(loan);
}

static void on_readings(struct customer *customer)
{
	struct loan *loan = container_of(customer, struct loan, customer);
	struct rdma_port rdma = { 0 };
	struct port port;

	loan->reply = json_new_object();
	end_read_port(&loan->runner, ROLE_RX, loan->monitor, loan->ordered, &port, &rdma);
	if (port.time)
		json_put(loan->reply, "reading", encode_port(&port));
	if (*rdma.device)
		json_put(loan->reply, "rdma_reading", encode_rdma(&rdma));
	if (loan->monitor->census_ordered >= loan->stepped)
		json_put(loan->reply, "tasks", json_object_get(loan->monitor->tasks));
	answer(loan);
}

/* A census covers the time since the last, so one must serve all ends of a trial. */
static void sample(struct loan *loan, bool census)
{
	loan->ordered = clock_now();
	end_order_port(&loan->runner, ROLE_RX, loan->monitor);
	if (census && loan->monitor->census_ordered < loan->stepped)
		monitor_order_census(loan->monitor);
	monitor_wait(loan->monitor, &loan->customer, on_readings);
}

int loan_step(struct loan *loan, enum op op, json_object *request, struct error *error)
{
	/* The worker knows the order of all other steps. */
	bool in_turn = op == OP_SAMPLE
			       ? loan->runner.trial
			       : op == OP_LOCATE || end_is_open(runner_end(&loan->runner, ROLE_RX));

	if (op == OP_COUNT || op == OP_DIAGNOSE)
		return error_set(error, EPROTO,
				 "its Warmwire " VERSION " does not know the step '%.20s'",
				 json_get_string(request, "op"));
	if (!in_turn || loan->step != OP_COUNT || (op == OP_OPEN && !loan->running))
		return error_set(error, EPROTO, "'%s' came out of turn", op_name(op));
	json_unref(&loan->reply);
	loan->step = op;
	if (op == OP_SAMPLE)
		sample(loan, json_get_bool(request, "census"));
	else
		runner_follow(&loan->runner, op, request, on_step);
	return 0;
}

void loan_report(struct loan *loan, json_object *news)
{
	const struct end *end = runner_end(&loan->runner, ROLE_RX);
	struct mark counts;

	json_put_string(news, "fault", loan->fault.message);
	if (loan->may_echo)
		json_put_bool(news, "may_echo", true);
	if (loan->reply)
		json_put(news, "reply", loan->reply);
	loan->reply = NULL;
	if (!end->board)
		return;
	mark_take(&counts, end->board, end->streams);
	json_put(news, "counts", mark_to_json(&counts));
}
