#include "host/interrupts.h"

#include <ctype.h>
#include <string.h>

#include "common/file.h"

bool interrupt_cpus(const char *procfs, unsigned int number, cpu_set_t *cpus)
{
	struct error ignored;
	char list[4096];

	return (file_read_attribute(list, sizeof(list), "%s/irq/%u/effective_affinity_list", procfs,
				    number) ||
		file_read_attribute(list, sizeof(list), "%s/irq/%u/smp_affinity_list", procfs,
				    number)) &&
	       !cpuset_parse(list, cpus, &ignored);
}

/* Only online CPUs have a column, so the heading says which is which. */
static void read_heading(const char *line, struct cpulist *columns)
{
	columns->count = 0;
	while ((line = strstr(line, "CPU")) && columns->count < ARRAY_SIZE(columns->cpu))
		columns->cpu[columns->count++] = (uint16_t)strtoul(line += strlen("CPU"), NULL, 10);
}

static bool read_row(char *line, const struct cpulist *columns, const cpu_set_t *cpus,
		     struct interrupt *interrupt)
{
	const char *last_word;

	line = text_trim(line);
	if (!isdigit((uint8_t)*line))
		return false;
	*interrupt = (struct interrupt){ .number = (unsigned int)strtoul(line, &line, 10) };
	if (*line++ != ':')
		return false;
	for (unsigned int i = 0; i < columns->count; i++) {
		uint64_t count = strtoull(line, &line, 10);

		if (CPU_ISSET(columns->cpu[i], cpus))
			interrupt->count += count;
	}
	last_word = strrchr(line, ' ');
	interrupt->name = last_word ? last_word + 1 : line;
	/* On arm64 each CPU's own timer has a number, like a device. */
	return interrupt->count && strcmp(interrupt->name, "arch_timer") != 0;
}

void interrupts_for_each(char *text, const cpu_set_t *cpus,
			 void (*visit)(const struct interrupt *interrupt, void *context),
			 void *context)
{
	struct interrupt interrupt;
	struct cpulist columns;

	read_heading(strsep(&text, "\n"), &columns);
	while (text)
		if (read_row(strsep(&text, "\n"), &columns, cpus, &interrupt))
			visit(&interrupt, context);
}
