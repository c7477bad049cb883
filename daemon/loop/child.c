#include "daemon/loop/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/packet.h"
#include "common/units.h"
#include "config/config.h"
#include "daemon/loop/launcher.h"
#include "daemon/loop/loop.h"
#include "host/netns.h"

/* Beyond the time that the child itself allows for a step. */
#define REPLY_MARGIN SECOND

/* A timer that is later than this shows that the daemon stood still. */
#define LATEST_TIMER (250 * MILLISECOND)
#define REAP_TIMEOUT (2 * SECOND)
#define CLOSING_TIMEOUT (4 * SECOND)
#define MAX_PENDING 4
#define LOADER_FAILED 127

struct child {
	struct child_listener *listener; /* NULL once it has failed or been ended */
	pid_t pid;
	char netns[NAME_SIZE];
	uint64_t netns_identity;
	int pidfd, control;
	struct watch exit_watch, control_watch;
	struct timer deadline;
	uint64_t due; /* of that */
	unsigned int pending_count;
	enum op pending[MAX_PENDING];
	bool ended;
	LIST_ENTRY(child) link;

	LIST_HEAD(, child) ends; /* of a shared worker */
	bool suspect;            /* one of those has not answered */
	bool is_end;             /* of such a worker, and so without a pidfd */
	struct child *worker;    /* until that is ended */
	LIST_ENTRY(child) sibling;
};

static LIST_HEAD(, child) dying;

static void stop_listening(struct child *child)
{
	child->listener = NULL;
	watch_stop(&child->control_watch);
	timer_cancel(&child->deadline);
}

static void fail_alone(struct child *child, enum failure_kind kind, const char *cause)
{
	struct child_listener *listener = child->listener;

	if (!listener)
		return;
	stop_listening(child);
	listener->failed(listener, kind, cause);
}

static void fail(struct child *child, enum failure_kind kind, const char *cause)
{
	struct child *end;

	LIST_FOREACH(end, &child->ends, sibling)
		fail_alone(end, kind, cause);
	fail_alone(child, kind, cause);
}

/* One that left with a request unread shows as a reset, once, ahead of its last message. */
static bool has_unread_message(const struct child *child)
{
	ssize_t length;

	do
		length = recv(child->control, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT);
	while (length < 0 && errno == ECONNRESET);
	return length > 0;
}

static void await_reply(struct child *child);

static void on_deadline(struct timer *timer)
{
	struct child *child = container_of(timer, struct child, deadline);
	enum op op = child->pending[0];
	struct error error;

	/* If the daemon stood still, the reply is there. If the host did, the child had no time. */
	if (has_unread_message(child) || clock_now() > child->due + LATEST_TIMER) {
		await_reply(child);
		return;
	}
	error_format(&error, "process %d is stopped or hangs: no answer to '%s' in %s", child->pid,
		     op_name(op), units_format(UNIT_TIME, op_time_limit(op) + REPLY_MARGIN).text);
	if (child->worker)
		child->worker->suspect = true;
	fail(child, FAILURE_SILENT, error.message);
}

static void await_reply(struct child *child)
{
	uint64_t patience;

	if (!child->pending_count) {
		timer_cancel(&child->deadline);
		return;
	}
	patience = op_time_limit(child->pending[0]) + REPLY_MARGIN;
	child->due = clock_now() + patience;
	timer_set(&child->deadline, patience, on_deadline);
}

static void take_message(struct child *child, json_object *message)
{
	enum op op = protocol_op(message);

	if (json_get(message, "fault")) {
		fail(child, FAILURE_REPORTED, json_get_string(message, "fault"));
	} else if (!child->pending_count || op != child->pending[0]) {
		fail(child, FAILURE_REPORTED, "it answered a question that was not asked");
	} else {
		memmove(child->pending, child->pending + 1,
			--child->pending_count * sizeof(child->pending[0]));
		await_reply(child);
		child->listener->replied(child->listener, op, message);
	}
}

static void on_control(struct watch *watch)
{
	struct child *child = container_of(watch, struct child, control_watch);
	auto_json json_object *message = NULL;
	struct error error;
	int rc = protocol_receive(child->control, &message, &error);

	if (!rc)
		take_message(child, message);
	else if (rc == -EPIPE)
		watch_stop(watch); /* its exit status will say more */
	else if (rc != -EAGAIN)
		fail(child, FAILURE_REPORTED, error.message);
}

static void leave_worker(struct child *end)
{
	if (end->worker)
		LIST_REMOVE(end, sibling);
	end->worker = NULL;
}

static void child_free(struct child *child)
{
	leave_worker(child);
	stop_listening(child);
	watch_stop(&child->exit_watch);
	fd_close(&child->pidfd);
	fd_close(&child->control);
	free(child);
}

static siginfo_t reap(struct child *child)
{
	siginfo_t status = { 0 };

	waitid(P_PID, (id_t)child->pid, &status, WEXITED | WNOHANG);
	watch_stop(&child->exit_watch);
	fd_close(&child->pidfd);
	return status;
}

static void on_exit_seen(struct watch *watch)
{
	struct child *child = container_of(watch, struct child, exit_watch);
	struct error error;
	siginfo_t status;

	/* What it sent before it exited comes first. */
	if (child->control_watch.fire && has_unread_message(child)) {
		on_control(&child->control_watch);
		return;
	}
	status = reap(child);
	if (child->ended) {
		LIST_REMOVE(child, link);
		child_free(child);
		return;
	}
	if (status.si_code == CLD_EXITED && status.si_status == LOADER_FAILED)
		error_format(&error,
			     "the worker needs a library that is not installed; the log names it");
	else if (status.si_code == CLD_EXITED)
		error_format(&error, "process %d exited with status %d", child->pid,
			     status.si_status);
	else
		error_format(&error, "process %d was killed by signal %d (%s)", child->pid,
			     status.si_status, strsignal(status.si_status));
	fail(child, FAILURE_SILENT, error.message);
}

/* Sealed, because reading a mapping that a child had truncated would kill the daemon. */
static int create_board(void **board, size_t size, struct error *error)
{
	auto_close int fd = memfd_create("warmwire-board", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *mapping = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, (off_t)size) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return error_from_errno(error, "cannot create shared memory");
	*board = mapping;
	return fd_take(&fd);
}

bool child_is_stranded(const struct child *child)
{
	return *child->netns && netns_identity(child->netns) != child->netns_identity;
}

/* *@far becomes the other side of its control socket. */
static struct child *child_create(struct child_listener *listener, int *far, struct error *error)
{
	struct child *child;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		error_format_errno(error, "cannot create a control socket");
		return NULL;
	}
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	child = must_calloc(1, sizeof(*child));
	child->listener = listener;
	child->control = ends[0];
	child->pidfd = -1;
	*far = ends[1];
	watch_start(&child->control_watch, child->control, EPOLLIN, on_control);
	return child;
}

static struct child *launch(const char *program, const char *netns, int scoreboard,
			    struct child_listener *listener, struct error *error)
{
	auto_close int far = -1;
	struct child *child = child_create(listener, &far, error);

	if (!child)
		return NULL;
	text_copy(child->netns, sizeof(child->netns), netns);
	child->netns_identity = *netns ? netns_identity(netns) : 0;
	child->pidfd = launcher_launch(&(struct launch){ program, netns, far, scoreboard },
				       &child->pid, error);
	if (child->pidfd < 0) {
		child_free(child);
		return NULL;
	}
	watch_start(&child->exit_watch, child->pidfd, EPOLLIN, on_exit_seen);
	return child;
}

struct child *child_start(const char *program, const char *netns, void **board, size_t size,
			  struct child_listener *listener, struct error *error)
{
	auto_close int scoreboard = create_board(board, size, error);

	return scoreboard < 0 ? NULL : launch(program, netns, scoreboard, listener, error);
}

struct child *child_start_shared(const char *program, const char *netns,
				 struct child_listener *listener, struct error *error)
{
	return launch(program, netns, -1, listener, error);
}

struct child *child_add_end(struct child *worker, void **board, size_t size,
			    struct child_listener *listener, struct error *error)
{
	auto_close int scoreboard = create_board(board, size, error), far = -1;
	struct child *end = scoreboard < 0 ? NULL : child_create(listener, &far, error);
	int rc;

	if (!end)
		return NULL;
	rc = packet_send(worker->control,
			 &(struct packet){ &(char){ 0 }, 1, { far, scoreboard }, 2 });
	/* A worker that has gone is about to fail, and to say why. */
	if (rc < 0 && rc != -EPIPE && rc != -ECONNRESET) {
		error_format_errno(error, "cannot pass an end to process %d", worker->pid);
		child_free(end);
		return NULL;
	}
	end->is_end = true;
	end->worker = worker;
	end->pid = worker->pid;
	text_copy(end->netns, sizeof(end->netns), worker->netns);
	end->netns_identity = worker->netns_identity;
	LIST_INSERT_HEAD(&worker->ends, end, sibling);
	return end;
}

unsigned int child_count_ends(const struct child *worker)
{
	const struct child *end;
	unsigned int count = 0;

	LIST_FOREACH(end, &worker->ends, sibling)
		count += !end->ended;
	return count;
}

bool child_takes_ends(const struct child *worker)
{
	return !worker->suspect && !child_is_stranded(worker);
}

void child_ask(struct child *child, enum op op, json_object *request)
{
	if (!child->listener || child->pending_count == MAX_PENDING) {
		json_unref(&request);
		return;
	}
	/* A request that cannot be sent ends as one that is not answered. */
	protocol_send(child->control, op, request);
	child->pending[child->pending_count++] = op;
	if (child->pending_count == 1)
		await_reply(child);
}

pid_t child_pid(const struct child *child)
{
	return child->pid;
}

/* The worker closes its side when the end has let go of everything. */
static void on_end_closing(struct watch *watch)
{
	struct child *end = container_of(watch, struct child, control_watch);
	ssize_t length = recv(end->control, &(char){ 0 }, 1, 0);

	if (length > 0 || (length < 0 && errno == EAGAIN))
		return;
	LIST_REMOVE(end, link);
	child_free(end);
}

static void await_closing(struct child *end);

static void on_end_overdue(struct timer *timer)
{
	struct child *end = container_of(timer, struct child, deadline);
	struct error error;

	if (!end->worker)
		return;
	if (clock_now() > end->due + LATEST_TIMER) {
		await_closing(end);
		return;
	}
	error_format(&error, "process %d is stopped or hangs: another of its ends does not close",
		     end->pid);
	fail(end->worker, FAILURE_SILENT, error.message);
}

static void await_closing(struct child *end)
{
	end->due = clock_now() + CLOSING_TIMEOUT;
	timer_set(&end->deadline, CLOSING_TIMEOUT, on_end_overdue);
}

void child_end(struct child *child)
{
	if (!child)
		return;
	stop_listening(child);
	while (!LIST_EMPTY(&child->ends))
		leave_worker(LIST_FIRST(&child->ends));
	if (child->is_end) {
		shutdown(child->control, SHUT_WR);
		watch_start(&child->control_watch, child->control, EPOLLIN, on_end_closing);
		await_closing(child);
	} else if (child->pidfd >= 0) {
		syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0);
	} else {
		child_free(child);
		return;
	}
	child->ended = true;
	LIST_INSERT_HEAD(&dying, child, link);
}

pid_t children_one_dying(void)
{
	return LIST_EMPTY(&dying) ? 0 : LIST_FIRST(&dying)->pid;
}

void children_reap(void)
{
	uint64_t deadline = clock_now() + REAP_TIMEOUT;
	struct child *next;

	for (struct child *child = LIST_FIRST(&dying); child; child = next) {
		struct timespec timeout = clock_until(deadline);

		next = LIST_NEXT(child, link);
		if (!child->is_end) {
			ppoll(&(struct pollfd){ child->pidfd, POLLIN, 0 }, 1, &timeout, NULL);
			reap(child);
		}
		child_free(child);
	}
	LIST_INIT(&dying);
}
