#include "host/cputime.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

#define LARGEST_STAT (4 * MIB)
#define SOFTIRQ_THREAD "ksoftirqd/"

const char *const cpu_mode_names[MODE_COUNT] = {
	"user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal",
};

static void parse_row(struct cputime *sample, const char *text, uint64_t tick)
{
	char *next;
	unsigned long cpu = strtoul(text, &next, 10);

	if (cpu >= CPU_SETSIZE)
		return;
	if ((int)cpu >= sample->rows) {
		sample->rows = (int)cpu + 1;
		sample->spent = must_resize(sample->spent, cpu + 1, sizeof(*sample->spent));
	}
	CPU_SET(cpu, &sample->present);
	sample->spent[cpu][SYSTEM_IN_SOFTIRQS] = 0;
	/* Old kernels print fewer columns. */
	for (enum cpu_mode mode = 0; mode < MODE_COUNT; mode++)
		sample->spent[cpu][mode] = *next == ' ' ? strtoull(next, &next, 10) * tick : 0;
}

void cputime_parse(struct cputime *sample, const char *text, uint64_t time)
{
	uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

	sample->time = time;
	CPU_ZERO(&sample->present);
	for (const char *line = text; *line; line += *line == '\n') {
		if (!strncmp(line, "cpu", 3) && isdigit((uint8_t)line[3]))
			parse_row(sample, line + 3, tick);
		line = strchrnul(line, '\n');
	}
}

/* With hidepid, or in a stand-in for procfs, there is no first process either. */
static bool is_of_a_container(const char *procfs)
{
	char name[32];

	file_read_attribute(name, sizeof(name), "%s/2/comm", procfs);
	return strcmp(name, "kthreadd") != 0 &&
	       file_read_attribute(name, sizeof(name), "%s/1/comm", procfs);
}

/* They start at boot, so they come early in the list. */
void softirq_threads_find(struct softirq_threads *threads, const char *procfs,
			  const cpu_set_t *tickless)
{
	auto_names struct names pids = { 0 };
	cpu_set_t wanted = *tickless;

	*threads = (struct softirq_threads){ .hidden = is_of_a_container(procfs) };
	if (CPU_COUNT(&wanted))
		pids = file_list("[0-9]*", "%s", procfs);
	for (size_t i = 0; i < pids.count && CPU_COUNT(&wanted); i++) {
		char name[32];
		unsigned long cpu;

		if (!file_read_attribute(name, sizeof(name), "%s/%s/comm", procfs, pids.name[i]) ||
		    strncmp(name, SOFTIRQ_THREAD, strlen(SOFTIRQ_THREAD)) != 0)
			continue;
		cpu = strtoul(name + strlen(SOFTIRQ_THREAD), NULL, 10);
		if (CPU_ISSET(cpu, &wanted))
			threads->pid[cpu] = (pid_t)strtol(pids.name[i], NULL, 10);
		CPU_CLR(cpu, &wanted);
	}
}

static void read_softirq_threads(struct cputime *sample, const char *procfs,
				 const struct softirq_threads *threads)
{
	for (int cpu = 0; cpu < sample->rows; cpu++)
		if (threads->pid[cpu] && CPU_ISSET(cpu, &sample->present))
			sample->spent[cpu][SYSTEM_IN_SOFTIRQS] = (uint64_t)file_read_number(
				0, "%s/%d/schedstat", procfs, threads->pid[cpu]);
}

int cputime_read(struct cputime *sample, const char *procfs, const struct softirq_threads *threads,
		 struct error *error)
{
	auto_text struct text path = { 0 }, content = { 0 };
	int rc;

	text_addf(&path, "%s/stat", procfs);
	rc = file_read(text_string(&path), LARGEST_STAT, &content, error);
	cputime_parse(sample, rc < 0 ? "" : text_string(&content), clock_now());
	read_softirq_threads(sample, procfs, threads);
	if (!rc && !CPU_COUNT(&sample->present))
		return error_set(error, EINVAL, "%s lists no CPU", text_string(&path));
	return rc;
}

void cputime_copy(struct cputime *copy, const struct cputime *sample)
{
	void *spent = must_resize(copy->spent, (size_t)sample->rows, sizeof(*copy->spent));

	*copy = *sample;
	copy->spent = spent;
	if (sample->rows)
		memcpy(spent, sample->spent, (size_t)sample->rows * sizeof(*copy->spent));
}

void cputime_free(struct cputime *sample)
{
	free(sample->spent);
	memset(sample, 0, sizeof(*sample));
}

uint64_t cputime_between(const struct cputime *before, const struct cputime *after, int cpu,
			 enum cpu_mode mode)
{
	if (!CPU_ISSET(cpu, &before->present) || !CPU_ISSET(cpu, &after->present))
		return 0;
	return after->spent[cpu][mode] - MIN(before->spent[cpu][mode], after->spent[cpu][mode]);
}

uint64_t cputime_of_tasks(const struct cputime *before, const struct cputime *after, int cpu)
{
	uint64_t all = cputime_between(before, after, cpu, MODE_USER) +
		       cputime_between(before, after, cpu, MODE_NICE) +
		       cputime_between(before, after, cpu, MODE_SYSTEM);

	return all - MIN(all, cputime_between(before, after, cpu, SYSTEM_IN_SOFTIRQS));
}

double cputime_interrupt_share(const struct cputime *before, const struct cputime *after, int cpu)
{
	uint64_t spent = cputime_between(before, after, cpu, MODE_IRQ) +
			 cputime_between(before, after, cpu, MODE_SOFTIRQ) +
			 cputime_between(before, after, cpu, SYSTEM_IN_SOFTIRQS);

	if (isnan(cputime_busy(before, after, cpu)))
		return NAN;
	return fmin((double)spent / (double)(after->time - before->time), 1);
}

/*
 * A tickless kernel times idleness exactly but only samples work, and so misses a thread that runs
 * between ticks. Busy is therefore whatever was not idle.
 */
double cputime_busy(const struct cputime *before, const struct cputime *after, int cpu)
{
	double total = 0, idle = 0;

	for (enum cpu_mode mode = 0; mode < MODE_COUNT; mode++) {
		double spent = (double)cputime_between(before, after, cpu, mode);

		total += spent;
		idle += mode == MODE_IDLE || mode == MODE_IOWAIT ? spent : 0;
	}
	return total > 0 ? 1 - idle / fmax(total, (double)(after->time - before->time)) : NAN;
}
