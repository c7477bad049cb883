/* Starts DPDK, and listens to it: it tells its troubles to a log, and may then abort. */
#include <fcntl.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_version.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/cpulist.h"
#include "common/file.h"
#include "transports/dpdk/dpdk.h"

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

bool eal_has_argument(const struct names *arguments, const char *part)
{
	for (size_t i = 0; i < arguments->count; i++)
		if (strstr(arguments->name[i], part))
			return true;
	return false;
}

/* EAL allocates on the NUMA node of this CPU, so it had better be a node that it knows. */
static int main_cpu(const cpu_set_t *affinity)
{
	int present = sched_getcpu();

	for (int cpu = 0; cpu < RTE_MAX_LCORE && present >= RTE_MAX_LCORE; cpu++)
		if (CPU_ISSET(cpu, affinity))
			return cpu;
	return present;
}

static struct names all_arguments(const struct names *given, int cpu)
{
	struct names words = { 0 };

	names_add(&words, program_invocation_short_name);
	names_addf(&words, "--lcores=0@%d", cpu);
	names_addf(&words, "--log-level=*:warning");
	/* With no IOMMU it would pick physical addresses, which a GPU's memory does not have. */
	if (host_shares_device(nic.name) && !eal_has_argument(given, "--iova-mode"))
		names_addf(&words, "--iova-mode=va");
	for (size_t i = 0; i < given->count; i++)
		names_add(&words, given->name[i]);
	return words;
}

/* It serves only a tool that dumps rules, and would outlast this process. */
static void remove_mlx5_socket(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/var/tmp/dpdk_net_mlx5_%d", getpid());
	if (host_shares_device(nic.name))
		unlink(path);
}

/* Before 25.03 and its backports, EAL finds NUMA nodes by the first RTE_MAX_LCORE CPUs only. */
static int check_node(struct error *error)
{
	long long node = file_read_number(-1, PCI_DEVICES "/%s/numa_node", nic.name);

	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (node < 0 || rte_socket_id_by_idx(i) == node)
			return 0;
	return error_set(error, ENOTSUP,
			 "%s is on NUMA node %lld, which %s does not know, since it has no CPU "
			 "below %d; update DPDK, or set dpdk_args = --no-huge",
			 nic.name, node, rte_version(), RTE_MAX_LCORE);
}

/* EAL keeps pointers into its arguments, so they are never freed. It also pins its caller. */
int eal_start(const struct names *arguments, struct error *error)
{
	static struct names words;
	cpu_set_t affinity;
	int rc;

	cpuset_of_thread(pthread_self(), &affinity);
	words = all_arguments(arguments, main_cpu(&affinity));
	words.name = must_resize(words.name, words.count + 1, sizeof(*words.name));
	words.name[words.count] = NULL;
	/* It makes folders there, even when it has nothing to put in them, unless it cannot. */
	setenv("RUNTIME_DIRECTORY", "/dev/null", true);
	listen_to_dpdk();
	rc = rte_eal_init((int)words.count, words.name) < 0 ? error_negative(-rte_errno) : 0;
	sched_setaffinity(0, sizeof(affinity), &affinity);
	remove_mlx5_socket();
	if (rc < 0)
		return eal_failure(error, rc,
				   "DPDK does not start; check dpdk_args and the options of %s",
				   nic.name);
	return eal_has_argument(arguments, "--no-huge") ? 0 : check_node(error);
}
