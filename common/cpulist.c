#include "common/cpulist.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define SEPARATORS ", \t\n"

/* The most that Linux can be built for. */
#define MOST_POSSIBLE_CPUS 8192

static const char *read_cpu(const char *text, unsigned long *cpu)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((uint8_t)*text))
		return NULL;
	*cpu = strtoul(text, &end, 10);
	return *cpu > UINT16_MAX ? NULL : end + strspn(end, " \t");
}

static const char *read_range(const char *text, unsigned long *first, unsigned long *last)
{
	text = read_cpu(text, first);
	*last = *first;
	if (text && *text == '-')
		text = read_cpu(text + 1, last);
	return text && *first <= *last ? text : NULL;
}

static int refuse(const char *text, struct error *error)
{
	return error_set(error, EINVAL, "'%.40s' is not a list of CPUs, such as 3 or 2,8-11", text);
}

int cpulist_parse(const char *text, struct cpulist *list, struct error *error)
{
	const char *next = text;

	memset(list, 0, sizeof(*list));
	while (*(next += strspn(next, SEPARATORS))) {
		unsigned long first = 0, last = 0;

		next = read_range(next, &first, &last);
		if (!next)
			return refuse(text, error);
		if (list->count + last - first >= ARRAY_SIZE(list->cpu))
			return error_set(error, ERANGE, "'%.40s' lists more than %zu CPUs", text,
					 ARRAY_SIZE(list->cpu));
		while (first <= last)
			list->cpu[list->count++] = (uint16_t)first++;
	}
	return 0;
}

void cpulist_to_set(const struct cpulist *list, cpu_set_t *set)
{
	CPU_ZERO(set);
	for (unsigned int i = 0; i < list->count; i++)
		CPU_SET(list->cpu[i], set);
}

int cpuset_parse(const char *text, cpu_set_t *set, struct error *error)
{
	const char *next = text;

	CPU_ZERO(set);
	while (*(next += strspn(next, SEPARATORS))) {
		unsigned long first = 0, last = 0;

		next = read_range(next, &first, &last);
		if (!next)
			return refuse(text, error);
		for (; first <= last && first < CPU_SETSIZE; first++)
			CPU_SET(first, set);
	}
	return 0;
}

void cpuset_format(const cpu_set_t *set, struct text *text)
{
	const char *separator = "";

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, set))
			continue;
		while (CPU_ISSET(cpu + 1, set))
			cpu++;
		text_addf(text, "%s%d", separator, first);
		if (cpu > first)
			text_addf(text, "-%d", cpu);
		separator = ",";
	}
}

void cpuset_subtract(cpu_set_t *set, const cpu_set_t *other)
{
	cpu_set_t both;

	CPU_AND(&both, set, other);
	CPU_XOR(set, set, &both);
}

/* The kernel refuses a mask that is too short for all CPUs that could ever be plugged in. */
bool cpuset_of_thread(pthread_t thread, cpu_set_t *set)
{
	cpu_set_t wide[MOST_POSSIBLE_CPUS / CPU_SETSIZE] = { 0 };
	int rc = pthread_getaffinity_np(thread, sizeof(wide), wide);

	*set = wide[0];
	return !rc;
}

void cpuset_reachable(cpu_set_t *set)
{
	cpu_set_t present;

	memset(set, 0xff, sizeof(*set));
	if (!cpuset_of_thread(pthread_self(), &present))
		return;
	/* The kernel cuts a request for everything down to what it permits. */
	sched_setaffinity(0, sizeof(*set), set);
	cpuset_of_thread(pthread_self(), set);
	sched_setaffinity(0, sizeof(present), &present);
}

void cpuset_move_to(const char *list)
{
	struct error ignored;
	cpu_set_t cpus;

	if (!*list || cpuset_parse(list, &cpus, &ignored))
		return;
	sched_setaffinity(0, sizeof(cpus), &cpus);
	/* That of a shared worker is sent no list, and its new threads start on its CPUs. */
	if (gettid() != getpid())
		sched_setaffinity(getpid(), sizeof(cpus), &cpus);
}
