#include "transports/pinning.h"

#include "common/cpulist.h"

static cpu_set_t only(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

int pinned_thread_start(pthread_t *thread, int cpu, const cpu_set_t *anywhere, void *(*run)(void *),
			void *argument, struct error *error)
{
	cpu_set_t cpus = cpu == CPU_UNPINNED ? *anywhere : only(cpu);
	pthread_attr_t attributes;
	int rc;

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	rc = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	if (rc == EINVAL && cpu != CPU_UNPINNED)
		return error_set(error, EINVAL,
				 "cannot pin to CPU %d: it is offline or outside "
				 "this cgroup's cpuset",
				 cpu);
	errno = rc;
	return rc ? error_from_errno(error, "cannot start a thread") : 0;
}

bool pin_holds(pthread_t thread, int cpu)
{
	cpu_set_t actual;

	return cpu == CPU_UNPINNED || (cpuset_of_thread(thread, &actual) &&
				       CPU_COUNT(&actual) == 1 && CPU_ISSET(cpu, &actual));
}

int pin_restore(pthread_t thread, int cpu, struct error *error)
{
	cpu_set_t home = only(cpu);

	if (pthread_setaffinity_np(thread, sizeof(home), &home))
		return error_set(error, EINVAL, "CPU %d went offline or left this cgroup's cpuset",
				 cpu);
	return 0;
}
