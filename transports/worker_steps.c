/* The steps of the protocol of ends, as a worker takes them. */
#include "transports/worker_private.h"

#include "common/cpulist.h"

/* A drain looks often at first, because most end at once. */
#define DRAIN_FIRST_LOOK (100 * MICROSECOND)
#define DRAIN_SLOWEST_LOOK (5 * MILLISECOND)
#define DRAIN_ROUND (500 * MILLISECOND)

/* A full TCP send buffer on a link of 1 Mbit/s. */
#define LONGEST_DRAIN MINUTE

/*
 * A driver makes 64 bits of a NIC's counters only if it sees each wrap. ixgbe's bytes have 36 bits,
 * which last 55 s, and ice's have 40, which last 88 s at 100 Gbit/s.
 */
#define LONGEST_UNREAD (2 * SECOND)

typedef int step_fn(struct worker *worker, const struct end_request *request,
		    struct end_reply *reply, struct error *error);

static void stop_streams(struct worker *worker)
{
	tracer_free(&worker->tracer);
	worker->prober = (struct prober){ 0 };
	for (unsigned int i = 0; i < worker->stream_count; i++)
		stream_ask_to_stop(&worker->streams[i]);
	for (unsigned int i = 0; i < worker->stream_count; i++)
		stream_join(&worker->streams[i]);
}

static int inspect(struct worker *worker, struct error *error)
{
	int rc = worker->run.ops->inspect(&worker->run, error);

	for (unsigned int i = 0; i < worker->stream_count && !rc; i++)
		rc = stream_inspect(&worker->streams[i], error);
	return rc;
}

uint64_t worker_bytes_received(const struct worker *worker)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < worker->stream_count; i++)
		bytes += counter_get(&worker->board->stream[i].tally.count[COUNT_BYTES]);
	return bytes;
}

static void put_mark(struct worker *worker, struct end_reply *reply)
{
	reply->mark = must_calloc(1, sizeof(*reply->mark));
	mark_take(reply->mark, worker->board, worker->stream_count);
}

static void put_gpu(const struct worker *worker, struct end_reply *reply)
{
	const struct run *run = &worker->run;

	if (settings_need_gpu(&run->settings, run->role))
		reply->gpu = accelerator_describe(run->way, run->staged_because.message);
}

static struct port_report *read_port(struct worker *worker, const struct burst_ops *ops)
{
	struct port_report *report = ops && ops->read_port ? ops->read_port() : NULL;

	worker->port_due = report ? clock_now() + LONGEST_UNREAD : 0;
	return report;
}

void worker_keep_port_counting(struct worker *worker)
{
	if (worker->port_due && clock_now() >= worker->port_due) {
		auto_struct(end_reply) unsent = { 0 };

		unsent.port = read_port(worker, worker->run.ops);
	}
}

void worker_end_run(struct worker *worker)
{
	stop_streams(worker);
	if (worker->run.ops)
		worker->run.ops->close(&worker->run);
	for (unsigned int i = 0; i < worker->stream_count; i++) {
		pool_free(&worker->streams[i].lane.pool);
		free(worker->streams[i].lane.state);
	}
	free(worker->streams);
	worker->streams = NULL;
	worker->stream_count = 0;
	free(worker->run.sysfs);
	free(worker->run.ports.reserved);
	worker->run = (struct run){ 0 };
	worker->drain = (struct drain){ 0 };
	windows_free(&worker->windows);
}

static int step_locate(struct worker *worker, const struct end_request *request,
		       struct end_reply *reply, struct error *error)
{
	struct run *run = &worker->run;
	const char *name = request->transport;
	int rc;

	worker_end_run(worker);
	if (transport_parse(name, &run->transport, error) < 0)
		return -EINVAL;
	if (!worker->process->offered[run->transport])
		return error_set(error, EINVAL, "this worker does not carry %s", name);
	run->ops = worker->process->offered[run->transport];
	run->role = request->sends ? ROLE_TX : ROLE_RX;
	run->revision = request->revision;
	run->board = worker->board;
	run->sysfs = must_strdup(or_empty(request->sysfs));
	rc = run->ops->locate(run, request, reply, error);
	run->nic = pci_find(run->sysfs, reply->bus);
	return rc;
}

static int step_open(struct worker *worker, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	struct run *run = &worker->run;
	int rc = settings_from_json(request->settings, run->transport, &run->settings, error);

	if (rc < 0)
		return rc;
	run->token = request->token;
	run->trial = request->trial;
	run->traced = request->traced && run->ops->trace;
	run->answers_fd = worker->answers[1];
	port_plan_read(&run->ports, request->port_seed);
	run->way = settings_memory_is_gpu(&run->settings, run->role) ? WAY_STAGED : WAY_HOST;
	if (transports[run->transport].kernel_routed)
		error_format(&run->staged_because, "sockets cannot reach a GPU's memory");
	if (!run->ops->opens_gpu && run_open_gpu(run, &run->nic, error) < 0)
		return -ENODEV;
	rc = run->ops->open(run, request, reply, error);
	text_copy(reply->memory, sizeof(reply->memory), memory_way_names[run->way]);
	reply->batch = run->batch;
	return rc;
}

static int introduce(struct run *run, const struct end_request *request, struct end_reply *reply,
		     struct error *error)
{
	return run->ops->introduce ? run->ops->introduce(run, request->introduction, reply, error)
				   : 0;
}

static int step_connect(struct worker *worker, const struct end_request *request,
			struct end_reply *reply, struct error *error)
{
	int rc = introduce(&worker->run, request, reply, error);

	return rc < 0 ? rc
		      : worker->run.ops->connect(&worker->run, &request->endpoint, reply, error);
}

static int start_stream(struct worker *worker, const struct end_request *request,
			struct error *error)
{
	unsigned int index = worker->stream_count++;
	struct thread_placement placed = index < request->threads.count
						 ? request->threads.item[index]
						 : (struct thread_placement){ .cpu = CPU_UNPINNED };
	struct stream *stream = &worker->streams[index];

	stream->lane = (struct lane){
		.run = &worker->run,
		.index = index,
		.flows = settings_share(&worker->run.settings, worker->run.role, index),
		.tag = header_tag(worker->run.token, index),
		.tally = &worker->board->stream[index].tally,
	};
	stream->cpu = placed.cpu;
	stream->spin = placed.spin;
	stream->shares = worker->process->shared && !placed.spin;
	stream->fault_fd = worker->fault_fd;
	return stream_start(stream, &worker->process->inherited, error);
}

static int step_start(struct worker *worker, const struct end_request *request,
		      struct end_reply *reply, struct error *error)
{
	unsigned int threads = settings_threads(&worker->run.settings, worker->run.role);

	worker->run.streams = worker->streams = must_calloc(threads, sizeof(struct stream));
	for (unsigned int i = 0; i < threads; i++) {
		int rc = start_stream(worker, request, error);

		if (rc < 0)
			return rc;
		*list_append(&reply->tids) = (uint64_t)worker->streams[i].tid;
	}
	prober_start(&worker->prober, &worker->run, clock_now());
	reply->traces = worker->run.traced;
	reply->quantum = worker->streams[0].quantum;
	text_copy(reply->math_mode, sizeof(reply->math_mode),
		  or_empty(worker->streams[0].math_mode));
	put_gpu(worker, reply);
	return 0;
}

/* Tells each receiving thread how many messages have had time to arrive. */
static void settle(struct worker *worker, const struct per_stream *sent)
{
	if (transports[worker->run.transport].reliable || !sent->count)
		return;
	for (unsigned int i = 0; i < worker->stream_count; i++)
		stream_settle(&worker->streams[i], sent);
}

/* Where streams differ, one that was remarked is the news. */
static void put_dscp(struct worker *worker, struct end_reply *reply)
{
	for (unsigned int i = 0; i < worker->stream_count; i++) {
		uint64_t seen =
			__atomic_exchange_n(&worker->streams[i].lane.dscp, 0, __ATOMIC_RELAXED);

		if (seen && (!reply->dscp.known || seen - 1 != worker->run.settings.dscp))
			reply->dscp = OPTIONAL(seen - 1);
	}
}

static int step_tick(struct worker *worker, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	int rc;

	settle(worker, &request->orders.sent);
	put_gpu(worker, reply);
	put_dscp(worker, reply);
	reply->mtu = prober_take_report(&worker->prober);
	if (worker->run.traced)
		tracer_tick(&worker->tracer, &request->trace, reply, clock_now());
	rc = inspect(worker, error);
	return rc < 0 ? rc : introduce(&worker->run, request, reply, error);
}

static void put_interrupt_cpus(const struct run *run, integer_list *cpus)
{
	cpu_set_t seen = { 0 };

	if (!run->trial || !run->ops->interrupt_cpu)
		return;
	for (unsigned int i = 0; i < settings_flows(&run->settings) && cpus->count < MAX_STREAMS;
	     i++) {
		int cpu = run->ops->interrupt_cpu(run, i);

		if (cpu < 0 || CPU_ISSET(cpu, &seen))
			continue;
		CPU_SET(cpu, &seen);
		*list_append(cpus) = (uint64_t)cpu;
	}
}

static int step_mark(struct worker *worker, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	int rc = inspect(worker, error);

	put_mark(worker, reply);
	reply->windows = windows_end(&worker->windows);
	windows_begin(&worker->windows, request->orders.window_ns, worker_bytes_received(worker));
	put_interrupt_cpus(&worker->run, &reply->interrupt_cpus);
	put_gpu(worker, reply);
	return rc;
}

static int step_diagnose(struct worker *worker, const struct end_request *request,
			 struct end_reply *reply, struct error *error)
{
	uint64_t now = clock_now(), silence = request->silence_ns;
	struct error finding = { 0 };

	worker->run.ops->diagnose(&worker->run, now - MIN(now, silence), &finding);
	string_set(&reply->finding, finding.message);
	return 0;
}

static int step_stop(struct worker *worker, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	int rc;

	if (worker->stage != STAGE_STARTED)
		return 0;
	rc = inspect(worker, error);
	stop_streams(worker);
	if (worker->run.ops->flush)
		worker->run.ops->flush(&worker->run);
	put_mark(worker, reply);
	return rc;
}

static bool gpu_is_pending(const struct worker *worker)
{
	for (unsigned int i = 0; i < worker->stream_count; i++)
		if (__atomic_load_n(&worker->streams[i].pending, __ATOMIC_ACQUIRE))
			return true;
	return false;
}

/* Returns -EAGAIN after a round's time: the daemon must hear from a worker that is alive. */
static int wait_for_tail(struct worker *worker, uint64_t expected, uint64_t quiet)
{
	struct drain *drain = &worker->drain;
	uint64_t now = clock_now(), round_ends = now + DRAIN_ROUND, pause = DRAIN_FIRST_LOOK;
	struct pollfd control;

	if (!drain->began)
		*drain = (struct drain){ .began = now, .progressed = now, .looked = now };
	for (; now < round_ends; now = clock_now(), pause = MIN(2 * pause, DRAIN_SLOWEST_LOOK)) {
		uint64_t bytes = worker_bytes_received(worker);
		bool pending = gpu_is_pending(worker);

		/* While the host stood still nothing could arrive, so that time was not quiet. */
		if (now - drain->looked > DRAIN_ROUND)
			drain->progressed += now - drain->looked;
		drain->looked = now;
		if (bytes != drain->bytes || pending)
			drain->progressed = now;
		drain->bytes = bytes;
		if ((bytes >= expected && !pending) || now - drain->progressed >= quiet ||
		    now - drain->began >= LONGEST_DRAIN)
			return 0;
		if (run_wait(&control, 0, now + pause) == -ECANCELED)
			break;
	}
	return -EAGAIN;
}

static int step_drain(struct worker *worker, const struct end_request *request,
		      struct end_reply *reply, struct error *error)
{
	if (wait_for_tail(worker, request->orders.bytes, request->orders.quiet_ns) < 0) {
		reply->again = true;
		return 0;
	}
	settle(worker, &request->orders.sent);
	return step_stop(worker, request, reply, error);
}

static int step_close(struct worker *worker, const struct end_request *request,
		      struct end_reply *reply, struct error *error)
{
	worker_end_run(worker);
	return 0;
}

static const struct {
	step_fn *take;
	enum stage before, after;
	bool reads_port;
} steps[OP_COUNT] = {
	[OP_LOCATE] = { step_locate, STAGE_IDLE, STAGE_LOCATED, false },
	[OP_OPEN] = { step_open, STAGE_LOCATED, STAGE_OPEN, false },
	[OP_CONNECT] = { step_connect, STAGE_OPEN, STAGE_CONNECTED, true },
	[OP_START] = { step_start, STAGE_CONNECTED, STAGE_STARTED, false },
	[OP_TICK] = { step_tick, STAGE_STARTED, STAGE_STARTED, true },
	[OP_MARK] = { step_mark, STAGE_STARTED, STAGE_STARTED, false },
	[OP_DIAGNOSE] = { step_diagnose, STAGE_STARTED, STAGE_STARTED, false },
	[OP_STOP] = { step_stop, STAGE_ANY, STAGE_ANY, false },
	[OP_DRAIN] = { step_drain, STAGE_STARTED, STAGE_STARTED, false },
	[OP_CLOSE] = { step_close, STAGE_ANY, STAGE_IDLE, true },
};

json_object *worker_take_step(struct worker *worker, enum op op, json_object *message)
{
	const struct burst_ops *ops = worker->run.ops;
	auto_struct(end_request) request = { 0 };
	auto_struct(end_reply) reply = { 0 };
	struct error error;
	int rc;

	from_json(end_request, message, &request);
	cpuset_move_to(or_empty(request.housekeeping));
	if (!steps[op].take || (steps[op].before != STAGE_ANY && steps[op].before != worker->stage))
		rc = error_set(&error, EPROTO, "'%s' came out of turn", op_name(op));
	else
		rc = steps[op].take(worker, &request, &reply, &error);
	if (rc < 0)
		string_set(&reply.error, error.message);
	else if (steps[op].after != STAGE_ANY)
		worker->stage = steps[op].after;
	if (rc >= 0 && steps[op].reads_port)
		reply.port = read_port(worker, ops);
	return to_json(end_reply, &reply);
}
