#include "host/cputime.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

#define LARGEST_STAT (4 * MIB)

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

int cputime_read(struct cputime *sample, const char *procfs, struct error *error)
{
	auto_text struct text path = { 0 }, content = { 0 };
	int rc;

	text_addf(&path, "%s/stat", procfs);
	rc = file_read(text_string(&path), LARGEST_STAT, &content, error);
	cputime_parse(sample, rc < 0 ? "" : text_string(&content), clock_now());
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
	return cputime_between(before, after, cpu, MODE_USER) +
	       cputime_between(before, after, cpu, MODE_NICE) +
	       cputime_between(before, after, cpu, MODE_SYSTEM);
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
