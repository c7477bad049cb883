#include "cli/capture.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/units.h"

static void show(int fd, const char *bytes, size_t length)
{
	for (ssize_t written; length && (written = write(fd, bytes, length)) > 0;
	     length -= (size_t)written)
		bytes += written;
}

/* It reads on past the limit, so that the command is not held up. Returns how much there was. */
static size_t relay(int from, int shown, size_t limit, struct text *output)
{
	char chunk[64 * KIB];
	size_t total = 0;

	for (ssize_t length; (length = read(from, chunk, sizeof(chunk))) > 0;) {
		show(shown, chunk, (size_t)length);
		total += (size_t)length;
		if (total <= limit)
			text_add_bytes(output, chunk, (size_t)length);
	}
	return total;
}

static int spawn(char *const *words, pid_t *pid, int *output)
{
	posix_spawn_file_actions_t actions;
	int ends[2], code;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	code = posix_spawnp(pid, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	*output = ends[0];
	return code;
}

int capture(char *const *words, int shown, size_t limit, struct text *output, struct error *error)
{
	auto_close int from = -1;
	int status = 0;
	pid_t pid = 0;
	size_t total;

	errno = spawn(words, &pid, &from);
	if (errno)
		return error_from_errno(error, "cannot run %.200s", words[0]);
	total = relay(from, shown, limit, output);
	if (waitpid(pid, &status, 0) < 0)
		return error_from_errno(error, "cannot tell how %.200s ended", words[0]);
	if (WIFSIGNALED(status))
		return error_set(error, ECHILD, "%.200s was ended by a signal: %s", words[0],
				 strsignal(WTERMSIG(status)));
	if (status)
		return error_set(error, ECHILD, "%.200s exited with %d", words[0],
				 WEXITSTATUS(status));
	if (total > limit)
		return error_set(error, EFBIG, "%.200s printed more than the limit of %siB",
				 words[0], units_format(UNIT_BYTES, limit).text);
	return 0;
}
