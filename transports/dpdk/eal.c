/* Starts DPDK, and listens to it: it tells its troubles to a log, and may then abort. */
#include <fcntl.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/text.h"
#include "transports/dpdk/dpdk.h"

#define OWN_ARGUMENTS 3

/* The first complaints are the cause, and later ones follow from it. */
static char complaints[300];

static bool is_harmless(const char *line)
{
	static const char *const harmless[] = { "Error creating '/dev/null", "mp action callback",
						"No DPDK runtime directory", "IPC is disabled" };

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (strstr(line, harmless[i]))
			return true;
	return false;
}

static ssize_t take_log(void *cookie, const char *data, size_t size)
{
	auto_free char *copy = must(strndup(data, size));
	char *line = text_trim(copy);
	size_t used = strlen(complaints);

	if (is_harmless(line))
		return (ssize_t)size;
	for (char *at = line; (at = strchr(at, '\n'));)
		*at = ' ';
	fprintf(stderr, "%s: %s\n", nic.name, line);
	if (rte_log_cur_msg_loglevel() <= (int)RTE_LOG_ERR)
		snprintf(complaints + used, sizeof(complaints) - used, "%s%s", used ? "; " : "",
			 line);
	return (ssize_t)size;
}

int eal_failure(struct error *error, int code, const char *format, ...)
{
	char what[ERROR_MESSAGE_SIZE / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	error_format(error, "%s (%s)", what, *complaints ? complaints : rte_strerror(-code));
	complaints[0] = '\0';
	return error_negative(code);
}

/* Nothing here is safe in a handler. If it hangs, the daemon's deadline ends the process. */
static _Noreturn void say_last_words(const char *event)
{
	struct error error;

	error_format(&error, "DPDK %s%s%s; check dpdk_args and the options of %s, or see the log",
		     event, *complaints ? ": " : "", complaints, nic.name);
	protocol_send_fault(WORKER_CONTROL_FD, error.message);
	_exit(EXIT_FAILURE);
}

/* A memif unmaps its rings when the other end dies, whoever is polling them. */
static void on_crash(int number)
{
	say_last_words(number == SIGABRT ? "aborted" : "crashed");
}

static void on_exit_called(void)
{
	say_last_words("gave up");
}

static void listen_to_dpdk(void)
{
	static const int crashes[] = { SIGABRT, SIGSEGV, SIGBUS };
	const struct sigaction once = { .sa_handler = on_crash, .sa_flags = SA_RESETHAND };

	rte_openlog_stream(
		must(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = take_log })));
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &once, NULL);
	atexit(on_exit_called);
	/* All that it prints there is its usage, in full, at every try. */
	close(STDOUT_FILENO);
	open("/dev/null", O_WRONLY);
}

/* EAL keeps pointers into its arguments, so they are never freed. It also pins its caller. */
int eal_start(const struct names *arguments, struct error *error)
{
	static char lcores[32], **words;
	size_t count = OWN_ARGUMENTS + arguments->count;
	cpu_set_t affinity;
	int rc;

	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
	words = must_calloc(count + 1, sizeof(*words));
	words[0] = program_invocation_short_name;
	words[1] = lcores;
	words[2] = "--log-level=*:warning";
	for (size_t i = OWN_ARGUMENTS; i < count; i++)
		words[i] = must_strdup(arguments->name[i - OWN_ARGUMENTS]);
	/* It makes folders there, even when it has nothing to put in them, unless it cannot. */
	setenv("RUNTIME_DIRECTORY", "/dev/null", true);
	listen_to_dpdk();
	sched_getaffinity(0, sizeof(affinity), &affinity);
	rc = rte_eal_init((int)count, words);
	sched_setaffinity(0, sizeof(affinity), &affinity);
	if (rc < 0)
		return eal_failure(error, -rte_errno,
				   "DPDK does not start; check dpdk_args and the options of %s",
				   nic.name);
	return 0;
}
