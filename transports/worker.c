#include "transports/worker_private.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/cpulist.h"

/* Each end has a control thread of its own. */
static _Thread_local int control_fd;

int run_wait(struct pollfd *fds, unsigned int count, uint64_t deadline)
{
	struct timespec timeout = clock_until(deadline);
	int ready;

	fds[count] = (struct pollfd){ .fd = control_fd, .events = POLLIN };
	ready = ppoll(fds, count + 1, &timeout, NULL);
	if (fds[count].revents)
		return -ECANCELED;
	return ready ? 0 : -ETIMEDOUT;
}

/* If the pipe is full, the answer is as lost as on the wire. */
void run_hear(const struct run *run, const struct trace_answer *answer)
{
	ssize_t ignored = write(run->answers_fd, answer, sizeof(*answer));

	(void)ignored;
}

static void take_answers(struct worker *worker)
{
	struct trace_answer answers[8];
	ssize_t length = read(worker->answers[0], answers, sizeof(answers));

	for (ssize_t i = 0; i < length / (ssize_t)sizeof(*answers); i++)
		tracer_answered(&worker->tracer, &answers[i], clock_now());
}

static int serve_request(struct worker *worker)
{
	auto_json json_object *request = NULL;
	struct error error;
	int rc = protocol_receive(control_fd, &request, &error);

	if (rc == -EAGAIN)
		return 0;
	if (!rc && protocol_op(request) == OP_COUNT)
		rc = error_set(&error, EPROTO, "the daemon asked for an unknown step");
	if (rc < 0) {
		protocol_send_fault(control_fd, error.message);
		return rc;
	}
	return protocol_send(control_fd, protocol_op(request),
			     worker_take_step(worker, protocol_op(request), request));
}

static void report_fault(struct worker *worker)
{
	eventfd_t raised;

	eventfd_read(worker->fault_fd, &raised);
	for (unsigned int i = 0; i < worker->stream_count; i++) {
		const struct error *fault = stream_fault(&worker->streams[i]);

		if (fault) {
			protocol_send_fault(control_fd, fault->message);
			return;
		}
	}
}

static uint64_t next_due(const struct worker *worker)
{
	uint64_t windows = windows_due(&worker->windows), prober = prober_due(&worker->prober);
	uint64_t tracer = tracer_due(&worker->tracer), probes = MIN(prober, tracer);
	uint64_t due = MIN(windows, probes);

	return worker->port_due ? MIN(due, worker->port_due) : due;
}

static int serve(struct worker *worker)
{
	const struct run *run = &worker->run;
	int rc = 0;

	while (!rc) {
		struct pollfd fds[] = {
			{ .fd = control_fd, .events = POLLIN },
			{ .fd = worker->fault_fd, .events = POLLIN },
			run->probes.events ? run->probes : (struct pollfd){ .fd = -1 },
			run->trace_input.events ? run->trace_input : (struct pollfd){ .fd = -1 },
			{ .fd = worker->answers[0], .events = POLLIN },
			run->events.events ? run->events : (struct pollfd){ .fd = -1 },
		};
		uint64_t due = next_due(worker);
		struct timespec timeout = clock_until(due);

		if (ppoll(fds, ARRAY_SIZE(fds), due == NEVER ? NULL : &timeout, NULL) < 0)
			continue;
		windows_sample(&worker->windows, worker_bytes_received(worker));
		worker_keep_port_counting(worker);
		prober_advance(&worker->prober, run, clock_now());
		if (fds[3].revents)
			run->ops->trace->collect(run);
		if (fds[4].revents)
			take_answers(worker);
		tracer_advance(&worker->tracer, run, clock_now());
		if (fds[2].revents)
			run->ops->probe->answer(run);
		if (fds[5].revents)
			run->ops->take_events(&worker->run);
		if (fds[1].revents)
			report_fault(worker);
		if (fds[0].revents)
			rc = serve_request(worker);
	}
	worker_end_run(worker);
	return rc;
}

static int prepare(struct worker *worker, int scoreboard, struct error *error)
{
	void *board = mmap(NULL, sizeof(*worker->board), PROT_READ | PROT_WRITE, MAP_SHARED,
			   scoreboard, 0);

	if (board == MAP_FAILED)
		return error_from_errno(error, "cannot map the scoreboard");
	worker->board = board;
	worker->fault_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->fault_fd < 0 || pipe2(worker->answers, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_from_errno(error, "cannot create an eventfd and a pipe");
	return 0;
}

int worker_serve(const struct worker_process *process, int control, int scoreboard)
{
	auto_free struct worker *worker = must_calloc(1, sizeof(*worker));
	struct error error;
	int rc;

	control_fd = control;
	worker->process = process;
	worker->fault_fd = worker->answers[0] = worker->answers[1] = -1;
	rc = prepare(worker, scoreboard, &error);
	close(scoreboard);
	if (rc < 0)
		protocol_send_fault(control, error.message);
	else
		rc = serve(worker);
	if (worker->board)
		munmap(worker->board, sizeof(*worker->board));
	fd_close(&worker->fault_fd);
	fd_close(&worker->answers[0]);
	fd_close(&worker->answers[1]);
	return rc == -EPIPE ? 0 : rc;
}

int worker_init(struct worker_process *process)
{
	int type;

	if (getsockopt(WORKER_CONTROL_FD, SOL_SOCKET, SO_TYPE, &type,
		       &(socklen_t){ sizeof(type) }) ||
	    type != SOCK_SEQPACKET) {
		fprintf(stderr, "%s is started by warmwired, not by hand\n",
			program_invocation_short_name);
		return -EINVAL;
	}
	signal(SIGPIPE, SIG_IGN);
	cpuset_of_thread(pthread_self(), &process->inherited);
	return 0;
}

int worker_main(const struct burst_ops *const offered[TRANSPORT_COUNT])
{
	struct worker_process process = { .offered = offered };

	if (worker_init(&process) < 0)
		return 2;
	return worker_serve(&process, WORKER_CONTROL_FD, WORKER_SCOREBOARD_FD) ? EXIT_FAILURE
									       : EXIT_SUCCESS;
}
