#include "cli/standalone.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/address.h"
#include "common/file.h"
#include "common/programs.h"

#define FIRST_PASSED_FD 3

/* The socket is passed as systemd would pass it. */
static _Noreturn void become_daemon(int listener, int log, const char *config, pid_t parent)
{
	static const char *const not_its[] = { "NOTIFY_SOCKET", "WATCHDOG_USEC", "JOURNAL_STREAM",
					       "LISTEN_FDNAMES" };
	auto_text struct text program = { 0 };
	char pid[16];

	/* Ctrl-C is for this command, which then cancels the sweep. */
	setpgid(0, 0);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent ||
	    dup2(log, STDERR_FILENO) < 0 || dup2(listener, FIRST_PASSED_FD) < 0 ||
	    fcntl(FIRST_PASSED_FD, F_SETFD, 0) < 0)
		_exit(EXIT_FAILURE);
	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("LISTEN_PID", pid, true);
	setenv("LISTEN_FDS", "1", true);
	for (size_t i = 0; i < ARRAY_SIZE(not_its); i++)
		unsetenv(not_its[i]);
	programs_find_daemon(&program);
	execl(program.data, program.data, "--standalone", config ? "--config" : NULL, config, NULL);
	fprintf(stderr, "cannot run %s: %m\n", program.data);
	_exit(EXIT_FAILURE);
}

int standalone_start(struct standalone *standalone, const char *config, struct error *error)
{
	union address address = { .v4 = { .sin_family = AF_INET,
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	auto_close int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	auto_close int log = memfd_create("log", MFD_CLOEXEC);
	pid_t parent = getpid(), child;

	if (listener < 0 || log < 0 || bind(listener, &address.any, address_length(&address)) < 0 ||
	    listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, &address.any, &(socklen_t){ sizeof(address) }) < 0)
		return error_from_errno(error, "cannot listen on loopback for a private daemon");
	child = fork();
	if (child < 0)
		return error_from_errno(error, "cannot start a private daemon");
	if (!child)
		become_daemon(listener, log, config, parent);
	*standalone = (struct standalone){ .pid = child, .log = fd_take(&log) };
	snprintf(standalone->url, sizeof(standalone->url), "http://127.0.0.1:%u",
		 address_port(&address));
	return 0;
}

void standalone_stop(struct standalone *standalone, struct error *error)
{
	auto_text struct text log = { 0 };
	struct error ignored;
	int status = 0;

	if (!standalone->pid)
		return;
	kill(standalone->pid, SIGTERM);
	while (waitpid(standalone->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (status && !lseek(standalone->log, 0, SEEK_SET) &&
	    !file_read_open(standalone->log, "log", GIB, &log, &ignored) && log.length) {
		const char *all = text_trim(log.data), *last = strrchr(all, '\n');

		error_format(error, "the private daemon ended: %s", last ? last + 1 : all);
	}
	fd_close(&standalone->log);
	standalone->pid = 0;
}
