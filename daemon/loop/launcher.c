#include "daemon/loop/launcher.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/packet.h"
#include "common/privilege.h"
#include "common/programs.h"
#include "common/protocol.h"
#include "config/config.h"
#include "host/netns.h"
#include "host/ports/board.h"

#define LAUNCH_TIMEOUT_SECONDS 10

/*
 * A shared worker has many threads that seldom allocate, and a cache or an arena for each would be
 * most of its memory. Large blocks are rings of which a slow end uses little, so they get fresh
 * pages.
 */
#define SHARED_WORKER_TUNABLES                                                                     \
	"glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=32768"

struct launch_request {
	char program[NAME_SIZE];
	char netns[NAME_SIZE];
	bool shared;
};

struct launch_reply {
	int error;
	pid_t pid;
};

static int channel = -1;
static pid_t launcher_pid;

static size_t descriptors_for(const struct launch_request *request)
{
	return request->shared ? 1 : 2;
}

static int die_with(pid_t daemon)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != daemon ? -ESRCH : 0;
}

/* sysfs shows the namespace of whoever mounted it, so a probe gets a mount of its own. */
static int enter_namespace(const struct launch_request *request, struct error *error)
{
	int sysfs;

	if (netns_enter(request->netns, error) < 0)
		return -EPERM;
	if (strcmp(request->program, PROBE_PROGRAM) != 0)
		return 0;
	sysfs = netns_open_sysfs(error);
	if (sysfs < 0)
		return sysfs;
	dup2(sysfs, PROBE_SYSFS_FD);
	return fcntl(PROBE_SYSFS_FD, F_SETFD, 0);
}

static int capabilities_of(const char *program, uint64_t *capabilities, struct error *error)
{
	/* The probe needs it to read optical modules. */
	*capabilities = 1U << CAP_NET_ADMIN;
	if (!strcmp(program, PROBE_PROGRAM))
		return 0;
	for (enum transport i = 0; i < TRANSPORT_COUNT; i++) {
		if (!strcmp(program, transports[i].program)) {
			*capabilities = transports[i].capabilities;
			return 0;
		}
	}
	return error_set(error, EPERM, "%s is not one of our programs", program);
}

/* Copies first, since either may sit on the number that the other is to get. */
static int place_descriptors(struct packet *in, struct error *error)
{
	size_t count = MIN(in->count, MAX_PASSED);
	int copies[MAX_PASSED];

	for (size_t i = 0; i < count; i++) {
		copies[i] = fcntl(in->fds[i], F_DUPFD_CLOEXEC, WORKER_SCOREBOARD_FD + 1);
		if (copies[i] < 0)
			return error_from_errno(error, "cannot pass descriptors");
	}
	for (size_t i = 0; i < count; i++)
		in->fds[i] = dup2(copies[i], WORKER_CONTROL_FD + (int)i);
	return 0;
}

/* Returns only if it fails. Dropping capabilities clears the death signal, so that is set last. */
static void exec_program(struct launch_request *request, struct packet *in, pid_t daemon,
			 struct error *error)
{
	char path[sizeof("./") + NAME_SIZE], directory[PATH_MAX];
	uint64_t capabilities = 0;

	if (capabilities_of(request->program, &capabilities, error) < 0 ||
	    place_descriptors(in, error) < 0 ||
	    (*request->netns && enter_namespace(request, error) < 0) ||
	    privilege_keep_only(capabilities, error) < 0 || die_with(daemon) < 0)
		return;
	snprintf(path, sizeof(path), "./%s", request->program);
	if (request->shared)
		setenv("GLIBC_TUNABLES", SHARED_WORKER_TUNABLES, false);
	execl(path, request->program, request->shared ? WORKER_SHARED_FLAG : NULL, (char *)NULL);
	error_format_errno(error,
			   errno == ENOENT ? "this transport was not built or installed: %s/%s"
					   : "cannot run %s/%s",
			   getcwd(directory, sizeof(directory)) ? directory : ".",
			   request->program);
}

static void handle_request(struct launch_request *request, struct packet *in, pid_t daemon)
{
	struct launch_reply reply = { .error = EMFILE };
	struct packet out = { &reply, sizeof(reply), { -1 }, 0 };
	struct error error = { 0 };

	request->program[NAME_SIZE - 1] = request->netns[NAME_SIZE - 1] = '\0';
	if (in->count == descriptors_for(request)) {
		reply.pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | CLONE_PIDFD | SIGCHLD, NULL,
					   &out.fds[0], NULL, NULL);
		reply.error = reply.pid < 0 ? errno : 0;
	}
	if (!reply.error && !reply.pid) {
		exec_program(request, in, daemon, &error);
		protocol_send_fault(in->fds[0], error.message);
		_exit(EXIT_FAILURE);
	}
	out.count = !reply.error;
	packet_send(channel, &out);
	fd_close(&out.fds[0]);
	for (size_t i = 0; i < in->count; i++)
		close(in->fds[i]);
}

static _Noreturn void serve(pid_t daemon)
{
	struct launch_request request;
	struct packet packet = { .data = &request, .size = sizeof(request) };

	/* These reach a terminal's whole process group, and are the daemon's to act on. */
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_NAME, "warmwire-launch");
	/* That includes the sockets which systemd passed. glibc names this call only from 2.34. */
	syscall(__NR_close_range, STDERR_FILENO + 1, channel - 1, 0);
	syscall(__NR_close_range, channel + 1, ~0U, 0);
	unsetenv("NOTIFY_SOCKET");
	if (die_with(daemon) < 0)
		_exit(EXIT_FAILURE);
	/* They are run from there, which root may be unable to reach without its capabilities. */
	programs_enter_folder();
	while (!packet_receive(channel, &packet))
		handle_request(&request, &packet, daemon);
	_exit(EXIT_SUCCESS);
}

int launcher_start(int *output, struct error *error)
{
	struct timeval timeout = { .tv_sec = LAUNCH_TIMEOUT_SECONDS };
	pid_t daemon = getpid();
	int ends[2], log_pipe[2], pidfd;

	if (pipe2(log_pipe, O_CLOEXEC) < 0)
		return error_from_errno(error, "cannot create the pipe for the workers' log");
	*output = log_pipe[0];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(error, "cannot create the launcher's socket");
	launcher_pid = fork();
	channel = ends[!launcher_pid];
	close(ends[!!launcher_pid]);
	if (!launcher_pid) {
		dup2(log_pipe[1], STDERR_FILENO);
		serve(daemon);
	}
	close(log_pipe[1]);
	pidfd = launcher_pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, launcher_pid, 0);
	if (pidfd < 0)
		return error_from_errno(error, "cannot start the launcher");
	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	return pidfd;
}

void launcher_stop(void)
{
	fd_close(&channel);
	if (launcher_pid > 0) {
		kill(launcher_pid, SIGKILL);
		waitpid(launcher_pid, NULL, 0);
	}
	launcher_pid = 0;
}

int launcher_launch(const struct launch *launch, pid_t *pid, struct error *error)
{
	struct launch_request request = { .shared = launch->scoreboard < 0 };
	struct launch_reply reply = { 0 };
	struct packet out = { &request,
			      sizeof(request),
			      { launch->control, launch->scoreboard },
			      descriptors_for(&request) };
	struct packet in = { .data = &reply, .size = sizeof(reply) };

	text_copy(request.program, sizeof(request.program), launch->program);
	text_copy(request.netns, sizeof(request.netns), launch->netns);
	if (packet_send(channel, &out) < 0 || packet_receive(channel, &in) < 0) {
		/* A late reply would pass for the next one. Its death ends the daemon. */
		if (launcher_pid > 0)
			kill(launcher_pid, SIGKILL);
		return error_set(error, EPIPE, "the launcher does not answer");
	}
	/* It was started, but no descriptor was left for its pidfd. */
	if (!in.count && !reply.error && reply.pid > 0) {
		kill(reply.pid, SIGKILL);
		waitpid(reply.pid, NULL, 0);
	}
	errno = reply.error ? reply.error : EMFILE;
	if (!in.count)
		return error_from_errno(error, "cannot start %s", launch->program);
	*pid = reply.pid;
	return in.fds[0];
}
