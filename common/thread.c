#include "common/thread.h"

#include <signal.h>

#include "common/clock.h"
#include "common/file.h"

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 struct error *error)
{
	sigset_t all, before;
	int rc;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	rc = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = rc;
	if (rc)
		return error_from_errno(error, "cannot start the thread %s", name);
	pthread_setname_np(*thread, name);
	return 0;
}

bool thread_join_within(pthread_t thread, uint64_t timeout)
{
	/* The sanitizers do not know pthread_clockjoin_np(), which could use the monotonic clock.
	 */
	struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + timeout);

	if (!pthread_timedjoin_np(thread, NULL, &deadline))
		return true;
	pthread_detach(thread);
	return false;
}

void threads_set_affinity(const cpu_set_t *cpus)
{
	auto_names struct names threads = file_list("[0-9]*", "/proc/self/task");

	sched_setaffinity(0, sizeof(*cpus), cpus);
	for (size_t i = 0; i < threads.count; i++)
		sched_setaffinity((pid_t)strtol(threads.name[i], NULL, 10), sizeof(*cpus), cpus);
}
